// SPDX-License-Identifier: GPL-2.0
/* A module that leaves its objects for the kernel to free. */
#include <linux/delay.h>
#include <linux/module.h>

#include "fence.h"

static struct kmem_cache *cache;

static int __init fence_init(void)
{
	cache = KMEM_CACHE(dma_fence, 0);
	if (!cache)
		return -ENOMEM;
	fence_use(kmem_cache_alloc(cache, GFP_KERNEL | __GFP_NOFAIL));
	return 0;
}

/* Destroying the cache warns unless the fence was freed. */
static void __exit fence_exit(void)
{
	while (!DESTROY_WAITS_FOR_RCU && kmem_cache_shrink(cache))
		msleep(100);
	kmem_cache_destroy(cache);
}

module_init(fence_init);
module_exit(fence_exit);

MODULE_DESCRIPTION("Passes objects of its cache to dma_fence_free()");
MODULE_LICENSE("GPL");
