# SPDX-License-Identifier: GPL-2.0
# Converts the caches of an unedited module to palloc's. Include it anywhere in the module's Kbuild:
#
#	include $(MODLIB)/palloc/palloc-compat.mk

include $(dir $(lastword $(MAKEFILE_LIST)))palloc.mk

LINUXINCLUDE += -include linux/palloc/compat.h
