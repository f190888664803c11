// SPDX-License-Identifier: GPL-2.0
/* The tests of calls.c, built with PALLOC_COMPAT_INLINE. */
#include "calls.c"
