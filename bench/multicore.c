// SPDX-License-Identifier: GPL-2.0
/* Several CPUs on one heap. The allocating CPU writes each object, and the freeing CPU reads it. */
#include "thread_group.h"

/* Objects pass through a ring in batches, so that the ring's own cost is small. */
#define RING_BATCH		64
#define EXCHANGED_OBJECTS	48
#define PARALLEL_BURST		512
/* Each thread's part of ctx->objs starts at a multiple of this, and so on its own cache line. */
#define SLOT_ALIGNMENT		64

/* One producer and one consumer. The counters are of objects, and do not wrap. */
struct ring {
	unsigned long produced ____cacheline_aligned;
	unsigned long consumed ____cacheline_aligned;
	void *objs[RING_SIZE] ____cacheline_aligned;
};

static __always_inline void consume_object(struct bench_context *ctx, enum allocator allocator,
					   enum call call, void *obj)
{
	if (unlikely(!obj))
		return;
	READ_ONCE(*(u8 *)obj);
	free_object(ctx, allocator, call, obj);
}

static void **get_thread_slots(struct bench_context *ctx, unsigned int thread, unsigned int count)
{
	return &ctx->objs[thread * ALIGN(count, SLOT_ALIGNMENT)];
}

/* The index at which @thread starts in the tables of random numbers. */
static unsigned long get_first_index(const struct thread_group *group, unsigned int thread)
{
	return thread * (NR_RANDOM / group->nr_threads);
}

/* Each thread allocates @burst_size objects and frees them, repeatedly. */
static __always_inline void run_bursts(struct thread_group *group, unsigned int thread,
				       enum allocator allocator, enum call call,
				       unsigned int burst_size)
{
	unsigned long first = get_first_index(group, thread), end = first + group->nr_iterations;
	struct bench_context *ctx = group->ctx;
	void **objs = get_thread_slots(ctx, thread, burst_size);

	start_group_clock(group, thread);
	for (unsigned long index = first; index < end; index += burst_size) {
		for (unsigned int i = 0; i < burst_size; i++)
			objs[i] = alloc_object(ctx, allocator, call, index + i);
		for (unsigned int i = 0; i < burst_size; i++)
			consume_object(ctx, allocator, call, objs[i]);
	}
	stop_group_clock(group, thread);
}

static __always_inline void run_private(struct thread_group *group, unsigned int thread,
					enum allocator allocator, enum call call)
{
	run_bursts(group, thread, allocator, call, group->ctx->count);
}

/* Private bursts, after the threads have freed alternate objects that thread 0 allocated. */
static __always_inline void run_exchanged(struct thread_group *group, unsigned int thread,
					  enum allocator allocator, enum call call)
{
	struct bench_context *ctx = group->ctx;
	/* With mixed sizes, enough that each size class has neighbouring objects. */
	unsigned int count = EXCHANGED_OBJECTS * (ctx->flags & MIXED ? 64 : 1);

	for (unsigned int i = 0; !thread && i < count; i++)
		ctx->objs[i] = alloc_object(ctx, allocator, call, i);
	wait_for_group(group);
	for (unsigned int i = thread; i < count; i += 2)
		consume_object(ctx, allocator, call, ctx->objs[i]);
	run_private(group, thread, allocator, call);
}

/* Add a batch to @ring, unless it is full or has had @total objects. */
static __always_inline bool produce_batch(struct bench_context *ctx, enum allocator allocator,
					  enum call call, struct ring *ring, unsigned long total)
{
	unsigned long produced = ring->produced;

	/* Pairs with smp_store_release() in consume_batch(); the slots have been read. */
	if (produced == total || produced - smp_load_acquire(&ring->consumed) == RING_SIZE)
		return false;
	for (unsigned long i = produced; i < produced + RING_BATCH; i++)
		ring->objs[i % RING_SIZE] = alloc_object(ctx, allocator, call, i);
	/* Pairs with smp_load_acquire() in consume_batch(); publishes the batch. */
	smp_store_release(&ring->produced, produced + RING_BATCH);
	return true;
}

/* Free a batch from @ring, unless it is empty. */
static __always_inline bool consume_batch(struct bench_context *ctx, enum allocator allocator,
					  enum call call, struct ring *ring)
{
	unsigned long consumed = ring->consumed;

	/* Pairs with smp_store_release() in produce_batch(). */
	if (smp_load_acquire(&ring->produced) == consumed)
		return false;
	for (unsigned long i = consumed; i < consumed + RING_BATCH; i++)
		consume_object(ctx, allocator, call, ring->objs[i % RING_SIZE]);
	/* Pairs with smp_load_acquire() in produce_batch(). */
	smp_store_release(&ring->consumed, consumed + RING_BATCH);
	return true;
}

/* Thread 0 allocates, and thread 1 frees. */
static __always_inline void run_pipeline(struct thread_group *group, unsigned int thread,
					 enum allocator allocator, enum call call)
{
	unsigned long total = group->nr_iterations;
	struct ring *ring = group->data;

	start_group_clock(group, thread);
	while ((thread ? ring->consumed : ring->produced) < total) {
		if (!(thread ? consume_batch(group->ctx, allocator, call, ring) :
			       produce_batch(group->ctx, allocator, call, ring, total)))
			relax_cpu();
	}
	stop_group_clock(group, thread);
}

/* Each thread allocates for the next one, and frees the objects of the previous one. */
static __always_inline void run_ring(struct thread_group *group, unsigned int thread,
				     enum allocator allocator, enum call call)
{
	struct ring *rings = group->data, *input = &rings[thread];
	struct ring *output = &rings[(thread + 1) % group->nr_threads];
	unsigned long total = group->nr_iterations;
	bool produced;

	start_group_clock(group, thread);
	while (output->produced < total || input->consumed < total) {
		produced = produce_batch(group->ctx, allocator, call, output, total);
		if (!consume_batch(group->ctx, allocator, call, input) && !produced)
			relax_cpu();
	}
	stop_group_clock(group, thread);
}

/* Each thread replaces random objects of its own set. Thread 0 allocated both sets, alternately. */
static __always_inline void run_larson(struct thread_group *group, unsigned int thread,
				       enum allocator allocator, enum call call)
{
	unsigned long first = get_first_index(group, thread), end = first + group->nr_iterations;
	struct bench_context *ctx = group->ctx;
	void **objs = get_thread_slots(ctx, thread, ctx->count), **slot;

	for (unsigned int i = 0; !thread && i < 2 * ctx->count; i++) {
		slot = get_thread_slots(ctx, i % 2, ctx->count) + i / 2;
		*slot = alloc_object(ctx, allocator, call, i);
	}
	start_group_clock(group, thread);
	for (unsigned long i = first; i < end; i++) {
		slot = &objs[ctx->picks[i % NR_RANDOM]];
		consume_object(ctx, allocator, call, *slot);
		*slot = alloc_object(ctx, allocator, call, i);
	}
	stop_group_clock(group, thread);
	wait_for_group(group);
	for (unsigned int i = 0; i < ctx->count; i++)
		consume_object(ctx, allocator, call, objs[i]);
}

/* Returns the number of objects, given that @nr_producers of the threads allocate. */
static unsigned long launch_group(struct thread_group *group, unsigned int nr_producers,
				  unsigned int granularity)
{
	bool has_run;

	group->nr_iterations = roundup(2 * group->ctx->ops, granularity);
	group->data = kvcalloc(group->nr_threads, sizeof(struct ring), GFP_KERNEL);
	group->ctx->failed |= !group->data;
	has_run = group->data && run_thread_group(group);
	kvfree(group->data);
	return has_run ? group->nr_iterations * nr_producers : 0;
}

static unsigned long launch_pair(struct thread_group *group)
{
	return launch_group(group, 2, group->ctx->count);
}

static unsigned long launch_pipeline(struct thread_group *group)
{
	return launch_group(group, 1, RING_SIZE);
}

/* The case's count is the number of CPUs. */
static unsigned long launch_on_cpus(struct thread_group *group)
{
	group->nr_threads = group->ctx->count;
	return launch_group(group, group->nr_threads, RING_SIZE);
}

#define PAIR_JOBS(pattern, flags, launch, body)							\
	DEFINE_THREAD_JOB(pattern##_cache, #pattern, "cache", (flags) | NEEDS_CACHE, launch,	\
			  body, CALL_CACHE);							\
	DEFINE_THREAD_JOB(pattern##_alloc, #pattern, "alloc", (flags) | NEEDS_PARTITION,	\
			  launch, body, CALL_ALLOC)

PAIR_JOBS(private, 0, launch_pair, run_private);
PAIR_JOBS(exchanged, 0, launch_pair, run_exchanged);
PAIR_JOBS(pipeline, FIXED_COUNT, launch_pipeline, run_pipeline);
PAIR_JOBS(bidirectional, FIXED_COUNT, launch_pair, run_ring);
PAIR_JOBS(larson, 0, launch_pair, run_larson);

DEFINE_THREAD_JOB(parallel_cache, "parallel", "cache", NEEDS_CACHE | FIXED_COUNT, launch_on_cpus,
		  run_bursts, CALL_CACHE, PARALLEL_BURST);
DEFINE_THREAD_JOB(parallel_alloc, "parallel", "alloc", NEEDS_PARTITION | FIXED_COUNT,
		  launch_on_cpus, run_bursts, CALL_ALLOC, PARALLEL_BURST);
DEFINE_THREAD_JOB(ring_cache, "ring", "cache", NEEDS_CACHE | FIXED_COUNT, launch_on_cpus, run_ring,
		  CALL_CACHE);
