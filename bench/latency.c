// SPDX-License-Identifier: GPL-2.0
/* The longest single call while an empty heap grows to ctx->count objects and empties again. */
#include <linux/delay.h>
#include <linux/jiffies.h>

#include "bench.h"

/*
 * The timer interrupt costs more than most calls. So calls start only in the first quarter of a
 * tick period: after *@deadline this sleeps until the next tick. Returns the current time.
 */
static u64 start_call(u64 *deadline)
{
	u64 now = ktime_get_ns();

	if (likely(now < *deadline))
		return now;
	schedule_timeout_uninterruptible(1);
	*deadline = ktime_get_ns() + TICK_NSEC / 4;
	return ktime_get_ns();
}

static __always_inline unsigned long find_longest(struct bench_context *ctx,
						  enum allocator allocator, enum call call,
						  bool times_free)
{
	int nice = task_nice(current);
	u64 deadline = 0, start;

	shrink_heap(ctx);
	/* No call may include an interrupt that prints the previous row, or another task. */
	msleep(100);
	sched_set_fifo(current);
	if (times_free)
		alloc_all(ctx, allocator, call, 0);
	for (unsigned int i = 0; i < ctx->count; i++) {
		start = start_call(&deadline);
		if (times_free)
			free_object(ctx, allocator, call, ctx->objs[ctx->order[i]]);
		else
			ctx->objs[i] = alloc_object(ctx, allocator, call, i);
		ctx->cost = max_t(s64, ctx->cost, ktime_get_ns() - start);
	}
	sched_set_normal(current, nice);
	if (!times_free)
		free_all(ctx, allocator, call);
	return ctx->count;
}

#define LATENCY_JOB(name, pattern, call_name, call, times_free)				\
	DEFINE_JOB(name, pattern, call_name, NEEDS_FOR(call) | REPORTS_TOTAL, find_longest,	\
		   call, times_free)

LATENCY_JOB(longest_alloc_cache, "alloc", "cache", CALL_CACHE, false);
LATENCY_JOB(longest_alloc_alloc, "alloc", "alloc", CALL_ALLOC, false);
LATENCY_JOB(longest_free_cache, "free", "cache", CALL_CACHE, true);
LATENCY_JOB(longest_free_alloc, "free", "alloc", CALL_ALLOC, true);
