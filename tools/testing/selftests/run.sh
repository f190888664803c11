#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Runs the kselftests on stock kernels, and prints TAP.

# shellcheck source=tools/testing/lib/guest.sh
. "$(dirname "$0")/../lib/guest.sh"
# shellcheck source=tools/testing/lib/tap.sh
. "$TESTING/lib/tap.sh"

PROGRAMS=(debugfs loading memory samples)
MODULES=(tools/testing/selftests/driver samples/wordcount samples/blink samples/gzip)

# Between them, the usual kernels have each of the two options on and off.
zeroing_options() {
	case $KERNEL in
	6.1) echo init_on_alloc=0 init_on_free=1 ;;
	6.12) echo init_on_alloc=0 init_on_free=0 ;;
	*) echo init_on_alloc=1 init_on_free=0 ;;
	esac
}

# compile_program PROGRAM: for KARCH, once. Sets BIN to the file. Warnings in the harness are ignored.
compile_program() {
	BIN=$WORK/kselftests/$KARCH/$1
	mkdir -p "${BIN%/*}"
	[[ -e $BIN ]] || user_cc -isystem "$KSRC/tools/testing/selftests" \
		-Wno-missing-field-initializers "$TESTING/"{"selftests/$1",lib/user}.c -o "$BIN"
}

# Set TESTS to the names that FILTER selects, and OPTIONS[PROGRAM] to the harness's options for them.
select_tests() {
	local program name names
	for program in "${PROGRAMS[@]}"; do
		KARCH=x86_64 compile_program "$program"
		names=$("$BIN" -l 2>&1 | awk 'NR > 1 && (NF > 1 || /^ /) { print $NF }') || true
		[[ $names ]] || die "$BIN -l listed no test"
		for name in $names; do
			is_selected "$program.$name" || continue
			TESTS+=("$program.$name")
			OPTIONS[$program]+=" -t $name"
		done
	done
}

run_programs() {
	local program command='failed=0' dir status=0
	use_kernel "$1"
	build_modules "${MODULES[@]}"
	new_guest kselftests
	add_modules "$BUILD/palloc.ko"
	for dir in "${MODULES[@]}"; do add_modules "$BUILD/$dir/${dir##*/}.ko"; done
	for program in "${PROGRAMS[@]}"; do
		[[ ${OPTIONS[$program]:-} ]] || continue
		compile_program "$program"
		add_program "$BIN"
		command+=$'\n'"$program${OPTIONS[$program]} || failed=1"
	done

	step "Running the kselftests on $KERNEL"
	SMP=4 TIME_LIMIT=900 APPEND=$(zeroing_options) boot "$command; exit \$failed" >"$GUEST.out" ||
		status=$?
	relay_results "$KERNEL " "${TESTS[@]}" < <(
		grep -avE '^(TAP |1\.\.|# +(RUN|OK|Starting|PASSED:|Totals:) )' "$GUEST.out")
	check_boot "$KERNEL " $status
}

TESTS=()
declare -A OPTIONS
rm -rf "$WORK/kselftests"
select_tests
for kernel in ${KERNEL:-6.1 6.12 newest}; do
	# The kernels that are built from source lack zlib and more.
	[[ ${#TESTS[@]} == 0 || $kernel == @(debug|native|arm64-mte) ]] || run_programs "$kernel"
done
finish_tests
