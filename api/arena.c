// SPDX-License-Identifier: GPL-2.0
/*
 * Arenas. Buffers come from buckets that serve nothing else, so in a sealed partition their mixed
 * objects share no address with anybody's typed ones. What a reset has to free, beyond the current
 * buffer, is listed in a log outside the objects.
 */
#include <linux/seq_file.h>

#include "api/api.h"

/* A buffer has whole words of its slab's bitmap. */
#define BUFFER_MIN	(BITS_PER_LONG * PALLOC_MIN_ALIGN > SZ_4K ? SZ_8K : SZ_4K)
/* Also the most that an idle arena holds. */
#define BUFFER_MAX	SZ_256K
/* A refill gives up at most this share of the buffer at first. */
#define WASTE_SHARE	64
/* The waste limit grows by this much for each object that bypasses the buffer. */
#define WASTE_STEP	32
/* A reset moves the average by this share of the difference. */
#define AVERAGE_SHARE	4

struct palloc_arena_log {
	struct palloc_arena_log *older;
	unsigned long count;
	void *objs[30];
};

static struct palloc_arena_stats *get_stats(const struct palloc_arena *a)
{
	return &palloc_shared(a->partition)->arenas;
}

/* Make sure that the log can take one more object. */
static bool log_has_room(struct palloc_arena *a, gfp_t gfp)
{
	struct palloc_arena_log *log = a->log;

	if (log && log->count < ARRAY_SIZE(log->objs))
		return true;
	if (gfp & __GFP_ACCOUNT || a->partition->heap->flags & PALLOC_ACCOUNT)
		log = kmalloc(sizeof(*log), palloc_meta_gfp(gfp) | __GFP_ACCOUNT);
	else
		log = kmalloc(sizeof(*log), palloc_meta_gfp(gfp));
	if (!log)
		return false;
	log->older = a->log;
	log->count = 0;
	a->log = log;
	return true;
}

static void free_logged(struct palloc_arena *a, unsigned long caller)
{
	struct palloc_arena_log *log;

	while ((log = a->log)) {
		while (log->count)
			palloc_slot_free_trusted(log->objs[--log->count], caller);
		a->log = log->older;
		kfree(log);
	}
}

/* A quarter more than @use, so that ordinary swings need no refill. */
static size_t buffer_size_for(size_t use)
{
	return roundup_pow_of_two(clamp_t(size_t, use + use / 4, BUFFER_MIN, BUFFER_MAX));
}

/* A buffer is optional, so it uses neither the reserves nor direct reclaim. */
static void *buffer_new(struct palloc_arena *a, size_t size, gfp_t gfp, unsigned long caller)
{
	struct palloc_request req = PALLOC_REQUEST(size, palloc_nowait_gfp(gfp) & ~__GFP_ZERO);

	req.tag = PALLOC_IN_ARENA;
	req.caller = caller;
	return palloc_partition_alloc_slot(a->partition, PALLOC_ROLE_ARENA, size, &req);
}

/* Returns the old buffer. */
static void *buffer_swap(struct palloc_arena *a, void *buffer, size_t size)
{
	void *old = a->base;

	atomic_long_add(size - a->size, &get_stats(a)->buffer_bytes);
	if (size) {
		struct palloc_slot slot = palloc_slot_of(buffer);

		WRITE_ONCE(get_stats(a)->buffer_size, size);
		a->starts = palloc_arena_bitmap(&slot);
		bitmap_zero(a->starts, size / PALLOC_MIN_ALIGN);
	}
	a->base = buffer;
	a->size = size;
	a->room = size;
	a->waste_limit = size / WASTE_SHARE;
	return old;
}

/* The log has room. */
static bool refill_buffer(struct palloc_arena *a, size_t needed, gfp_t gfp, unsigned long caller)
{
	size_t used = a->used + a->size - a->room, size;
	void *buffer = NULL;

	for (size = buffer_size_for(max3(a->average, used, 2 * needed));
	     size >= max_t(size_t, needed, BUFFER_MIN); size /= 2) {
		buffer = buffer_new(a, size, gfp, caller);
		if (buffer)
			break;
	}
	if (!buffer)
		return false;
	atomic_long_inc(&get_stats(a)->refills);
	atomic_long_add(a->room, &get_stats(a)->waste_bytes);
	a->used = used;
	buffer = buffer_swap(a, buffer, size);
	if (buffer)
		a->log->objs[a->log->count++] = buffer;
	return true;
}

/* Where each object has to be seen, charged or placed by itself, none goes in a buffer. */
static bool may_buffer(const struct palloc_heap *heap, size_t size, gfp_t gfp)
{
	return size <= BUFFER_MAX / 4 && !(gfp & __PALLOC_GFP_SLOW) &&
	       !palloc_delegates_all(heap) && !atomic_read(&heap->fail_nth) &&
	       !(heap->flags & (PALLOC_DEBUG | PALLOC_QUARANTINE | PALLOC_HWCACHE_ALIGN));
}

void *__palloc_arena_alloc(struct palloc_arena *a, size_t size, gfp_t gfp)
{
	struct palloc_request req = PALLOC_REQUEST(size, gfp);
	struct palloc_heap *heap;
	void *obj;

	if (!size)
		return ZERO_SIZE_PTR;
	if (!a->partition) {
		pr_err_ratelimited("cannot allocate from an arena that has no partition\n");
		return NULL;
	}
	heap = a->partition->heap;
	if (!log_has_room(a, gfp))
		return palloc_count_failure(heap, NULL);

	if (may_buffer(heap, size, gfp)) {
		if (a->room <= a->waste_limit && refill_buffer(a, size, gfp, req.caller))
			return __palloc_arena_cut(a, size, gfp);
		a->waste_limit += WASTE_STEP;
		a->used += size;
	}
	req.tag = PALLOC_IN_ARENA;
	obj = palloc_partition_alloc_object(a->partition, size, &req);
	if (obj) {
		a->log->objs[a->log->count++] = obj;
		atomic_long_inc(&get_stats(a)->slow_allocations);
	}
	return obj;
}
EXPORT_SYMBOL_GPL(__palloc_arena_alloc);

/**
 * palloc_arena_init() - set up an empty arena
 * @a: The arena. The caller sees to it that no two calls on it overlap.
 * @p: Where its memory comes from.
 *
 * Context: Any. Allocates nothing.
 */
void palloc_arena_init(struct palloc_arena *a, struct palloc_partition *p)
{
	*a = (struct palloc_arena){ .partition = p, .zeroed = want_init_on_alloc(0) };
}
EXPORT_SYMBOL_GPL(palloc_arena_init);

static noinline void resize_buffer(struct palloc_arena *a, unsigned long caller)
{
	size_t size = buffer_size_for(a->average);
	void *buffer;

	if (size == a->size)
		return;
	buffer = buffer_new(a, size, PALLOC_GFP_FREEING, caller);
	if (buffer)
		palloc_slot_free_trusted(buffer_swap(a, buffer, size), caller);
}

/**
 * palloc_arena_reset() - free every object of an arena
 * @a: The arena, or NULL.
 *
 * It keeps a buffer of at most 256 KiB, sized for the average use between resets.
 *
 * Context: The owner, wherever kfree() is legal. Never sleeps.
 */
void palloc_arena_reset(struct palloc_arena *a)
{
	size_t used;

	if (!a)
		return;
	used = min_t(size_t, a->used + a->size - a->room, BUFFER_MAX);
	a->average = ((AVERAGE_SHARE - 1) * (a->average ?: used) + used) / AVERAGE_SHARE;
	a->used = 0;
	free_logged(a, _RET_IP_);
	if (!a->size)
		return;
	/* One long run costs far less than an object at a time. */
	if (a->zeroed || want_init_on_free())
		memset(a->base + a->room, 0, a->size - a->room);
	bitmap_zero(a->starts + BIT_WORD(a->room / PALLOC_MIN_ALIGN),
		    (a->size - round_down(a->room, BITS_PER_LONG * PALLOC_MIN_ALIGN)) /
		    PALLOC_MIN_ALIGN);
	a->room = a->size;
	a->waste_limit = a->size / WASTE_SHARE;

	/* The gap between the two keeps the size from flapping. */
	if (unlikely(a->average + a->average / 4 > a->size || a->average < a->size / 4))
		resize_buffer(a, _RET_IP_);
}
EXPORT_SYMBOL_GPL(palloc_arena_reset);

/**
 * palloc_arena_release() - free every object of an arena, and its buffer
 * @a: The arena, or NULL. It may be used again.
 *
 * Context: The owner, wherever kfree() is legal. Never sleeps.
 */
void palloc_arena_release(struct palloc_arena *a)
{
	if (!a)
		return;
	free_logged(a, _RET_IP_);
	if (a->size)
		palloc_slot_free_trusted(buffer_swap(a, NULL, 0), _RET_IP_);
	palloc_arena_init(a, a->partition);
}
EXPORT_SYMBOL_GPL(palloc_arena_release);

void palloc_arenas_show(struct seq_file *m, struct palloc_heap *heap)
{
	struct palloc_arena_stats *stats = &palloc_shared(heap->front)->arenas;

	seq_printf(m, "refills %ld\n", atomic_long_read(&stats->refills));
	seq_printf(m, "slow_allocations %ld\n", atomic_long_read(&stats->slow_allocations));
	seq_printf(m, "waste_bytes %ld\n", atomic_long_read(&stats->waste_bytes));
	seq_printf(m, "buffer_bytes %ld\n", atomic_long_read(&stats->buffer_bytes));
	seq_printf(m, "buffer_size %zu\n", READ_ONCE(stats->buffer_size));
}
