// SPDX-License-Identifier: GPL-2.0
/* An unedited module of several files, which run.sh builds with different Kbuild files. */
#include <linux/module.h>

#include "sample.h"

static struct kmem_cache *cache;

static int __init sample_init(void)
{
	void *obj;
	int err;

	cache = kmem_cache_create_usercopy("sample", 64, 0, 0, 0, 0, NULL);
	if (!cache)
		return -ENOMEM;
	obj = kmem_cache_alloc(cache, GFP_KERNEL);
	err = obj ? sample_consume_object(obj) : -ENOMEM;
	if (err)
		kmem_cache_destroy(cache);
	return err;
}

static void __exit sample_exit(void)
{
	kmem_cache_destroy(cache);
}

module_init(sample_init);
module_exit(sample_exit);

MODULE_DESCRIPTION("Allocates from a cache in one file, and frees in another");
MODULE_LICENSE("GPL");
