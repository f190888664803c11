// SPDX-License-Identifier: GPL-2.0
/* Stands for the core kernel, and for modules that were not rebuilt. */
#include <linux/delay.h>
#include <linux/dma-fence.h>
#include <linux/mm.h>
#include <linux/module.h>

#include "fence.h"
#include "stock.h"

struct kmem_cache *stock_cache;
EXPORT_SYMBOL_GPL(stock_cache);

void *stock_alloc(struct kmem_cache *cache)
{
	return kmem_cache_alloc(cache, GFP_KERNEL);
}
EXPORT_SYMBOL_GPL(stock_alloc);

void stock_free(struct kmem_cache *cache, void *obj)
{
	kmem_cache_free(cache, obj);
}
EXPORT_SYMBOL_GPL(stock_free);

void stock_kfree(void *obj)
{
	kfree(obj);
}
EXPORT_SYMBOL_GPL(stock_kfree);

/* Make a fence of an object of palloc's, drop it, and wait for the kernel to try to free it. */
void stock_fence_put(void *obj)
{
	struct page *page = virt_to_head_page(obj);
	int references = page_ref_count(page);

	fence_make_and_drop(obj);
	/* Either destroying a cache waits for kfree_rcu(), or that drops a page reference. */
	if (DESTROY_WAITS_FOR_RCU)
		kmem_cache_destroy(kmem_cache_create("barrier", 64, 0, SLAB_NOLEAKTRACE, NULL));
	else
		while (page_ref_count(page) == references)
			msleep(100);
}
EXPORT_SYMBOL_GPL(stock_fence_put);

static int __init stock_init(void)
{
	stock_cache = kmem_cache_create("stock", 128, 0, SLAB_NOLEAKTRACE, NULL);
	return stock_cache ? 0 : -ENOMEM;
}

static void __exit stock_exit(void)
{
	kmem_cache_destroy(stock_cache);
}

module_init(stock_init);
module_exit(stock_exit);

MODULE_DESCRIPTION("Code that was built without compat.h");
MODULE_LICENSE("GPL");
