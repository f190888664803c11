// SPDX-License-Identifier: GPL-2.0
/* Patterns of allocations and frees on one CPU. */
#include "bench.h"

#define EVICTION_BYTES	SZ_128M
#define EVICTION_BLOCK	SZ_2M

/* One hot object. */
static __always_inline unsigned long run_one(struct bench_context *ctx, enum allocator allocator,
					     enum call call)
{
	for (unsigned long i = 0; i < ctx->ops; i++)
		free_object(ctx, allocator, call, alloc_object(ctx, allocator, call, i));
	return ctx->ops;
}

/* Allocate ctx->count objects, then free them all. */
static __always_inline unsigned long run_burst(struct bench_context *ctx, enum allocator allocator,
					       enum call call)
{
	unsigned long total = round_ops(ctx);

	for (unsigned long done = 0; done < total; done += ctx->count) {
		alloc_all(ctx, allocator, call, done);
		free_all(ctx, allocator, call);
	}
	return total;
}

/* A live set, in which each new object replaces the oldest or a random one. */
static __always_inline unsigned long run_churn(struct bench_context *ctx, enum allocator allocator,
					       enum call call, bool random)
{
	unsigned long total = max_t(unsigned long, ctx->ops, ctx->count), slot = 0, pick = 0;
	unsigned long picks = max_t(unsigned long, NR_RANDOM, ctx->count);

	stop_clock(ctx);
	alloc_all(ctx, allocator, call, 0);
	start_clock(ctx);
	for (unsigned long i = 0; i < total; i++) {
		if (random) {
			slot = ctx->picks[pick];
			pick = pick + 1 < picks ? pick + 1 : 0;
		} else {
			slot = slot + 1 < ctx->count ? slot + 1 : 0;
		}
		free_object(ctx, allocator, call, ctx->objs[slot]);
		ctx->objs[slot] = alloc_object(ctx, allocator, call, i);
	}
	stop_clock(ctx);
	free_all(ctx, allocator, call);
	start_clock(ctx);
	return total;
}

/* Fill an empty heap, free it all, and release the pages. */
static __always_inline unsigned long run_cold(struct bench_context *ctx, enum allocator allocator,
					      enum call call)
{
	alloc_all(ctx, allocator, call, 0);
	free_all(ctx, allocator, call);
	shrink_heap(ctx);
	return ctx->count;
}

/* Evict everything from the processor's caches, by writing to more memory than they hold. */
static void evict_cpu_caches(struct bench_context *ctx)
{
	u8 *blocks[EVICTION_BYTES / EVICTION_BLOCK];

	for (unsigned int i = 0; i < ARRAY_SIZE(blocks); i++) {
		blocks[i] = kvmalloc(EVICTION_BLOCK, GFP_KERNEL);
		ctx->failed |= !blocks[i];
		for (size_t byte = 0; blocks[i] && byte < EVICTION_BLOCK; byte += L1_CACHE_BYTES)
			WRITE_ONCE(blocks[i][byte], 1);
	}
	for (unsigned int i = 0; i < ARRAY_SIZE(blocks); i++)
		kvfree(blocks[i]);
}

/* Between the allocations and the frees, everything leaves the processor's caches. */
static __always_inline unsigned long run_chilled(struct bench_context *ctx,
						 enum allocator allocator, enum call call)
{
	alloc_all(ctx, allocator, call, 0);
	stop_clock(ctx);
	evict_cpu_caches(ctx);
	start_clock(ctx);
	free_all(ctx, allocator, call);
	return ctx->count;
}

#define PATTERN(name, pattern, call, call_name) \
	DEFINE_JOB(name, #pattern, call_name, NEEDS_FOR(call), run_##pattern, call)
#define CHURN(name, pattern, call, call_name, random) \
	DEFINE_JOB(name, #pattern, call_name, NEEDS_FOR(call), run_churn, call, random)

PATTERN(one_cache, one, CALL_CACHE, "cache");
PATTERN(one_alloc, one, CALL_ALLOC, "alloc");
PATTERN(one_constant, one, CALL_ALLOC_CONSTANT, "constant");
PATTERN(one_cache_atomic, one, CALL_CACHE_ATOMIC, "cache_atomic");
PATTERN(one_local, one, CALL_LOCAL, "local");
PATTERN(one_local_constant, one, CALL_LOCAL_CONSTANT, "local_constant");

PATTERN(burst_cache, burst, CALL_CACHE, "cache");
PATTERN(burst_alloc, burst, CALL_ALLOC, "alloc");
PATTERN(burst_constant, burst, CALL_ALLOC_CONSTANT, "constant");
PATTERN(burst_cache_atomic, burst, CALL_CACHE_ATOMIC, "cache_atomic");
PATTERN(burst_alloc_atomic, burst, CALL_ALLOC_ATOMIC, "alloc_atomic");
PATTERN(burst_cache_zero, burst, CALL_CACHE_ZERO, "cache_zalloc");
PATTERN(burst_alloc_zero, burst, CALL_ALLOC_ZERO, "zalloc");
PATTERN(burst_cache_account, burst, CALL_CACHE_ACCOUNT, "cache_account");
PATTERN(burst_alloc_account, burst, CALL_ALLOC_ACCOUNT, "alloc_account");
PATTERN(burst_remote, burst, CALL_CACHE_REMOTE, "cache_remote");
PATTERN(burst_local, burst, CALL_LOCAL, "local");

CHURN(queue_cache, queue, CALL_CACHE, "cache", false);
CHURN(queue_alloc, queue, CALL_ALLOC, "alloc", false);
CHURN(queue_constant, queue, CALL_ALLOC_CONSTANT, "constant", false);
CHURN(replace_cache, replace, CALL_CACHE, "cache", true);
CHURN(replace_alloc, replace, CALL_ALLOC, "alloc", true);
CHURN(replace_constant, replace, CALL_ALLOC_CONSTANT, "constant", true);

PATTERN(cold_cache, cold, CALL_CACHE, "cache");
PATTERN(cold_alloc, cold, CALL_ALLOC, "alloc");
PATTERN(chilled_cache, chilled, CALL_CACHE, "cache");
PATTERN(chilled_alloc, chilled, CALL_ALLOC, "alloc");
