# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# In the guest: the instructions for an allocation and its free.

load palloc
# The kernel has work of its own for a while after it boots.
sleep 5
load pairs
assert_equal "$(list_rebuilt_modules)" "$*"
dmesg | sed -n 's/.*pairs: \([a-z_]* [0-9]*\)$/metric \1/p'
