/* SPDX-License-Identifier: GPL-2.0 */
/* Pools: objects that are costly to set up, and keep their state between uses. */
#ifndef _LINUX_PALLOC_POOL_H
#define _LINUX_PALLOC_POOL_H

#include <linux/export.h>
#include <linux/gfp.h>
#include <linux/init.h>
#include <linux/palloc/heap.h>

struct palloc_pool;

/**
 * struct palloc_pool_args - optional properties of a pool; 0 is the default for each
 * @init: Sets up a new object, in the context and with the flags of palloc_pool_get(). Returns 0,
 *	or an error if it has failed and undone its work.
 * @fini: Runs once for each @init that succeeded, from a worker or a shrink or destroy call. It
 *	may sleep, but must not shrink or destroy its own pool.
 * @data: Passed to both.
 * @limit: The most bytes of pages that the pool may hold.
 */
struct palloc_pool_args {
	int (*init)(void *obj, gfp_t gfp, void *data);
	void (*fini)(void *obj, void *data);
	void *data;
	size_t limit;
};

struct palloc_pool *__palloc_pool_create(const char *name, unsigned int size,
					 const struct palloc_pool_args *args, palloc_flags_t flags,
					 struct module *owner);

/**
 * palloc_pool_create() - create a pool
 * @name: Shown in debugfs and reports. It is copied, and need not be unique.
 * @size: Of each object, from 1 to %KMALLOC_MAX_SIZE. Objects are aligned to cache lines.
 * @args: Optional properties, or NULL.
 * @flags: ``PALLOC_`` flags.
 *
 * Context: May sleep.
 * Return: The pool, or NULL after logging the cause.
 */
static inline struct palloc_pool *palloc_pool_create(const char *name, unsigned int size,
						     const struct palloc_pool_args *args,
						     palloc_flags_t flags)
{
	return __palloc_pool_create(name, size, args, flags, THIS_MODULE);
}

void *palloc_pool_get(struct palloc_pool *pool, gfp_t gfp);
void palloc_pool_put(struct palloc_pool *pool, void *obj);
void palloc_pool_stats(struct palloc_pool *pool, struct palloc_stats *stats);
void palloc_pool_shrink(struct palloc_pool *pool);
void palloc_pool_destroy(struct palloc_pool *pool);

#endif /* _LINUX_PALLOC_POOL_H */
