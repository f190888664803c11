// SPDX-License-Identifier: GPL-2.0
/* The time that many heaps cost, and the time to create and destroy one. */
#include <linux/module.h>

#include "bench.h"

#define NR_LIFETIMES	4

/* Round robin from one call site, so that only the heaps' own memory grows with their number. */
static __always_inline unsigned long run_round_robin(struct bench_context *ctx,
						     enum allocator allocator)
{
	unsigned long total = round_ops(ctx);

	for (unsigned long done = 0; done < total; done += ctx->count) {
		for (unsigned int i = 0; i < ctx->count; i++)
			cycle_object(ctx, allocator, i);
	}
	return total;
}

DEFINE_JOB(robin_loop, "robin", "cache", NEEDS_HEAPS | FIXED, run_round_robin);

/* Round robin with a call site for each heap. Skipped unless palloc_bench_sites.ko is loaded. */
static unsigned long run_call_sites(struct bench_context *ctx, enum allocator allocator)
{
	typeof(palloc_bench_run_sites) *run_sites;
	unsigned long total = 0;

	stop_clock(ctx);
	run_sites = symbol_get(palloc_bench_run_sites);
	if (run_sites) {
		start_clock(ctx);
		total = run_sites(ctx);
		stop_clock(ctx);
		symbol_put(palloc_bench_run_sites);
	}
	start_clock(ctx);
	return total;
}

DEFINE_JOB(robin_sites, "robin_sites", "cache", NEEDS_HEAPS | FIXED, run_call_sites);

/* Create a cache, use ctx->count - 1 objects, and destroy it. The unit is one cache. */
static __always_inline unsigned long run_lifetimes(struct bench_context *ctx,
						   enum allocator allocator)
{
	for (unsigned int round = 0; round < NR_LIFETIMES && !ctx->failed; round++) {
		ctx->cache = create_cache(ctx, ctx->size);
		for (unsigned int i = 1; i < ctx->count && !ctx->failed; i++)
			ctx->objs[i] = alloc_object(ctx, allocator, CALL_CACHE, i);
		for (unsigned int i = 1; i < ctx->count && !ctx->failed; i++)
			free_object(ctx, allocator, CALL_CACHE, ctx->objs[i]);
		destroy_cache(ctx, ctx->cache);
		ctx->cache = (union cache){};
	}
	return NR_LIFETIMES;
}

DEFINE_JOB(lifetime_cache, "lifetime", "cache", FIXED, run_lifetimes);
