// SPDX-License-Identifier: GPL-2.0
/* Workloads in which allocation is one part of the work on a kernel data structure. */
#include <linux/hash.h>
#include <linux/llist.h>
#include <linux/prandom.h>
#include <linux/rbtree.h>
#include <linux/rhashtable.h>

#include "thread_group.h"

/* The mean number of packets after the first in a flow. */
#define FLOW_LENGTH	4
/* Requests are submitted in batches, as under a block layer plug. */
#define REQUEST_BATCH	16

struct flow_key {
	u32 source, destination, ports;
};

/* The start of an object of the case's size. */
struct flow {
	struct rhash_head node;
	struct flow_key key;
	atomic_long_t nr_packets;
	struct rcu_head rcu;
};

static const struct rhashtable_params flow_params = {
	.head_offset = offsetof(struct flow, node),
	.key_offset = offsetof(struct flow, key),
	.key_len = sizeof(struct flow_key),
};

/* Count a packet. The first creates its flow, and one with @is_last removes the flow. */
static __always_inline void track_packet(struct bench_context *ctx, enum allocator allocator,
					 struct rhashtable *table, u32 id, bool is_last)
{
	struct flow_key key = { id, ~id, hash_32(id, 32) };
	struct flow *flow;

	rcu_read_lock();
	flow = rhashtable_lookup(table, &key, flow_params);
	if (flow) {
		atomic_long_inc(&flow->nr_packets);
		if (is_last && !rhashtable_remove_fast(table, &flow->node, flow_params)) {
			if (allocator == PALLOC)
				palloc_free_rcu(flow, rcu);
			else
				kfree_rcu(flow, rcu);
		}
	}
	rcu_read_unlock();
	if (flow)
		return;

	flow = alloc_object(ctx, allocator, CALL_CACHE_ZERO, 0);
	if (!flow)
		return;
	flow->key = key;
	/* The other CPU may have inserted the same key. */
	if (rhashtable_lookup_insert_fast(table, &flow->node, flow_params))
		free_object(ctx, allocator, CALL_CACHE, flow);
}

/* Both threads receive packets of any of ctx->count flows. */
static __always_inline void track_flows(struct thread_group *group, unsigned int thread,
					enum allocator allocator)
{
	struct bench_context *ctx = group->ctx;
	struct rnd_state random;
	u32 value;

	prandom_seed_state(&random, 2 * ctx->seed + thread);
	start_group_clock(group, thread);
	for (unsigned long i = 0; i < group->nr_iterations; i++) {
		value = prandom_u32_state(&random);
		track_packet(ctx, allocator, group->data, reciprocal_scale(value, ctx->count),
			     value % FLOW_LENGTH == 0);
		if (i % 1024 == 0)
			cond_resched();
	}
	stop_group_clock(group, thread);
}

static void free_flow(void *flow, void *data)
{
	struct bench_context *ctx = data;

	free_object(ctx, ctx->allocator, CALL_CACHE, flow);
}

/* The unit is a packet. A run spans several grace periods, so most RCU callbacks are timed. */
static unsigned long launch_flows(struct thread_group *group)
{
	struct rhashtable_params params = flow_params;
	struct rhashtable table;
	bool has_run;

	params.min_size = SZ_32K;
	if (rhashtable_init(&table, &params)) {
		group->ctx->failed = true;
		return 0;
	}
	group->data = &table;
	group->nr_iterations = 16 * group->ctx->ops;
	has_run = run_thread_group(group);
	rhashtable_free_and_destroy(&table, free_flow, group->ctx);
	/* The remaining callbacks must not run in another allocator's time. */
	rcu_barrier();
	return has_run ? 2 * group->nr_iterations : 0;
}

DEFINE_THREAD_JOB(flow_table, "flows", "cache", NEEDS_CACHE, launch_flows, track_flows);

/* The start of an object of the case's size, which is also the largest payload. */
struct io_request {
	struct llist_node node;
	u8 *payload;
	unsigned int length;
};

struct io_queue {
	struct llist_head submitted ____cacheline_aligned;
	unsigned long nr_completed ____cacheline_aligned;
	bool is_closed;
};

static __always_inline bool submit_batch(struct bench_context *ctx, enum allocator allocator,
					 struct io_queue *queue, unsigned long first_index)
{
	struct llist_node *first = NULL, *last = NULL;
	struct io_request *request;

	for (unsigned long i = first_index; i < first_index + REQUEST_BATCH; i++) {
		request = alloc_object(ctx, allocator, CALL_CACHE, i);
		if (!request)
			break;
		request->payload = alloc_object(ctx, allocator, CALL_ALLOC, i);
		request->length = request->payload ? ctx->sizes[i % NR_RANDOM] : 0;
		if (request->payload)
			memcpy(request->payload, ctx->dummy, request->length);
		request->node.next = first;
		first = &request->node;
		last = last ?: first;
	}
	if (first)
		llist_add_batch(first, last, &queue->submitted);
	return !ctx->failed;
}

/* Read each cache line of each submitted payload, and free it. Returns the number of requests. */
static __always_inline unsigned long complete_requests(struct bench_context *ctx,
						       enum allocator allocator,
						       struct io_queue *queue)
{
	struct llist_node *list = llist_reverse_order(llist_del_all(&queue->submitted));
	struct io_request *request, *next;
	unsigned long count = 0;

	llist_for_each_entry_safe(request, next, list, node) {
		for (unsigned int offset = 0; offset < request->length; offset += L1_CACHE_BYTES)
			READ_ONCE(request->payload[offset]);
		free_object(ctx, allocator, CALL_ALLOC, request->payload);
		free_object(ctx, allocator, CALL_CACHE, request);
		count++;
	}
	return count;
}

/* Thread 0 submits, with about ctx->count requests in flight at most. Thread 1 completes. */
static __always_inline void serve_requests(struct thread_group *group, unsigned int thread,
					   enum allocator allocator)
{
	struct bench_context *ctx = group->ctx;
	struct io_queue *queue = group->data;
	unsigned long count = 0;

	start_group_clock(group, thread);
	if (!thread) {
		for (; count < group->nr_iterations; count += REQUEST_BATCH) {
			while (count - READ_ONCE(queue->nr_completed) >= ctx->count)
				relax_cpu();
			if (!submit_batch(ctx, allocator, queue, count))
				break;
		}
		/* Pairs with smp_load_acquire() below; publishes the last batch. */
		smp_store_release(&queue->is_closed, true);
	}
	/* Pairs with smp_store_release() above. */
	while (thread && !(smp_load_acquire(&queue->is_closed) && llist_empty(&queue->submitted))) {
		if (llist_empty(&queue->submitted)) {
			relax_cpu();
			continue;
		}
		count += complete_requests(ctx, allocator, queue);
		WRITE_ONCE(queue->nr_completed, count);
	}
	stop_group_clock(group, thread);
}

/* The unit is a request. */
static unsigned long launch_requests(struct thread_group *group)
{
	struct io_queue queue = {};

	group->data = &queue;
	group->nr_iterations = roundup(group->ctx->ops, REQUEST_BATCH);
	return run_thread_group(group) ? group->nr_iterations : 0;
}

DEFINE_THREAD_JOB(request_queue, "requests", "cache_alloc", NEEDS_CACHE | NEEDS_PARTITION,
		  launch_requests, serve_requests);

/* The start of an object of the case's size. */
struct word {
	struct rb_node node;
	unsigned long count;
	char *text;
};

/* Write word number @index of the text: 3 to 13 letters, of which a few words are frequent. */
static void generate_word(const struct bench_context *ctx, unsigned long index, char *text)
{
	u64 rank = ctx->picks[index % NR_RANDOM];
	u64 letters = hash_64(rank * rank / ctx->count * rank / ctx->count + 1, 32);
	unsigned int length = 3 + letters % 11;

	letters *= GOLDEN_RATIO_64;
	for (unsigned int i = 0; i < length; i++, letters <<= 4)
		text[i] = 'a' + (letters >> 60);
	text[length] = '\0';
}

static __always_inline void count_word(struct bench_context *ctx, enum allocator allocator,
				       struct rb_root *tree, const char *text)
{
	struct rb_node **link = &tree->rb_node, *parent = NULL;
	struct word *word;
	int order;

	while (*link) {
		parent = *link;
		word = rb_entry(parent, struct word, node);
		order = strcmp(text, word->text);
		if (!order) {
			word->count++;
			return;
		}
		link = order < 0 ? &parent->rb_left : &parent->rb_right;
	}
	word = alloc_object(ctx, allocator, CALL_CACHE_ZERO, 0);
	if (!word)
		return;
	word->count = 1;
	word->text = allocator == PALLOC ? palloc_strdup(ctx->partition, text, GFP_KERNEL) :
					   kstrdup(text, GFP_KERNEL);
	if (!word->text) {
		ctx->failed = true;
		free_object(ctx, allocator, CALL_CACHE, word);
		return;
	}
	rb_link_node(&word->node, parent, link);
	rb_insert_color(&word->node, tree);
}

/* Build and free the tree of each document of ctx->count words. The unit is a word. */
static __always_inline unsigned long count_words(struct bench_context *ctx,
						 enum allocator allocator)
{
	unsigned long total = round_ops(ctx);
	struct word *word, *next;
	char text[16];

	for (unsigned long done = 0; done < total; done += ctx->count) {
		struct rb_root tree = RB_ROOT;

		for (unsigned long i = done; i < done + ctx->count; i++) {
			generate_word(ctx, i, text);
			count_word(ctx, allocator, &tree, text);
		}
		rbtree_postorder_for_each_entry_safe(word, next, &tree, node) {
			free_object(ctx, allocator, CALL_ALLOC, word->text);
			free_object(ctx, allocator, CALL_CACHE, word);
		}
	}
	return total;
}

DEFINE_JOB(word_count, "words", "cache_strdup",
	   NEEDS_CACHE | NEEDS_PARTITION | NO_EMPTY_LOOP | FIXED_SIZE, count_words);
