# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# In the guest: hooks that count allocations by their tracepoints.

EVENTS=/sys/kernel/tracing/events

# count_hits EVENT PATTERN: from the callers that match.
count_hits() {
	grep -qx ' *Dropped: 0' "$EVENTS/$1/hist" || fail "the histogram of $1 is too small"
	grep -E "^\{.*($2)" "$EVENTS/$1/hist" | awk '{ sum += $NF } END { print sum + 0 }'
}

before_work() {
	local event
	mount -t tracefs trace /sys/kernel/tracing
	for event in palloc/palloc_alloc kmem/kmem_cache_alloc kmem/kmalloc; do
		echo 'hist:keys=call_site.sym:size=4096' >$EVENTS/$event/trigger
	done
}

after_work() {
	local event served left caches kmallocs
	for event in palloc/palloc_alloc kmem/kmem_cache_alloc kmem/kmalloc; do
		echo 'hist:keys=call_site.sym:size=4096:pause' >>$EVENTS/$event/trigger
	done
	served=$(count_hits palloc/palloc_alloc .)
	# A call that palloc passes on may show as its own.
	left=$(count_hits kmem/kmem_cache_alloc "\[($(list_rebuilt_modules | tr ' ' '|'))\]|__palloc_(kmem_cache|compat)")
	caches=$(count_hits kmem/kmem_cache_alloc .)
	kmallocs=$(count_hits kmem/kmalloc .)
	echo "metric served $served of_the_modules $((served + left)) of_all $((served + caches + kmallocs))"
	echo '!hist:keys=call_site.sym:size=4096' >$EVENTS/palloc/palloc_alloc/trigger
}
