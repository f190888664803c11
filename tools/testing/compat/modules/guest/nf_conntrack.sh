# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# In the guest: nf_conntrack on loopback. The argument says that it was rebuilt.

SYSCTL=/proc/sys/net/netfilter

# Reading the table evicts what has expired.
entries() { grep -c . /proc/net/nf_conntrack || true; }

# connections COUNT SECONDS: whose entries expire after that long.
connections() {
	echo "$2" >$SYSCTL/nf_conntrack_tcp_timeout_time_wait
	work connect "$1"
}

cycle_connections() {
	connections 5000 1
	until [ "$(entries)" = 0 ]; do sleep 1; done
}

load palloc
load_crc32c
load nf_conntrack enable_hooks=1
assert_equal "$(list_rebuilt_modules)" "$*"
ip link set lo up
run_measured cycle_connections

if [ $# != 0 ]; then
	assert_served nf_conntrack nf_conntrack
	assert_equal "$(read_stat nf_conntrack live_objects)" 0
	assert_equal "$(cat $SYSCTL/nf_conntrack_count)" 0
	# These stay until the module unloads. A new connection may take an old one's port and entry.
	connections 2000 3600
	assert_min_live 1500 nf_conntrack
	assert_equal "$(read_stat nf_conntrack live_objects)" "$(entries)"
fi
unload_all
