# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The TAP emitter of every suite, on top of kselftest's ktap_helpers.sh.

# shellcheck source=tools/testing/lib/kernels.sh
. "$(dirname "${BASH_SOURCE[0]}")/kernels.sh"
kernel_source newest
# shellcheck source=/dev/null
. "$KSRC/tools/testing/selftests/kselftest/ktap_helpers.sh"

# report_result pass|fail|skip|xfail NAME
report_result() {
	# The helpers assign these globally, and expand NAME unquoted.
	# shellcheck disable=SC2034
	local - description directive result
	set -f
	"ktap_test_$1" "$2"
}

# relay_results PREFIX [NAME...]: report the lines "[not ]ok [NUMBER ]NAME[ # SKIP REASON]" on
# standard input, and print the others as diagnostics. Each NAME that has no result fails.
relay_results() {
	local line name status pattern='^(not )?ok ([0-9]+ )?([^ ]+)( # SKIP ?(.*))?$'
	local -A reported=()
	while IFS= read -r line; do
		line=${line%$'\r'}
		if [[ $line =~ $pattern ]]; then
			name=${BASH_REMATCH[3]} status=pass
			[[ -z ${BASH_REMATCH[4]} ]] || status=skip
			[[ -z ${BASH_REMATCH[1]} ]] || status=fail
			reported[$name]=1
			report_result $status "$1$name${BASH_REMATCH[5]:+ (${BASH_REMATCH[5]})}"
		else
			echo "# ${line#\# }"
		fi
	done
	for name in "${@:2}"; do
		[[ ${reported[$name]:-} ]] || report_result fail "$1$name (no result)"
	done
}

# check_boot PREFIX STATUS: fail if boot returned a nonzero STATUS, or the log has a warning.
check_boot() {
	(($2 == 0)) || report_result fail "$1boot (status $2; see $LOG)"
	check_log || report_result fail "$1log"
}

# is_selected NAME: whether the name contains the glob FILTER.
is_selected() {
	# shellcheck disable=SC2053
	[[ $1 == *${FILTER:-}* ]]
}

# check NAME COMMAND...: passes if no step of the command fails. Its output shows only if one does.
check() {
	local output status
	is_selected "$1" || return 0
	# Not in a condition, where the shell would ignore -e inside the command too.
	set +e
	output=$(
		exec 2>&1
		set -eE
		trap 'echo "failed: $BASH_COMMAND (line $LINENO)" >&2' ERR
		"${@:2}"
	)
	status=$?
	set -e
	((status)) || { report_result pass "$1"; return; }
	report_result fail "$1"
	tail -n 60 <<<"$output" | cat -v | sed 's/^/# /'
}

# assert_equal ACTUAL EXPECTED
assert_equal() {
	[[ $1 == "$2" ]] && return
	printf 'expected: %s\n     got: %s\n' "$2" "$1"
	return 1
}

# fails_with TEXT COMMAND...: the command fails, and says this.
fails_with() {
	local output
	if output=$("${@:2}" 2>&1); then echo "did not fail: ${*:2}"; return 1; fi
	[[ $output == *"$1"* ]] || assert_equal "$output" "... $1 ..."
}

# Print the plan, and fail if a test did.
finish_tests() {
	ktap_set_plan $((KTAP_TESTNO - 1))
	((KTAP_CNT_FAIL == 0))
}
