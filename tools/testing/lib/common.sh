# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What every script that builds or boots a guest needs: paths, messages, packages.

set -euo pipefail

TOP=$(cd "$(dirname "${BASH_SOURCE[0]}")/../../.." && pwd)
TESTING=$TOP/tools/testing
CACHE=${PALLOC_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/palloc}
JOBS=$(nproc)
export TOP TESTING CACHE JOBS

step() { printf '==> %s\n' "$*" >&2; }
die() { printf 'error: %s\n' "$*" >&2; exit 1; }

as_root() {
	if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# quietly LOG COMMAND...: show the command's output only if it fails.
quietly() {
	local log=$1
	shift
	mkdir -p "$(dirname "$log")"
	"$@" >"$log" 2>&1 && return
	tail -n 60 "$log" >&2
	die "$1 failed; the whole log is $log"
}

# need PACKAGE...: install those that are missing.
need() {
	local package missing=()
	for package; do
		[[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
			missing+=("$package")
	done
	((${#missing[@]})) || return 0
	step "Installing ${missing[*]}"
	quietly "$CACHE/logs/apt.log" as_root flock "$CACHE/logs" sh -c 'apt-get update
		DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "$@"' \
		apt "${missing[@]}"
}

# once DIR COMMAND...: make DIR with the command, unless a run that finished already did.
# DIR is made anew when $ONCE_KEY differs from that run's.
once() {
	local dir=$1 stamp="done ${ONCE_KEY:-}" lock
	shift
	mkdir -p "$(dirname "$dir")"
	exec {lock}>"$dir.lock"
	flock "$lock"
	if [[ $(cat "$dir.done" 2>/dev/null) != "$stamp" ]]; then
		rm -rf "$dir" "$dir.done"
		ONCE_KEY='' "$@"
		echo "$stamp" >"$dir.done"
	fi
	exec {lock}>&-
}
