#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Runs the KUnit suites in guests, and prints TAP. SEED= varies the tests' random choices.

# shellcheck source=tools/testing/lib/guest.sh
. "$(dirname "$0")/../tools/testing/lib/guest.sh"
# shellcheck source=tools/testing/lib/tap.sh
. "$TESTING/lib/tap.sh"

# Kernel, label, suites (all if empty), kernel parameters, palloc's parameters. Some tests leak on
# purpose, so kmemleak would only slow them down.
RUNS=(
	'debug|||kmemleak=off|passthrough=0'
	'debug|passthrough|cache,pool,buffer|kmemleak=off|'
	'6.1||||'
	'6.12|||pti=on init_on_alloc=0|'
	'newest|||pti=off|'
	'newest|init_on_free,nohz_full|guarantees,sealed,quarantine,pool,arena,buffer|init_on_alloc=0 init_on_free=1 nohz_full=2|'
)
# Only with KERNEL=arm64-mte. With kasan=off, its pointers have no tags.
[[ ${KERNEL:-} != arm64-mte ]] || RUNS=(
	'arm64-mte|passthrough|checks,cache,partition,pool,memory,arena,buffer||'
	'arm64-mte|kasan=off|memory|kasan=off|'
)

# Four CPUs on two nodes, of which the second is small enough to exhaust.
MACHINE='-object memory-backend-ram,id=m0,size=896M -numa node,cpus=0-1,memdev=m0
	-object memory-backend-ram,id=m1,size=128M -numa node,cpus=2-3,memdev=m1'

# The cases in the JSON of kunit.py, for relay_results. A parameterized case is a group.
# shellcheck disable=SC2016
LIST_CASES='def get_status: if .failed + .crashed > 0 then "FAIL" elif .passed > 0 then "PASS" else "SKIP" end;
	.sub_groups[] | .name as $suite | .test_cases[], (.sub_groups[] | .status = (.misc | get_status)) |
	"\(if .status == "PASS" or .status == "SKIP" then "" else "not " end)ok \($suite).\(.name)" +
	if .status == "SKIP" then " # SKIP" else "" end'

# may_match SUITE...: whether FILTER matches a function of a suite, which saves a boot if it does
# not. The module applies FILTER to its cases itself.
may_match() {
	local suite name
	for suite; do
		for name in $(nm -j --defined-only "$BUILD/kunit/${suite}_kunit.o"); do
			is_selected "palloc_$suite.$name" && return
		done
	done
	return 1
}

# report_cases PREFIX: from the KTAP in $LOG.
report_cases() {
	local failures_before=$KTAP_CNT_FAIL
	need python3 jq
	kernel_source newest
	# kunit.py also fails for a suite that FILTER has left empty.
	python3 -B "$KSRC/tools/testing/kunit/kunit.py" parse --json="$GUEST.json" "$LOG" \
		>"$GUEST.parsed" || true
	jq -r "$LIST_CASES" "$GUEST.json" >"$GUEST.cases"
	relay_results "$1" <"$GUEST.cases"
	if ((KTAP_CNT_FAIL > failures_before)); then
		grep -E -A12 'FAILED|failed to initialize|try faulted|timed out' "$LOG" | sed 's/^/# /' || true
	elif grep -E '\] +not ok ' "$LOG" || ! grep -q 'Testing complete. Ran' "$GUEST.parsed" ||
		grep -E 'missing|Could not find|No more test' "$GUEST.parsed"; then
		report_result fail "$1suites (failed or incomplete; see $GUEST.parsed)"
	fi
}

run_suites() {
	local label=$1${2:+($2)} suites status=0 passthrough='[YN]'
	case $2 in
	passthrough) passthrough=Y ;;
	kasan=off) passthrough=N ;;
	esac
	IFS=, read -ra suites <<<"$3"
	[[ $3 ]] || mapfile -t suites < <(basename -s _kunit.c "$TOP"/kunit/*_kunit.c)
	use_kernel "$1"
	build_modules kunit
	may_match "${suites[@]}" || return 0

	new_guest "kunit${2:+-${2%%,*}}"
	add_modules "$BUILD/palloc.ko" "$BUILD/kunit/palloc_test.ko"
	step "Running the KUnit suites on $label"
	SMP=4,sockets=2 QEMU_ARGS=$MACHINE TIME_LIMIT=900 APPEND="kunit.enable=1 kunit.autorun=1 $4" boot "
		mount -t tracefs trace /sys/kernel/tracing 2>/dev/null || true
		insmod palloc.ko $5
		grep -qx '$passthrough' /sys/module/palloc/parameters/passthrough ||
			{ echo '# the default of passthrough is not $passthrough'; exit 1; }
		insmod palloc_test.ko 'filter=*${FILTER:-}*' seed=${SEED:-1} \
			suites=$(printf 'palloc_%s,' "${suites[@]}")
		rmmod palloc_test palloc" || status=$?
	report_cases "$label "
	check_boot "$label " $status
}

chosen=${KERNEL:-}
[[ -z $chosen || " ${RUNS[*]%%|*} " == *" $chosen "* ]] || RUNS=("$chosen||||")
for row in "${RUNS[@]}"; do
	IFS='|' read -r kernel label suites append parameters <<<"$row"
	if [[ ${chosen:-$kernel} == "$kernel" ]]; then
		run_suites "$kernel" "$label" "$suites" "$append" "$parameters"
	fi
done
finish_tests
