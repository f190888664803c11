// SPDX-License-Identifier: GPL-2.0
/* One call in each function. run.sh reads the size of its code from the site_ symbol. */
#include "bench.h"

#define SITE(type, name, body)						\
	static __used type site_##name(void *heap, void *obj, size_t size)	\
	{								\
		return body;						\
	}

SITE(void *, palloc_cache_alloc, palloc_cache_alloc(heap, GFP_KERNEL))
SITE(void *, kmem_cache_alloc, kmem_cache_alloc(heap, GFP_KERNEL))
SITE(void, palloc_cache_free, palloc_cache_free(heap, obj))
SITE(void, kmem_cache_free, kmem_cache_free(heap, obj))
SITE(void *, palloc_alloc, palloc_alloc(heap, size, GFP_KERNEL))
SITE(void *, kmalloc, kmalloc(size, GFP_KERNEL))
SITE(void, palloc_free, palloc_free(obj))
SITE(void, kfree, kfree(obj))
