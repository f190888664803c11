/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Workloads that measure a heap's memory as the fall in free pages. They depend on neither the
 * benchmark nor palloc, so a test can link footprint.c and assert limits on their results.
 *
 * The calling task visits all online CPUs in turn, so the sequence of calls depends only on the
 * parameters. Nothing else may allocate meanwhile.
 */
#ifndef _PALLOC_BENCH_FOOTPRINT_H
#define _PALLOC_BENCH_FOOTPRINT_H

#include <linux/prandom.h>

/**
 * struct footprint - the heap and parameters of a workload
 * @alloc: Returns an object of the size, or NULL.
 * @free: Frees an object; never called with NULL.
 * @shrink: Releases the heap's free memory, and returns when the pages are free.
 * @heap: The first argument of those three.
 * @objs: An array of @count pointers for the workload's use.
 * @count: The number of objects; for footprint_drift(), their maximum.
 * @min_size: The smallest size.
 * @max_size: The largest size. Sizes are uniform, except in footprint_drift().
 * @initial_free_bytes: footprint_get_free_bytes() before the heap was created.
 * @random: Seeded by the caller.
 * @nr_allocations: Incremented for each allocation.
 * @failed: Set if an allocation fails.
 * @cpu: Internal: the CPU of the current turn.
 */
struct footprint {
	void *(*alloc)(void *heap, size_t size);
	void (*free)(void *heap, void *obj);
	void (*shrink)(void *heap);
	void *heap;
	void **objs;
	unsigned int count, min_size, max_size;
	long initial_free_bytes;
	struct rnd_state random;
	unsigned long nr_allocations;
	bool failed;
	unsigned int cpu;
};

long footprint_get_free_bytes(void);

/* Each returns bytes, has freed all its objects, and leaves the task bound to one CPU. */
long footprint_replace(struct footprint *fp);
long footprint_drift(struct footprint *fp, size_t live_bytes);
long footprint_survive(struct footprint *fp, unsigned int percent);

#endif /* _PALLOC_BENCH_FOOTPRINT_H */
