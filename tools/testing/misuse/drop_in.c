// SPDX-License-Identifier: GPL-2.0
/* The kernel's slab interface under the drop-in header, as in an unedited module. */
#include <linux/palloc/compat.h>

#define ALLOCATOR drop_in_allocator
#include "slab_calls.c"
