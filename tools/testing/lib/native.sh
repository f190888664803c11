#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: native.sh DIRECTORY COMMAND...
#
# Runs a User-Mode Linux command with its guest memory on huge pages, as a real direct map is. The
# memory is a file in TMPDIR, so DIRECTORY gets a huge=always tmpfs in a private mount namespace.
set -euo pipefail

directory=$1
shift
mkdir -p "$directory"
# shellcheck disable=SC2016
mount_and_run=(sh -ec 'mount -t tmpfs -o huge=always,size=100%,mode=1777 guest "$0" ||
		echo "warning: no huge pages for the guest in $0" >&2
	export TMPDIR="$0"
	exec "$@"' "$directory")

if ((EUID == 0)) && unshare --mount true 2>/dev/null; then
	exec unshare --mount "${mount_and_run[@]}" "$@"
elif unshare --mount --map-root-user true 2>/dev/null; then
	exec unshare --mount --map-root-user "${mount_and_run[@]}" "$@"
fi
# sudo is no alternative here: it closes the descriptors of the guest's consoles.
echo 'warning: no huge pages for the guest: unshare --mount is not permitted' >&2
exec "$@"
