# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# In the guest: wireguard, which tests itself as it loads. The argument says that it was rebuilt.

load palloc
load_dependencies wireguard
run_measured load wireguard
assert_equal "$(list_rebuilt_modules)" "$*"
dmesg | grep 'wireguard: allowedips self-tests: pass'
dmesg | grep 'wireguard: nonce counter self-tests: pass'
# The third skips itself on a kernel with sanitizers.
grep -qE '^CONFIG_(KASAN|UBSAN)=y' /config || dmesg | grep 'wireguard: ratelimiter self-tests: pass'
if [ $# != 0 ]; then
	assert_served wireguard allowedips_node
	assert_listed wg_peer wireguard palloc -
fi
unload_all
