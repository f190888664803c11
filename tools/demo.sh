#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# make demo: the wordcount sample on a stock kernel.

# shellcheck source=tools/testing/lib/guest.sh
. "$(dirname "$0")/testing/lib/guest.sh"

file=${FILE:-$TOP/LICENSE}
[[ -f $file && -r $file ]] || die "FILE=$file is not a file that can be read"
(($(stat -Lc %s "$file") <= 32 << 20)) || die "FILE=$file is larger than the demo's 32 MiB"

use_kernel "${KERNEL:-newest}"
build_modules samples/wordcount
new_guest demo
add_modules "$BUILD/palloc.ko" "$BUILD/samples/wordcount/wordcount.ko"
cp "$file" "$GUEST/text"
cp "$TOP/samples/wordcount/demo.sh" "$GUEST"

step "Booting the $KERNEL kernel to count the words of $file"
# shellcheck disable=SC2016
MEMORY=2G TIME_LIMIT=900 boot 'echo "==> Loading palloc.ko and wordcount.ko on Linux $(uname -r)"
	insmod palloc.ko
	insmod wordcount.ko
	sh /demo.sh /text
	printf "\n==> Unloading both\n"
	rmmod wordcount palloc' || die "the demo failed; the guest's log is $LOG"
check_log
step "Done. Try 'make shell' next."
