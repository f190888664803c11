// SPDX-License-Identifier: GPL-2.0
/* The workloads of footprint.h. */
#include <linux/mm.h>
#include <linux/sched.h>
#include <linux/vmstat.h>

#include "footprint.h"

/* A phase of a workload moves to the next CPU this many times. */
#define TURNS_PER_PHASE		64
#define TURNS_PER_SIZE		12
#define MIN_REPLACEMENTS	65536

static long count_free_pages(void)
{
	long nr_pages = 0;
	int node, cpu;

	for_each_online_node(node) {
		struct zone *zones = NODE_DATA(node)->node_zones;

		for (struct zone *zone = zones; zone < zones + MAX_NR_ZONES; zone++) {
			if (!populated_zone(zone))
				continue;
			nr_pages += zone_page_state_snapshot(zone, NR_FREE_PAGES);
			for_each_online_cpu(cpu)
				nr_pages += per_cpu_ptr(zone->per_cpu_pageset, cpu)->count;
		}
	}
	return nr_pages;
}

/* Free memory, including the page allocator's per-CPU lists. */
long footprint_get_free_bytes(void)
{
	long nr_pages = count_free_pages(), previous, nr_retries = 16;

	/* The sum is wrong while another CPU moves pages between two of its terms. */
	do {
		previous = nr_pages;
		cpu_relax();
		nr_pages = count_free_pages();
	} while (nr_pages != previous && nr_retries--);
	return nr_pages * PAGE_SIZE;
}

static long get_used_bytes(const struct footprint *fp)
{
	return fp->initial_free_bytes - footprint_get_free_bytes();
}

/* If step @index of @total starts one of @nr_turns, move to the next CPU and return true. */
static bool rotate_cpu(struct footprint *fp, unsigned int index, unsigned int total,
		       unsigned int nr_turns)
{
	if (index % DIV_ROUND_UP(total, nr_turns))
		return false;
	fp->cpu = cpumask_next(fp->cpu, cpu_online_mask);
	if (fp->cpu >= nr_cpu_ids)
		fp->cpu = cpumask_first(cpu_online_mask);
	set_cpus_allowed_ptr(current, cpumask_of(fp->cpu));
	cond_resched();
	return true;
}

static u32 get_random_below(struct footprint *fp, u32 limit)
{
	return reciprocal_scale(prandom_u32_state(&fp->random), limit);
}

static size_t get_random_size(struct footprint *fp)
{
	return fp->min_size + get_random_below(fp, fp->max_size - fp->min_size + 1);
}

static void alloc_slot(struct footprint *fp, unsigned int index, size_t size)
{
	fp->objs[index] = fp->alloc(fp->heap, size);
	fp->failed |= !fp->objs[index];
	fp->nr_allocations++;
}

static void free_slot(struct footprint *fp, unsigned int index)
{
	if (fp->objs[index])
		fp->free(fp->heap, fp->objs[index]);
	fp->objs[index] = NULL;
}

static void alloc_slots(struct footprint *fp)
{
	for (unsigned int i = 0; i < fp->count; i++) {
		rotate_cpu(fp, i, fp->count, TURNS_PER_PHASE);
		alloc_slot(fp, i, get_random_size(fp));
	}
}

/* Returns the memory in use before the first @count slots were freed. */
static long measure_and_free(struct footprint *fp, unsigned int count)
{
	long used_bytes = get_used_bytes(fp);

	for (unsigned int i = 0; i < count; i++)
		free_slot(fp, i);
	return used_bytes;
}

/* The memory of fp->count live objects after random replacement, without a shrink. */
long footprint_replace(struct footprint *fp)
{
	unsigned int total = max_t(unsigned int, 4 * fp->count, MIN_REPLACEMENTS), index;

	alloc_slots(fp);
	for (unsigned int i = 0; i < total; i++) {
		rotate_cpu(fp, i, total, TURNS_PER_PHASE);
		index = get_random_below(fp, fp->count);
		free_slot(fp, index);
		alloc_slot(fp, index, get_random_size(fp));
	}
	return measure_and_free(fp, fp->count);
}

/*
 * The peak memory while @live_bytes stay live and the size grows from fp->min_size to
 * fp->max_size. Each step adds a sixteenth to the size, and replaces all objects, oldest first.
 */
long footprint_drift(struct footprint *fp, size_t live_bytes)
{
	unsigned int old_count = 0, new_count, nr_freed;
	long peak = 0;

	for (size_t size = fp->min_size; size <= fp->max_size; size += DIV_ROUND_UP(size, 16)) {
		new_count = min_t(size_t, live_bytes / size, fp->count);
		nr_freed = 0;
		for (unsigned int i = 0; i < new_count; i++) {
			if (rotate_cpu(fp, i, new_count, TURNS_PER_SIZE))
				peak = max(peak, get_used_bytes(fp));
			/* The count never grows after the first step, so this frees slot i. */
			while ((u64)nr_freed * new_count < (u64)(i + 1) * old_count)
				free_slot(fp, nr_freed++);
			alloc_slot(fp, i, size);
		}
		old_count = new_count ?: old_count;
	}
	return max(peak, measure_and_free(fp, old_count));
}

/* The memory that a random @percent of fp->count objects hold after a shrink. */
long footprint_survive(struct footprint *fp, unsigned int percent)
{
	unsigned int nr_to_keep = fp->count * percent / 100;

	alloc_slots(fp);
	for (unsigned int i = 0; i < fp->count; i++) {
		rotate_cpu(fp, i, fp->count, TURNS_PER_PHASE);
		if (get_random_below(fp, fp->count - i) < nr_to_keep)
			nr_to_keep--;
		else
			free_slot(fp, i);
	}
	fp->shrink(fp->heap);
	return measure_and_free(fp, fp->count);
}
