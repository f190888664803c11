// SPDX-License-Identifier: GPL-2.0
/* Jobs whose cost is the fall in free memory since before their heaps were created. */
#include "bench.h"
#include "footprint.h"

#define NR_SMALL_CACHES	100
#define RETAINED_BURST	512
/* The ratio of the last size of a drift to the first. */
#define DRIFT_RANGE	64

enum footprint_workload { REPLACE, DRIFT, SURVIVE_1, SURVIVE_10 };

/* Complete deferred frees, and release the free kmalloc() memory, which holds palloc's metadata. */
void settle_memory(void)
{
	rcu_barrier();
	shrink_kmalloc(1, KMALLOC_MAX_CACHE_SIZE);
	rcu_barrier();
}

void record_memory(struct bench_context *ctx)
{
	ctx->cost = ctx->initial_free_bytes - footprint_get_free_bytes();
}

/* The memory of each of many live objects. */
static __always_inline unsigned long measure_live(struct bench_context *ctx,
						  enum allocator allocator, enum call call)
{
	alloc_all(ctx, allocator, call, 0);
	record_memory(ctx);
	free_all(ctx, allocator, call);
	return ctx->count;
}

DEFINE_JOB(memory_cache, "live", "cache", NEEDS_CACHE | MEASURES_MEMORY, measure_live, CALL_CACHE);
DEFINE_JOB(memory_alloc, "live", "alloc", NEEDS_PARTITION | MEASURES_MEMORY, measure_live,
	   CALL_ALLOC);

static void *alloc_from_context(void *heap, size_t size)
{
	struct bench_context *ctx = heap;

	if (ctx->cache.slub)
		return alloc_object(ctx, ctx->allocator, CALL_CACHE, 0);
	if (ctx->allocator == PALLOC)
		return touch_object(ctx, palloc_alloc(ctx->partition, size, GFP_KERNEL));
	return touch_object(ctx, kmalloc(size, GFP_KERNEL));
}

static void free_to_context(void *heap, void *obj)
{
	struct bench_context *ctx = heap;

	if (obj)
		free_object(ctx, ctx->allocator, ctx->cache.slub ? CALL_CACHE : CALL_ALLOC, obj);
}

static void shrink_context(void *heap)
{
	shrink_heap(heap);
	settle_memory();
}

/* The memory of one among many caches, each with ctx->count - 1 live objects. */
static unsigned long measure_small_caches(struct bench_context *ctx, enum allocator allocator)
{
	unsigned int nr_objects = ctx->count - 1;

	ctx->caches = kcalloc(NR_SMALL_CACHES, sizeof(*ctx->caches), GFP_KERNEL);
	ctx->failed |= !ctx->caches;
	while (ctx->nr_caches < NR_SMALL_CACHES && !ctx->failed) {
		ctx->cache = create_cache(ctx, ctx->size);
		for (unsigned int i = 0; i < nr_objects && !ctx->failed; i++)
			ctx->objs[ctx->nr_caches * nr_objects + i] = alloc_from_context(ctx, 0);
		ctx->caches[ctx->nr_caches++] = ctx->cache;
	}
	record_memory(ctx);
	for (unsigned int i = 0; i < ctx->nr_caches * nr_objects; i++) {
		ctx->cache = ctx->caches[i / nr_objects];
		free_to_context(ctx, ctx->objs[i]);
		ctx->objs[i] = NULL;
	}
	ctx->cache = (union cache){};
	return NR_SMALL_CACHES;
}

DEFINE_JOB(memory_heaps, "heap", "cache", MEASURES_MEMORY | FIXED, measure_small_caches);

/* The memory that ctx->count caches retain after one CPU has run bursts on each. */
static unsigned long measure_retained(struct bench_context *ctx, enum allocator allocator)
{
	unsigned int nr_bursts = 4 * ctx->nr_caches;

	for (unsigned int burst = 0; burst < nr_bursts; burst++) {
		ctx->cache = ctx->caches[burst % ctx->nr_caches];
		for (unsigned int i = 0; i < RETAINED_BURST; i++)
			ctx->objs[i] = alloc_from_context(ctx, 0);
		for (unsigned int i = 0; i < RETAINED_BURST; i++)
			free_to_context(ctx, ctx->objs[i]);
	}
	ctx->cache = (union cache){};
	record_memory(ctx);
	return nr_bursts * RETAINED_BURST;
}

DEFINE_JOB(memory_retained, "retained", "cache", NEEDS_HEAPS | MEASURES_MEMORY | REPORTS_TOTAL,
	   measure_retained);

static unsigned long measure_footprint(struct bench_context *ctx, enum allocator allocator,
				       enum footprint_workload workload)
{
	unsigned int cpu = raw_smp_processor_id();
	struct footprint fp = {
		.alloc = alloc_from_context,
		.free = free_to_context,
		.shrink = shrink_context,
		.heap = ctx,
		.objs = ctx->objs,
		.count = workload == DRIFT ? NR_RANDOM : ctx->count,
		.min_size = ctx->flags & MIXED ? 1 : ctx->size,
		.max_size = ctx->size,
		.initial_free_bytes = ctx->initial_free_bytes,
	};

	prandom_seed_state(&fp.random, ctx->seed);
	if (workload == REPLACE) {
		ctx->cost = footprint_replace(&fp);
	} else if (workload == DRIFT) {
		/* The case's count is the live KiB. */
		fp.min_size = ctx->size / DRIFT_RANGE;
		ctx->cost = footprint_drift(&fp, ctx->count * SZ_1K);
	} else {
		ctx->cost = footprint_survive(&fp, workload == SURVIVE_1 ? 1 : 10);
	}
	set_cpus_allowed_ptr(current, cpumask_of(cpu));
	return fp.nr_allocations;
}

#define FOOTPRINT_JOB(name, pattern, call_name, flags, workload)			\
	DEFINE_JOB(name, pattern, call_name, (flags) | MEASURES_MEMORY | REPORTS_TOTAL,	\
		   measure_footprint, workload)

FOOTPRINT_JOB(memory_small, "small", "alloc", NEEDS_PARTITION, REPLACE);
FOOTPRINT_JOB(memory_replace, "replace", "alloc", NEEDS_PARTITION, REPLACE);
FOOTPRINT_JOB(memory_drift, "drift", "alloc", NEEDS_PARTITION | FIXED_COUNT, DRIFT);
FOOTPRINT_JOB(survive_1_cache, "survive_1", "cache", NEEDS_CACHE, SURVIVE_1);
FOOTPRINT_JOB(survive_1_alloc, "survive_1", "alloc", NEEDS_PARTITION, SURVIVE_1);
FOOTPRINT_JOB(survive_10_cache, "survive_10", "cache", NEEDS_CACHE, SURVIVE_10);
FOOTPRINT_JOB(survive_10_alloc, "survive_10", "alloc", NEEDS_PARTITION, SURVIVE_10);
