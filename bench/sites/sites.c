// SPDX-License-Identifier: GPL-2.0
/*
 * Round robin over heaps that each have call sites of their own, so that the size of the inline
 * code is paid for in the instruction cache. It compiles slowly, so it is a module of its own.
 */
#include <linux/module.h>

#include "../bench.h"

/* Numbers from 1000 to 1999, since a leading zero would make them octal. */
#define TEN(each, n) \
	each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) \
	each(n##5) each(n##6) each(n##7) each(n##8) each(n##9)
#define HUNDRED(each, n) \
	TEN(each, n##0) TEN(each, n##1) TEN(each, n##2) TEN(each, n##3) TEN(each, n##4) \
	TEN(each, n##5) TEN(each, n##6) TEN(each, n##7) TEN(each, n##8) TEN(each, n##9)
#define THOUSAND(each) \
	HUNDRED(each, 10) HUNDRED(each, 11) HUNDRED(each, 12) HUNDRED(each, 13) HUNDRED(each, 14) \
	HUNDRED(each, 15) HUNDRED(each, 16) HUNDRED(each, 17) HUNDRED(each, 18) HUNDRED(each, 19)

#define DEFINE_SITES(n)							\
	static noinline void palloc_##n(struct bench_context *ctx)	\
	{								\
		cycle_object(ctx, PALLOC, (n) - 1000);			\
	}								\
	static noinline void slub_##n(struct bench_context *ctx)	\
	{								\
		cycle_object(ctx, SLUB, (n) - 1000);			\
	}

THOUSAND(DEFINE_SITES)

static noinline void empty_site(struct bench_context *ctx)
{
	cycle_object(ctx, EMPTY, 0);
}

#define CALL_SITE(n) BY_ALLOCATOR(allocator, palloc_##n, slub_##n, empty_site)(ctx);

/* The count is 10, 100 or 1000. */
static __always_inline unsigned long run_sites(struct bench_context *ctx, enum allocator allocator)
{
	unsigned long total = round_ops(ctx);

	for (unsigned long done = 0; done < total; done += ctx->count) {
		if (ctx->count == 10) {
			TEN(CALL_SITE, 100)
		} else if (ctx->count == 100) {
			HUNDRED(CALL_SITE, 10)
		} else {
			THOUSAND(CALL_SITE)
		}
	}
	return total;
}

DEFINE_JOB(sites_job, "robin_sites", "cache", 0, run_sites);

unsigned long palloc_bench_run_sites(struct bench_context *ctx)
{
	return sites_job.run[ctx->allocator](ctx);
}
EXPORT_SYMBOL_GPL(palloc_bench_run_sites);

MODULE_DESCRIPTION("1,000 call sites for palloc_bench");
MODULE_LICENSE("GPL");
