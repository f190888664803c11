#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# make misuse: commit callers' bugs against SLUB and palloc, check that palloc by default does no
# worse, and write the table in Documentation/security.rst.
#
# With --short, check palloc's columns against the file "expected" instead, leaving out what crashes.
# KERNEL= chooses the guest, and FILTER= the kinds of bug by a glob.

# shellcheck source=tools/testing/lib/guest.sh
. "$(dirname "$0")/../lib/guest.sh"
# shellcheck source=tools/testing/lib/tap.sh
. "$TESTING/lib/tap.sh"

PAGE=$TOP/Documentation/security.rst
OUR_COLUMNS=(palloc sealed quarantine debug)
# Whatever would leave the kernel limping or stuck ends the boot.
FATAL='softlockup_panic=1 hung_task_panic=1 sysctl.kernel.hung_task_timeout_secs=60'

# run_matrix MODE: see matrix.awk.
run_matrix() {
	awk -v mode="$1" -v release="$RELEASE" -v page="$PAGE" -f "$TESTING/misuse/matrix.awk" \
		"$TESTING/misuse/expected" "$RESULTS.kinds" "$RESULTS"
}

# Add the log's outcomes to the results. A crash counts only in a guest that no earlier test case has
# damaged; else the test case is left for the next boot to begin with.
collect_outcomes() {
	awk '{ sub(/\r$/, "") }
		sub(/.*misuse: begin /, "") { test_case = $0; cause = ""; next }
		sub(/.*misuse: end /, "") { print; test_case = ""; suspect = suspect || $4 ~ /silent|detected/ }
		sub(/.*(BUG:|kernel BUG|Oops:|general protection|usercopy:)/, "&") && !cause {
			cause = $0
			sub(/^\[[^]]*\] /, "", cause)
		}
		END { if (test_case && !suspect) print test_case, "crash", cause }' "$LOG" >>"$RESULTS"
}

# run_columns PARAMETERS COLUMN...: boot until every test case of these columns has an outcome.
run_columns() {
	local status before
	while :; do
		step "Booting the $KERNEL kernel for ${*:2}"
		before=$(wc -l <"$RESULTS")
		cut -d' ' -f1-3 "$RESULTS" | cat - "$RESULTS.skip" >"$GUEST/skip"
		status=0
		SMP=1 MEMORY=512M TIME_LIMIT=900 APPEND="$FATAL $1" \
			boot "sh -e /guest.sh $(printf %q "*${FILTER:-}*") ${*:2}" \
			>"$RESULTS.out" 2>"$RESULTS.err" || status=$?
		sed -n 's/^kind //p' "$RESULTS.out" | tr -d '\r' >"$RESULTS.kinds"
		collect_outcomes
		((status)) || return 0
		if ((status != 124)) || ! grep -q 'Kernel panic' "$LOG" ||
			(($(wc -l <"$RESULTS") == before)); then
			grep -hv '^kind ' "$RESULTS.out" "$RESULTS.err" >&2 || true
			die "the guest could not run its test cases; its log is $LOG"
		fi
	done
}

[[ $# == 0 || $* == --short ]] || die "usage: [KERNEL=name] [FILTER=glob] $0 [--short]"
use_kernel "${KERNEL:-newest}"
build_modules tools/testing/misuse
new_guest misuse
add_modules "$BUILD/palloc.ko" "$BUILD/tools/testing/misuse/misuse.ko"
cp "$TESTING/misuse/guest.sh" "$GUEST"
RELEASE=$(grep -aom1 'vermagic=[0-9.]*' "$BUILD/palloc.ko" | cut -d= -f2)
RESULTS=$GUEST.results
touch "$RESULTS" "$RESULTS".{kinds,skip}

if [[ $* == --short ]]; then
	run_matrix crashes >"$RESULTS.skip"
	run_columns '' "${OUR_COLUMNS[@]}"
	run_matrix check >"$RESULTS.checked"
	relay_results '' <"$RESULTS.checked"
	finish_tests
	exit
fi

run_columns '' "${OUR_COLUMNS[@]}"
[[ -s $RESULTS ]] || die "FILTER=$FILTER matches no kind of bug"
run_columns '' slub
# Only the caches that test cases use, or booting takes minutes. 6.1 knows only the second name.
run_columns 'slab_debug=FZPU,misuse-*,kmalloc-* slub_debug=FZPU,misuse-*,kmalloc-*' slub_debug

run_matrix table
step "Each test case's outcome, with its first warning, is in $RESULTS"
if [[ $KERNEL == newest && -z ${FILTER:-} ]]; then
	run_matrix page >"$RESULTS.rst"
	cp "$RESULTS.rst" "$PAGE"
	step "Wrote the table to $PAGE"
fi
run_matrix compare
