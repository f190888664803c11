#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Runs in a guest that has palloc and wordcount loaded: counts the words of the file $1.
set -eu
heaps=/sys/kernel/debug/palloc/heaps

step() { printf '\n==> %s\n' "$*"; }

step "The ten commonest words"
cat "$1" >/dev/wordcount
sort /dev/wordcount >/tmp/counted
sort -k1,1nr /tmp/counted | head -n 10

step "Checking every count against sort | uniq -c"
tr -s ' \t\n\v\f\r\000' '\n' <"$1" | sed '/^$/d' | sort | uniq -c | sed 's/^ *//' | sort >/tmp/expected
cmp /tmp/counted /tmp/expected
echo "All $(wc -l </tmp/counted) agree."

step "The heaps, as $heaps shows them"
for heap in word word_strings; do
	echo "$heap/stats:"
	grep -E '^(kind|live_|cached_|resident_|limit_|errors)' "$heaps/$heap/stats" | sed 's/^/  /'
done
echo "word_strings/buckets:"
head -n 12 "$heaps/word_strings/buckets" | sed 's/^/  /'

step "Freeing an object twice, with another free in between"
echo 'guest: expect palloc_report' >/dev/kmsg
echo 1 >/sys/module/wordcount/parameters/double_free
echo 'guest: expect nothing' >/dev/kmsg
dmesg | sed -n '/palloc: double free/,$p' | grep -E 'palloc: |WARNING|Call Trace|\[wordcount\]$'
grep -qx 'errors 1' "$heaps/word/stats"
sort /dev/wordcount | cmp - /tmp/expected
echo "It was refused, and the counts are intact."
