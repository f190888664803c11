#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# make mutate: prove that the tests can fail. Breaks one check or lock at a time, in a scratch copy,
# and prints in TAP which test went red. The file "mutants" says what to break and what to run.
#
# FILTER= chooses mutants by a glob. With --check, only see that every mutation still applies.

# shellcheck source=tools/testing/lib/build.sh
. "$(dirname "$0")/../lib/build.sh"
# shellcheck source=tools/testing/lib/tap.sh
. "$TESTING/lib/tap.sh"

SCRATCH=$WORK/mutant
LOGS=$WORK/mutant-logs
# Seconds for one test, with its build. A mutant may well hang the guest.
TIMEOUT=${TIMEOUT:-600}

names=()
declare -A number file from to lock xfail_reason tests passes

read_mutants() {
	local key value name
	while read -r key value; do
		case $key in
		'' | '#'*) ;;
		mutant)
			name=$value
			names+=("$name")
			# From the name, so that a new mutant does not make every file change.
			number[$name]=$(($(cksum <<<"$name" | cut -d' ' -f1) >> 1))
			;;
		file | from | to | lock | xfail_reason) printf -v "${key}[$name]" %s "$value" ;;
		test) tests[$name]+=$value$'\n' ;;
		*) die "tools/testing/mutation/mutants: unknown key '$key'" ;;
		esac
	done <"$TESTING/mutation/mutants"
}

# replace NAME: a statement if its text ends in a semicolon, and else an expression.
replace() {
	local path=$SCRATCH/${file[$1]} on="palloc_mutant == ${number[$1]}" old=${from[$1]} new text
	text=$(<"$path")
	[[ $text == *"$old"* && $text != *"$old"*"$old"* ]] ||
		die "mutant $1 no longer applies: ${file[$1]} does not have exactly one '$old'"
	if [[ $old == *';' ]]; then
		new="({ if ($on) { ${to[$1]} } else { $old } });"
	else
		new="($on ? (${to[$1]}) : ($old))"
	fi
	printf '%s\n' "${text/"$old"/"$new"}" >"$path"
}

# unlock NAME: only the exclusion goes. Interrupts are still masked where they were.
unlock() {
	local it="\(&(${lock[$1]})" on="palloc_mutant == ${number[$1]}" files left
	local call="(lock|lock_irq|lock_irqsave|lock_irqrestore|lock_bh|(down|up)_\w+)${it}[,)]"
	mapfile -t files < <(grep -lE "$call" "$SCRATCH"/palloc_*.c \
		"$SCRATCH"/{core,page,slab,object,heap,api}/*.[ch])
	((${#files[@]})) || die "mutant $1 no longer applies: no lock matches '${lock[$1]}'"
	sed -i -E "
		s/\b(raw_)?spin_lock_irqsave$it, flags\);/({ if ($on) local_irq_save(flags); else & });/
		s/\b(raw_)?spin_unlock_irqrestore$it, flags\);/({ if ($on) local_irq_restore(flags); else & });/
		s/\b(raw_)?spin_lock_irq$it\);/({ if ($on) local_irq_disable(); else & });/
		s/\b(raw_)?spin_unlock_irq$it\);/({ if ($on) local_irq_enable(); else & });/
		s/\b((mutex|xa)_(un)?lock|(down|up)_(read|write))$it\);/({ if (!($on)) & });/
		s/\b(mutex|down_write)_trylock$it\)/($on || &)/" "${files[@]}"
	if left=$(grep -E "$call" "${files[@]}" | grep -vF "$on"); then
		die "mutant $1 no longer applies: it would leave $left"
	fi
}

# Every mutation goes into one copy, each under a condition, so that a mutant costs only a link.
apply_mutations() {
	local name
	copy_sources "$TOP" "$SCRATCH"
	for name in "${names[@]}"; do
		[[ ${tests[$name]:-} ]] || die "mutant $name names no test"
		if [[ ${lock[$name]:-} ]]; then unlock "$name"; else replace "$name"; fi
	done
	echo 'extern int palloc_mutant;' >>"$SCRATCH/include/linux/palloc/heap.h"
	echo 'palloc-y += palloc_mutant.o' >>"$SCRATCH/Kbuild"
}

# run_test NUMBER LOG KERNEL FILTER COMMAND...: with that mutant, or for 0 with none.
run_test() {
	local status=0
	printf '%s\n' '#include <linux/export.h>' '#include <linux/palloc/heap.h>' \
		"int palloc_mutant = $1;" 'EXPORT_SYMBOL_GPL(palloc_mutant);' >"$SCRATCH/palloc_mutant.c"
	KERNEL=$3 FILTER=$4 timeout "$TIMEOUT" "$SCRATCH/$5" "${@:6}" </dev/null >"$2" 2>&1 ||
		status=$?
	((status != 124)) || echo "hung for $TIMEOUT s" >>"$2"
	return $status
}

# A red test proves nothing unless it is green without the mutation.
check_baseline() {
	local log=$LOGS/baseline.$KTAP_TESTNO
	[[ -z ${passes[$*]:-} ]] || return 0
	run_test 0 "$log" "$@" && awk '/^ok/ && !/# SKIP/ { ran = 1 } END { exit !ran }' "$log" &&
		passes[$*]=yes && return
	echo "# '$*' fails or runs no test without a mutation; see $log"
	return 1
}

# What went red: a test, or else the kernel's first warning, such as that of a lock assertion.
get_first_failure() {
	grep -aom1 '^not ok .*' "$1" | cut -d' ' -f4- | grep . ||
		grep -aoEm1 '(WARNING|BUG|Oops):.*|The guest crashed|^hung .*' "$1"
}

# test_mutant NAME: run its tests until one goes red.
test_mutant() {
	local log=$LOGS/$1 test red missed=
	while read -ra test; do
		if ! check_baseline "${test[@]}"; then
			report_result fail "$1 could not be tested"
			return
		fi
		if run_test "${number[$1]}" "$log" "${test[@]}"; then
			missed+="# not noticed by ${test[*]}"$'\n'
			continue
		fi
		red=$(get_first_failure "$log") || die "mutant $1 could not be tested; see $log"
		break
	done < <(printf %s "${tests[$1]}")

	if [[ ${red:-} ]]; then
		report_result pass "$1: ${test[*]:0:2}: $red"
	elif [[ ${xfail_reason[$1]:-} ]]; then
		report_result xfail "$1 survived (${xfail_reason[$1]})"
	else
		report_result fail "$1 survived"
	fi
	printf %s "$missed"
}

[[ $# == 0 || $* == --check ]] || die "usage: [FILTER=glob] $0 [--check]"
read_mutants
apply_mutations
step "All ${#names[@]} mutations apply"
[[ $# == 0 ]] || exit 0

mkdir -p "$LOGS"
step "The output of each mutant's last test goes to $LOGS"
for name in "${names[@]}"; do
	if is_selected "$name"; then test_mutant "$name"; fi
done
((KTAP_TESTNO > 1)) || die "FILTER=$FILTER matches no mutant"
finish_tests
