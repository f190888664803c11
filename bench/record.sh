#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# record.sh files|network: runs in a guest, does that kind of work, and prints the kernel's slab
# allocations of up to 8 KiB meanwhile, in the form that replay.c reads.
set -eu
tracing=/sys/kernel/tracing

run_files() {
	for round in 1 2 3 4 5 6; do
		mkdir "/tmp/round$round"
		awk -v dir="/tmp/round$round" '{ file = dir "/" int(NR / 2); print >>file; close(file) }' /text
		tar -C /tmp -cf /tmp/archive "round$round"
		tar -C "/tmp/round$round" -xf /tmp/archive
		find /tmp /sys/devices/system -type f | sort | wc -l
		rm -r "/tmp/round$round"
	done
}

run_network() {
	ip link set lo up
	httpd -p 127.0.0.1:80 -h /
	for round in $(seq 120); do
		wget -q -O /dev/null http://127.0.0.1/text
	done
}

mount -t tracefs tracing $tracing
echo 65536 >$tracing/buffer_size_kb
echo 0 >$tracing/options/hash-ptr
echo 0 >$tracing/options/context-info
echo kmem:kmalloc kmem:kfree kmem:kmem_cache_alloc kmem:kmem_cache_free >$tracing/set_event
"run_$1" >/dev/null
echo 0 >$tracing/tracing_on

# Objects freed by RCU or in bulk leave no event; they count as freed when their address returns.
head -n 150000 $tracing/trace | awk '
	function get_field(name) {
		return match($0, " " name "=[^ ]*") ? substr($0, RSTART + length(name) + 2, RLENGTH - length(name) - 2) : ""
	}
	{ address = get_field("ptr") }
	address in slots {
		print "f", slots[address]
		free_slots[free_count++] = slots[address]
		delete slots[address]
	}
	/^(kmalloc|kmem_cache_alloc):/ {
		size = get_field("bytes_req") + 0
		if (size < 1 || size > 8192)
			next
		cache = 0
		if ($1 != "kmalloc:") {
			name = get_field("name")
			if (!(name in caches)) {
				caches[name] = ++nr_caches
				print "c", size
			}
			cache = caches[name]
		}
		slots[address] = free_count ? free_slots[--free_count] : nr_slots++
		print "a", slots[address], cache, size
	}'
