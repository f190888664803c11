/* SPDX-License-Identifier: GPL-2.0 */
/* One interface to every kind of heap, for all test modules. It adds no checks of its own. */
#ifndef _PALLOC_TEST_HEAP_H
#define _PALLOC_TEST_HEAP_H

#include <linux/mm.h>
#include <linux/palloc.h>
#include <linux/slab.h>

#include "heap_kind.h"

/* The caller sets the fields above the union, and zeroes the rest. */
struct test_heap {
	enum heap_kind kind;
	unsigned int size;		/* of each object; for LOCAL, the maximum */
	palloc_flags_t flags;
	const char *name;
	size_t limit;
	gfp_t gfp;			/* added to the flags of each allocation */
	unsigned int align;
	void (*ctor)(void *obj);
	const struct palloc_pool_args *pool_args;	/* read only during creation */

	union {
		void *handle;		/* NULL unless the heap exists */
		struct palloc_cache *cache;
		struct palloc_partition *partition;
		struct palloc_local *local;
		struct palloc_pool *pool;
		struct kmem_cache *slub;
	};
	struct palloc_arena arena;
	unsigned long nr_arena_objects;	/* the arena is reset when this reaches 0 */
	atomic_long_t nr_inits, nr_finis;	/* for pool callbacks to count their calls */
};

static inline bool test_heap_create(struct test_heap *h)
{
	struct palloc_cache_args cache = { .align = h->align, .ctor = h->ctor, .limit = h->limit };
	struct palloc_pool_args pool = h->pool_args ? *h->pool_args : (struct palloc_pool_args){};
	struct palloc_partition_args partition = { .limit = h->limit };

	pool.limit = h->limit;
	if (h->kind == CACHE)
		h->cache = palloc_cache_create(h->name, h->size, &cache, h->flags);
	else if (h->kind == LOCAL)
		h->local = palloc_local_create(h->name, h->size, h->flags);
	else if (h->kind == POOL)
		h->pool = palloc_pool_create(h->name, h->size, &pool, h->flags);
	else if (h->kind == SLUB_CACHE)	/* SLAB_NOLEAKTRACE prevents merging on every kernel. */
		h->slub = kmem_cache_create(h->name, h->size, 0, SLAB_NOLEAKTRACE, NULL);
	else if (h->kind != SLUB_KMALLOC)
		h->partition = palloc_partition_create(h->name, &partition, h->flags);
	if (h->kind == ARENA)
		palloc_arena_init(&h->arena, h->partition);
	return h->handle || h->kind == SLUB_KMALLOC;
}

/*
 * Caches and pools ignore @size. Only CACHE, PARTITION and the SLUB kinds use @node. Always inline,
 * so that tracepoints show the caller.
 */
static __always_inline void *test_heap_alloc_node(struct test_heap *h, size_t size, gfp_t gfp,
						  int node)
{
	void *obj;

	gfp |= h->gfp;
	switch (h->kind) {
	case CACHE:
		return node == NUMA_NO_NODE ? palloc_cache_alloc(h->cache, gfp) :
					      palloc_cache_alloc_node(h->cache, gfp, node);
	case PARTITION:
		return node == NUMA_NO_NODE ? palloc_alloc(h->partition, size, gfp) :
					      palloc_alloc_node(h->partition, size, gfp, node);
	case LOCAL:
		return palloc_local_alloc(h->local, size, gfp);
	case POOL:
		return palloc_pool_get(h->pool, gfp);
	case ARENA:
		obj = palloc_arena_alloc(&h->arena, size, gfp);
		h->nr_arena_objects += !!obj;
		return obj;
	case BUFFER:
		return palloc_buffer_alloc(h->partition, size, gfp);
	case KVALLOC:
		return palloc_kvalloc(h->partition, size, gfp);
	case SLUB_CACHE:
		return kmem_cache_alloc_node(h->slub, gfp, node);
	default:
		return kmalloc_node(size, gfp, node);
	}
}

static __always_inline void *test_heap_alloc(struct test_heap *h, gfp_t gfp)
{
	return test_heap_alloc_node(h, h->size, gfp, NUMA_NO_NODE);
}

/* The memory of @obj, which for BUFFER is a struct palloc_buffer. */
static inline void *test_heap_get_address(const struct test_heap *h, void *obj)
{
	return h->kind == BUFFER ? palloc_buffer_addr(obj) : obj;
}

static inline void test_heap_free(struct test_heap *h, void *obj)
{
	if (h->kind == CACHE)
		palloc_cache_free(h->cache, obj);
	else if (h->kind == PARTITION || h->kind == KVALLOC)
		palloc_free(obj);
	else if (h->kind == LOCAL)
		palloc_local_free(h->local, obj);
	else if (h->kind == POOL)
		palloc_pool_put(h->pool, obj);
	else if (h->kind == BUFFER)
		palloc_buffer_put(obj);
	else if (h->kind == SLUB_CACHE)
		kmem_cache_free(h->slub, obj);
	else if (h->kind == SLUB_KMALLOC)
		kfree(obj);
	else if (!--h->nr_arena_objects)
		palloc_arena_reset(&h->arena);
}

/* Does nothing for the SLUB kinds. */
static inline void test_heap_shrink(struct test_heap *h)
{
	if (h->kind == CACHE)
		palloc_cache_shrink(h->cache);
	else if (h->kind == LOCAL)
		palloc_local_shrink(h->local);
	else if (h->kind == POOL)
		palloc_pool_shrink(h->pool);
	else if (h->kind < SLUB_CACHE)
		palloc_partition_shrink(h->partition);
}

/* All zero for the SLUB kinds, and for a heap that does not exist. */
static inline struct palloc_stats test_heap_get_stats(struct test_heap *h)
{
	struct palloc_stats stats = {};

	if (!h->handle)
		return stats;
	if (h->kind == CACHE)
		palloc_cache_stats(h->cache, &stats);
	else if (h->kind == LOCAL)
		palloc_local_stats(h->local, &stats);
	else if (h->kind == POOL)
		palloc_pool_stats(h->pool, &stats);
	else if (h->kind < SLUB_CACHE)
		palloc_partition_stats(h->partition, &stats);
	return stats;
}

/* The caller releases an arena first. Does nothing if the heap does not exist. */
static inline void test_heap_destroy(struct test_heap *h)
{
	if (h->kind == CACHE)
		palloc_cache_destroy(h->cache);
	else if (h->kind == LOCAL)
		palloc_local_destroy(h->local);
	else if (h->kind == POOL)
		palloc_pool_destroy(h->pool);
	else if (h->kind < SLUB_CACHE)
		palloc_partition_destroy(h->partition);
	else
		kmem_cache_destroy(h->slub);
	h->handle = NULL;
}

static inline struct page *address_to_page(const void *addr)
{
	return is_vmalloc_addr(addr) ? vmalloc_to_page(addr) : virt_to_page(addr);
}

/* The first bytes of @obj serve as its struct rcu_head. */
static inline void free_by_rcu(void *obj)
{
	struct { struct rcu_head rcu; } *object = obj;

	palloc_free_rcu(object, rcu);
}

#endif /* _PALLOC_TEST_HEAP_H */
