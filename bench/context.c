// SPDX-License-Identifier: GPL-2.0
/* The tables and heaps of a context. */
#include <linux/prandom.h>
#include <linux/xarray.h>

#include "bench.h"

#ifndef SLAB_NO_MERGE
#define SLAB_NO_MERGE 0
#endif

/* What slab_debug=FZPU sets. */
#define SLAB_FZPU (SLAB_CONSISTENCY_CHECKS | SLAB_RED_ZONE | SLAB_POISON | SLAB_STORE_USER)

static void fill_tables(struct bench_context *ctx, unsigned int length)
{
	struct rnd_state random;

	prandom_seed_state(&random, ctx->seed);
	for (unsigned int i = 0; i < length; i++) {
		ctx->picks[i] = reciprocal_scale(prandom_u32_state(&random), ctx->count);
		ctx->sizes[i] = ctx->size;
		if (ctx->flags & MIXED)
			ctx->sizes[i] = 1 + reciprocal_scale(prandom_u32_state(&random), ctx->size);
	}
	for (unsigned int i = 0, other; i < ctx->count; i++) {
		other = i;
		if (ctx->flags & SHUFFLED)
			other = reciprocal_scale(prandom_u32_state(&random), i + 1);
		ctx->order[i] = ctx->order[other];
		ctx->order[other] = i;
	}
}

/* Set all that the contexts of a case have in common. free_tables() follows even on failure. */
int init_context(struct bench_context *ctx, const struct bench_case *bench_case,
		 const struct bench_options *options)
{
	unsigned int length = max_t(unsigned int, bench_case->count, NR_RANDOM), divisor;
	const u32 *cache_sizes;

	ctx->size = bench_case->size;
	ctx->count = bench_case->count;
	ctx->flags = bench_case->flags;
	ctx->heap_flags = bench_case->heap_flags;
	ctx->seed = options->seed;
	/* Large and debugged objects cost more, so a run has fewer. */
	divisor = DIV_ROUND_UP(ctx->size, SZ_2K) * (ctx->heap_flags & PALLOC_DEBUG ? 16 : 1);
	ctx->ops = max(options->ops / divisor, 16U);
	if (ctx->flags & NEEDS_REPLAY && get_trace_caches(ctx->count - 1, &cache_sizes) < 0)
		return -ENODATA;

	/* Not vmalloc(), which in User-Mode Linux calls the host for each page. */
	ctx->objs = kvcalloc(ctx->flags & NEEDS_REPLAY ? MAX_TRACE_SLOTS : length,
			     sizeof(*ctx->objs), GFP_KERNEL);
	ctx->order = kvcalloc(ctx->count, sizeof(*ctx->order), GFP_KERNEL);
	ctx->picks = kvcalloc(length, sizeof(*ctx->picks), GFP_KERNEL);
	ctx->sizes = kvcalloc(length, sizeof(*ctx->sizes), GFP_KERNEL);
	ctx->dummy = kvzalloc(PAGE_ALIGN(ctx->size), GFP_KERNEL);
	if (!ctx->objs || !ctx->order || !ctx->picks || !ctx->sizes || !ctx->dummy)
		return -ENOMEM;
	fill_tables(ctx, length);
	return 0;
}

void free_tables(struct bench_context *ctx)
{
	kvfree(ctx->objs);
	kvfree(ctx->order);
	kvfree(ctx->picks);
	kvfree(ctx->sizes);
	kvfree(ctx->dummy);
}

static struct kmem_cache *create_slub_cache(struct bench_context *ctx, const char *name,
					    unsigned int size)
{
	slab_flags_t flags = SLAB_NO_MERGE | (ctx->heap_flags & PALLOC_DEBUG ? SLAB_FZPU : 0);

#ifdef HAVE_SHEAVES
	struct kmem_cache_args args = { .sheaf_capacity = ctx->sheaf_capacity };

	return kmem_cache_create(name, size, &args, flags);
#else
	return kmem_cache_create(name, size, 0, flags, NULL);
#endif
}

union cache create_cache(struct bench_context *ctx, unsigned int size)
{
	static unsigned int serial;
	union cache cache = {};
	char name[32];

	snprintf(name, sizeof(name), "bench-%u", serial++);
	if (ctx->allocator == PALLOC)
		cache.palloc = palloc_cache_create(name, size, NULL, ctx->heap_flags);
	else if (ctx->allocator == SLUB)
		cache.slub = create_slub_cache(ctx, name, size);
	ctx->failed |= ctx->allocator != EMPTY && !cache.slub;
	return cache;
}

void destroy_cache(struct bench_context *ctx, union cache cache)
{
	if (ctx->allocator == PALLOC)
		palloc_cache_destroy(cache.palloc);
	else
		kmem_cache_destroy(cache.slub);
}

static void create_cache_array(struct bench_context *ctx)
{
	unsigned int nr_caches = ctx->count;
	const u32 *sizes = NULL;

	if (!(ctx->flags & NEEDS_HEAPS))
		nr_caches = get_trace_caches(ctx->count - 1, &sizes);
	ctx->caches = kcalloc(nr_caches, sizeof(*ctx->caches), GFP_KERNEL);
	ctx->failed |= !ctx->caches;
	for (unsigned int i = 0; i < nr_caches && !ctx->failed; i++)
		ctx->caches[ctx->nr_caches++] = create_cache(ctx, sizes ? sizes[i] : ctx->size);
}

static int init_pool_object(void *obj, gfp_t gfp, void *data)
{
	memset(obj, 1, ((struct bench_context *)data)->size);
	return 0;
}

/* Create the heaps that ctx->flags names. destroy_heaps() follows even on failure. */
int create_heaps(struct bench_context *ctx)
{
	struct palloc_pool_args pool_args = { .init = init_pool_object, .data = ctx };
	unsigned int palloc_needs = ctx->allocator == PALLOC ? ctx->flags : 0;

	if (ctx->flags & NEEDS_CACHE)
		ctx->cache = create_cache(ctx, ctx->size);
	if (ctx->flags & NEEDS_HEAPS ||
	    (ctx->flags & NEEDS_REPLAY && !(ctx->flags & MEASURES_MEMORY)))
		create_cache_array(ctx);
	if (ctx->flags & NEEDS_MEMPOOL && !ctx->failed && ctx->allocator != EMPTY) {
		ctx->mempool = palloc_needs ? palloc_mempool_create(4, ctx->cache.palloc) :
					      mempool_create_slab_pool(4, ctx->cache.slub);
		ctx->failed |= !ctx->mempool;
	}
	if (palloc_needs & NEEDS_PARTITION) {
		ctx->partition = palloc_partition_create("bench", NULL, ctx->heap_flags);
		ctx->failed |= !ctx->partition;
	}
	if (palloc_needs & NEEDS_LOCAL) {
		ctx->local = palloc_local_create("bench-local", SZ_8K, 0);
		ctx->failed |= !ctx->local;
	}
	if (palloc_needs & NEEDS_POOL) {
		ctx->pool = palloc_pool_create("bench-pool", ctx->size, &pool_args, 0);
		ctx->failed |= !ctx->pool;
	}
	return ctx->failed ? -ENOMEM : 0;
}

/*
 * kmem_cache_destroy() waits for a grace period, which takes longer than most cases do. So a SLUB
 * cache of a timed case is only emptied, and stays here until the module is unloaded.
 */
static DEFINE_XARRAY_ALLOC(retired_caches);

static void retire_cache(struct bench_context *ctx, union cache cache)
{
	u32 id;

	if (ctx->allocator == SLUB && cache.slub && !(ctx->flags & MEASURES_MEMORY) &&
	    !xa_alloc(&retired_caches, &id, cache.slub, xa_limit_31b, GFP_KERNEL))
		kmem_cache_shrink(cache.slub);
	else
		destroy_cache(ctx, cache);
}

void destroy_retired_caches(void)
{
	struct kmem_cache *cache;
	unsigned long id;

	xa_for_each(&retired_caches, id, cache)
		kmem_cache_destroy(cache);
	xa_destroy(&retired_caches);
}

void destroy_heaps(struct bench_context *ctx)
{
	mempool_destroy(ctx->mempool);
	retire_cache(ctx, ctx->cache);
	for (unsigned int i = 0; i < ctx->nr_caches; i++)
		retire_cache(ctx, ctx->caches[i]);
	kfree(ctx->caches);
	palloc_partition_destroy(ctx->partition);
	palloc_local_destroy(ctx->local);
	palloc_pool_destroy(ctx->pool);
}

/* Shrink the kmalloc() caches for sizes from @min_size to @max_size. */
void shrink_kmalloc(size_t min_size, size_t max_size)
{
	struct kmem_cache *cache;

	for (unsigned int i = 0; i <= KMALLOC_SHIFT_HIGH; i++) {
		cache = kmalloc_caches[KMALLOC_NORMAL][i];
		if (cache && kmem_cache_size(cache) >= min_size &&
		    kmem_cache_size(cache) <= kmalloc_size_roundup(max_size))
			kmem_cache_shrink(cache);
	}
}

/* Release the free memory of the context's cache, or else of its partition or kmalloc(). */
void shrink_heap(struct bench_context *ctx)
{
	bool has_cache = ctx->flags & NEEDS_CACHE;

	if (ctx->allocator == PALLOC && has_cache)
		palloc_cache_shrink(ctx->cache.palloc);
	else if (ctx->allocator == PALLOC)
		palloc_partition_shrink(ctx->partition);
	else if (ctx->allocator == SLUB && has_cache)
		kmem_cache_shrink(ctx->cache.slub);
	else if (ctx->allocator == SLUB)
		shrink_kmalloc(ctx->flags & MIXED ? 1 : ctx->size, ctx->size);
}

#define ADD_STATS(sum, read_stats, heap) do {				\
	struct palloc_stats stats;					\
									\
	if (heap) {							\
		read_stats(heap, &stats);				\
		(sum)->cached_bytes += stats.cached_bytes;		\
		(sum)->locks += stats.locks;				\
	}								\
} while (0)

/* The cached bytes and locks of all palloc heaps in @ctx. */
void sum_heap_stats(struct bench_context *ctx, struct palloc_stats *sum)
{
	memset(sum, 0, sizeof(*sum));
	if (ctx->allocator != PALLOC)
		return;
	ADD_STATS(sum, palloc_cache_stats, ctx->cache.palloc);
	for (unsigned int i = 0; i < ctx->nr_caches; i++)
		ADD_STATS(sum, palloc_cache_stats, ctx->caches[i].palloc);
	ADD_STATS(sum, palloc_partition_stats, ctx->partition);
	ADD_STATS(sum, palloc_local_stats, ctx->local);
	ADD_STATS(sum, palloc_pool_stats, ctx->pool);
}
