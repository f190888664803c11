/* SPDX-License-Identifier: GPL-2.0 */
/* Runs a function on several CPUs at once, and times the part that it marks. */
#ifndef _PALLOC_BENCH_THREAD_GROUP_H
#define _PALLOC_BENCH_THREAD_GROUP_H

#include "bench.h"

struct thread_group {
	struct bench_context *ctx;
	void (*run)(struct thread_group *group, unsigned int thread);
	void *data;			/* the job's shared state */
	unsigned long nr_iterations;	/* of each thread */
	unsigned int nr_threads;
	atomic_t nr_arrivals ____cacheline_aligned;	/* at all barriers so far */
};

bool run_thread_group(struct thread_group *group);
void wait_for_group(struct thread_group *group);
void start_group_clock(struct thread_group *group, unsigned int thread);
void stop_group_clock(struct thread_group *group, unsigned int thread);

static inline void relax_cpu(void)
{
	cpu_relax();
	cond_resched();
}

/*
 * A job whose threads run the inline function @body(group, thread, allocator, ...).
 * @launch(group) completes the group, runs it, and returns the number of objects.
 */
#define DEFINE_THREAD_JOB(name, pattern, call_name, flags, launch, body, ...)			\
	static void name##_thread_palloc(struct thread_group *group, unsigned int thread)	\
	{											\
		body(group, thread, PALLOC, ##__VA_ARGS__);					\
	}											\
	static void name##_thread_slub(struct thread_group *group, unsigned int thread)		\
	{											\
		body(group, thread, SLUB, ##__VA_ARGS__);					\
	}											\
	static unsigned long name##_launch(struct bench_context *ctx, enum allocator allocator)	\
	{											\
		struct thread_group group = { .ctx = ctx, .nr_threads = 2 };			\
												\
		group.run = allocator == PALLOC ? name##_thread_palloc : name##_thread_slub;	\
		return launch(&group);								\
	}											\
	DEFINE_JOB(name, pattern, call_name, (flags) | MULTICORE | NO_EMPTY_LOOP, name##_launch)

#endif /* _PALLOC_BENCH_THREAD_GROUP_H */
