/* SPDX-License-Identifier: GPL-2.0 */
/* Calls into code that was built without compat.h. */
#ifndef _STOCK_H
#define _STOCK_H

#include <linux/slab.h>

extern struct kmem_cache *stock_cache;

void *stock_alloc(struct kmem_cache *cache);
void stock_free(struct kmem_cache *cache, void *obj);
void stock_kfree(void *obj);
void stock_fence_put(void *obj);

#endif /* _STOCK_H */
