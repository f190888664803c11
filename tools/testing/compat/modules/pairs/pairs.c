// SPDX-License-Identifier: GPL-2.0
/* As it loads, times an allocation and its free. Under -icount, that counts instructions. */
#include <linux/ktime.h>
#include <linux/module.h>
#include <linux/slab.h>

#define SIZE	64
#define PAIRS	10000
#define ROUNDS	20

static struct kmem_cache *cache;

static noinline void cache_pairs(void)
{
	for (int i = 0; i < PAIRS; i++)
		kmem_cache_free(cache, kmem_cache_alloc(cache, GFP_KERNEL));
}

static noinline void kmalloc_pairs(void)
{
	for (int i = 0; i < PAIRS; i++)
		kfree(kmalloc(SIZE, GFP_KERNEL));
}

/* The best round is one that was warm, and that little else interrupted. */
static void measure(const char *name, void (*pairs)(void))
{
	u64 best = U64_MAX, start;

	for (int round = 0; round < ROUNDS; round++) {
		start = ktime_get_ns();
		pairs();
		best = min(best, ktime_get_ns() - start);
	}
	pr_info("pairs: %s %llu\n", name, DIV_ROUND_CLOSEST(best, PAIRS));
}

static int __init pairs_init(void)
{
	cache = kmem_cache_create("pairs", SIZE, 0, 0, NULL);
	if (!cache)
		return -ENOMEM;
	measure("kmem_cache", cache_pairs);
	measure("kmalloc", kmalloc_pairs);
	kmem_cache_destroy(cache);
	return 0;
}
module_init(pairs_init);

MODULE_DESCRIPTION("Times slab calls");
MODULE_LICENSE("GPL");
