# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# In the guest: the work that every file system gets, on a RAM disk.

DISK=/dev/ram0
STEPS=${STEPS:-1000}

drop_caches() {
	sync
	echo 3 >/proc/sys/vm/drop_caches
}

# Four processes change files while caches are dropped under them.
stress() {
	local seed jobs='' job
	for seed in 1 2 3 4; do
		work files "/mnt/stress$seed" $seed "$STEPS" &
		jobs="$jobs $!"
	done
	tar -C /mnt -xof /tree.tar
	drop_caches
	for job in $jobs; do wait "$job"; done
}

verify() (
	cd /mnt || exit
	md5sum -cs /tree.md5 /stress.md5
)

# exercise MOUNT-OPTION...: leaves the disk mounted, with everything read back from it.
exercise() {
	mount "$@" $DISK /mnt
	stress
	md5sum /mnt/stress*/* >/stress.md5
	drop_caches
	verify
	umount /mnt
	mount "$@" $DISK /mnt
	verify
}

mkdir /mnt
load palloc
load brd rd_nr=1 rd_size=262144
