#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The measurements in Documentation/performance.rst: how many allocations palloc serves in the tests of
# run.sh, and how many instructions those take with and without it. Honours KERNEL and FILTER.

# shellcheck source=tools/testing/compat/modules/trees.sh
. "$(dirname "$0")/trees.sh"
# shellcheck source=tools/testing/lib/tap.sh
. "$TESTING/lib/tap.sh"

# One instruction takes one nanosecond, and sleeping takes no time.
export ACCEL=tcg SMP=1 QEMU_ARGS='-icount shift=0,sleep=off'
# Zeroing would count as an instruction for each byte.
export APPEND=init_on_alloc=0
# That is slow, so the file systems get less work.
TREE=fs/ext4

# print_metrics HOOKS SCENARIO MODULE=WAY...: one line, with what the guest printed.
print_metrics() {
	local name="$KERNEL $1 ${*:3}" log=$WORK/$KERNEL/measure-$BASHPID.log
	is_selected "$name" || return 0
	PRELUDE="STEPS=200; . /$1.sh" quietly "$log" scenario "${@:2}"
	grep -q '^metric ' "$log" || die "$name printed no metric; its output is $log"
	echo "$name: $(sed -n 's/^metric //p' "$log" | xargs)"
	rm "$log"
}

# compare SCENARIO MODULE...
compare() {
	local modules=("${@:2}") run
	print_metrics share "$1" "${modules[@]/%/=compat}"
	for ((run = 0; run < ${RUNS:-3}; run++)); do
		print_metrics instructions "$1" "${modules[@]/%/=plain}"
		print_metrics instructions "$1" "${modules[@]/%/=compat}"
	done
}

for kernel in ${KERNEL:-6.12 newest}; do
	use_kernel "$kernel"
	for way in plain compat inline; do
		print_metrics instructions pairs "pairs=$way"
	done
	compare ext4 ext4 jbd2
	compare fat fat vfat
	compare wireguard wireguard
	compare nf_conntrack nf_conntrack
done
