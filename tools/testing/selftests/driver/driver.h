/* SPDX-License-Identifier: GPL-2.0 */
/* The calls of /dev/driver, through which the kselftests use palloc. Each is an ioctl(). */
#ifndef PALLOC_SELFTESTS_DRIVER_H
#define PALLOC_SELFTESTS_DRIVER_H

#include <linux/ioctl.h>
#include <linux/types.h>

#include "../../lib/heap_kind.h"

enum driver_flag {
	HEAP_ACCOUNT = 1 << 0,
	HEAP_RECLAIMABLE = 1 << 1,
	HEAP_SEALED = 1 << 2,
	HEAP_QUARANTINE = 1 << 3,
	HEAP_DEBUG = 1 << 4,
};

enum driver_option { CALL_ACCOUNT = 1 << 0, CALL_NOFAIL = 1 << 1 };

struct driver_heap {
	__u32 kind;
	__u32 size;	/* of every object */
	__u32 flags;
	__u32 limit;
	char name[256];
};

struct driver_call {
	__u32 heap;	/* what DRIVER_CREATE returned */
	__u32 count;
	__u32 options;
};

#define DRIVER_CREATE		_IOW('p', 0, struct driver_heap)
/* Allocates up to the count or the first failure, and returns how many. Fills them. */
#define DRIVER_ALLOC		_IOW('p', 1, struct driver_call)
/* Returns how many objects were not all zero when they were allocated. */
#define DRIVER_COUNT_UNZEROED	_IOW('p', 2, struct driver_call)
/* Frees every object. Returns how many of the first count still held the fill once free. */
#define DRIVER_FREE		_IOW('p', 3, struct driver_call)
#define DRIVER_DOUBLE_FREE	_IOW('p', 4, struct driver_call)
/* Frees every object first. */
#define DRIVER_DESTROY		_IOW('p', 5, struct driver_call)

#define DRIVER_FILL		0x5a

/* mmap() maps the buffer that was allocated last. */

#endif
