# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# A throwaway Debian system, in which packages are really installed and which can be booted. The
# roots of tools/testing/lib/kernels.sh will not do here, since no package script ever runs in them.

# shellcheck source=tools/testing/lib/guest.sh
. "$(dirname "${BASH_SOURCE[0]}")/../tools/testing/lib/guest.sh"

# Its mounts are private to the namespace of each `inside`, so none is in the way.
remove_root() { as_root rm -rf --one-file-system "$ROOT"; }

# new_root SUITE PACKAGE...: sets ROOT.
new_root() {
	local suite=$1 IFS=,
	shift
	need mmdebstrap debian-archive-keyring
	ROOT=$WORK/install/root
	remove_root
	mkdir -p "$WORK/install"
	apt_sources "$suite" >"$ROOT.list"
	step "Installing Debian $suite with $*"
	# The guest brings an initramfs of its own, and Debian's is slow to make.
	# shellcheck disable=SC2016
	quietly "$ROOT.log" as_root mmdebstrap --mode=root --variant=apt --skip=cleanup/apt/lists \
		--dpkgopt=force-unsafe-io --aptopt='APT::Install-Recommends "false"' \
		--essential-hook='chroot "$1" dpkg-divert --no-rename --local /usr/sbin/update-initramfs
			ln -s /bin/true "$1/usr/sbin/update-initramfs"' \
		--include="initramfs-tools,$*" "$suite" "$ROOT" "$ROOT.list"
}

# inside SCRIPT: run it as root, in /root. It ends at the first command that fails.
inside() {
	# shellcheck disable=SC2016
	as_root unshare --mount sh -ec 'for dir in /proc /dev; do mount --rbind $dir "$0$dir"; done
		exec chroot "$0" env -i -C /root HOME=/root PATH=/usr/sbin:/usr/bin LC_ALL=C \
			DEBIAN_FRONTEND=noninteractive bash -eo pipefail -c "$1"' "$ROOT" "$1" </dev/null
}

# The root's kernel releases, oldest first.
releases() { find "$ROOT/lib/modules" -mindepth 1 -maxdepth 1 -printf '%f\n' | sort -V; }

# boot_root RELEASE SCRIPT: boot the root's kernel, and run the script in the root, read-only.
boot_root() {
	local module
	# shellcheck disable=SC2034
	KERNEL=install KARCH=x86_64 KIMAGE=$WORK/install/vmlinuz
	cp "$ROOT/boot/vmlinuz-$1" "$KIMAGE"
	new_guest "$1"
	for module in $(inside "modprobe -S $1 -a --show-depends virtio_pci 9pnet_virtio 9p" |
		awk '$1 == "insmod" && !seen[$2]++ { print $2 }'); do
		xz -dcf "$ROOT$module" >"$GUEST/modules/${module##*/}.plain"
		echo "insmod ${module##*/}.plain" >>"$GUEST/load"
	done
	printf '%s\n' "$2" >"$GUEST/script"
	# shellcheck disable=SC2016
	QEMU_ARGS="-virtfs local,path=$ROOT,mount_tag=root,security_model=none,readonly=on" boot '
		. /load
		mkdir /debian
		mount -t 9p -o ro,trans=virtio,cache=loose,msize=512000 root /debian
		for dir in /proc /sys /dev /tmp; do mount -o rbind $dir /debian$dir; done
		PATH=/usr/sbin:/usr/bin:/bin chroot /debian /bin/bash -exo pipefail -c "$(cat /script)"'
	check_log
}
