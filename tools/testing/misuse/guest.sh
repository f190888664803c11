# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# Runs in the guest: guest.sh GLOB COLUMN... Lists the kinds, then runs each test case that matches the
# glob and is not in /skip.

glob=$1
shift
debugfs=/sys/kernel/debug

insmod palloc.ko passthrough=0 report_burst=0
insmod misuse.ko
# The test cases read the log themselves, and a serial console is slow.
dmesg -n 3
sed 's/^/kind /' $debugfs/misuse/kinds
stty onlcr # returns once the terminal has sent everything
if [ "$1" = slub_debug ] && ! grep -q 1 /sys/kernel/slab/kmalloc-64/red_zone; then
	echo "error: the kernel ignored slab_debug="
	exit 1
fi

for column; do
	awk -v column="$column" '{
		count = split($2, sizes, ",")
		for (i = 1; i <= count; i++)
			print column, $1, sizes[i]
	}' $debugfs/misuse/kinds
done | awk 'FILENAME == "/skip" { skip[$0]; next } !($0 in skip) && !($1 " " $2 in skip)' /skip - |
	while read -r column kind size; do
		# shellcheck disable=SC2254
		case $kind in $glob) ;; *) continue ;; esac
		echo 1 >$debugfs/clear_warn_once
		echo "$column $kind $size" >$debugfs/misuse/run
	done
