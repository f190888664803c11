// SPDX-License-Identifier: GPL-2.0
/*
 * Replays of the kernel's own allocations, as record.sh prints them. A trace is lines of:
 *
 *	c SIZE		the next cache, counting from 1
 *	a SLOT CACHE SIZE	allocate; cache 0 is kmalloc()
 *	f SLOT		free
 */
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "bench.h"

#define MAX_STEPS	SZ_1M
#define MAX_SLOTS	MAX_TRACE_SLOTS
#define MAX_SIZE	SZ_8K
#define LIVE_OBJECTS	200000

struct step {
	u32 slot;
	u16 cache;
	u16 size;	/* 0 to free */
};

struct trace {
	unsigned int nr_steps, nr_slots, nr_caches;
	u32 cache_sizes[MAX_HEAPS];
	s16 slot_cache[MAX_SLOTS];		/* the cache of the object in each slot, plus 1 */
	struct step steps[MAX_STEPS + MAX_SLOTS];
};

/* Each is set once. */
static struct trace *traces[NR_TRACES];

static int parse_line(struct trace *t, const char *line)
{
	unsigned int slot, cache, size;

	if (t->nr_steps >= MAX_STEPS)
		return -EFBIG;
	if (sscanf(line, "c %u", &size) == 1 && size - 1 < MAX_SIZE && t->nr_caches < MAX_HEAPS) {
		t->cache_sizes[t->nr_caches++] = size;
	} else if (sscanf(line, "a %u %u %u", &slot, &cache, &size) == 3 && slot < MAX_SLOTS &&
		   !t->slot_cache[slot] && cache <= t->nr_caches && size - 1 < MAX_SIZE) {
		t->steps[t->nr_steps++] = (struct step){ slot, cache, size };
		t->slot_cache[slot] = cache + 1;
		t->nr_slots = max(t->nr_slots, slot + 1);
	} else if (sscanf(line, "f %u", &slot) == 1 && slot < MAX_SLOTS && t->slot_cache[slot]) {
		t->steps[t->nr_steps++] = (struct step){ slot, t->slot_cache[slot] - 1, 0 };
		t->slot_cache[slot] = 0;
	} else {
		return -EINVAL;
	}
	return 0;
}

/* Takes whole lines, and leaves the rest to the next call. */
static ssize_t replay_write(struct file *file, const char __user *from, size_t count, loff_t *pos)
{
	char *text = memdup_user_nul(from, min_t(size_t, count, SZ_64K)), *line = text, *end;
	ssize_t result = -EINVAL;

	if (IS_ERR(text))
		return PTR_ERR(text);
	for (; (end = strchr(line, '\n')); line = end + 1) {
		*end = '\0';
		result = parse_line(file->private_data, line) ?: end + 1 - text;
		if (result < 0)
			break;
	}
	kfree(text);
	return result;
}

static int replay_open(struct inode *inode, struct file *file)
{
	struct trace *t = vzalloc(sizeof(*t));

	file->private_data = t;
	return t ? 0 : -ENOMEM;
}

/* What is still live at the end is freed then, so that a trace can be repeated. */
static int replay_release(struct inode *inode, struct file *file)
{
	struct trace *t = file->private_data;

	for (unsigned int slot = 0; slot < t->nr_slots; slot++) {
		if (t->slot_cache[slot])
			t->steps[t->nr_steps++] = (struct step){ slot, t->slot_cache[slot] - 1, 0 };
	}
	if (cmpxchg(&traces[(long)inode->i_private], NULL, t))
		vfree(t);
	return 0;
}

const struct file_operations replay_fops = {
	.owner = THIS_MODULE,
	.open = replay_open,
	.write = replay_write,
	.release = replay_release,
};

/* Returns the number of caches that a trace needs, or -ENODATA if it was never loaded. */
int get_trace_caches(unsigned int trace, const u32 **sizes)
{
	struct trace *t = READ_ONCE(traces[trace]);

	if (!t)
		return -ENODATA;
	*sizes = t->cache_sizes;
	return t->nr_caches;
}

void free_traces(void)
{
	for (unsigned int i = 0; i < NR_TRACES; i++)
		vfree(traces[i]);
}

static __always_inline void *alloc_step(struct bench_context *ctx, enum allocator allocator,
					struct step step)
{
	union cache *cache = &ctx->caches[step.cache - 1];
	void *obj;

	if (allocator == EMPTY)
		return touch_object(ctx, READ_ONCE(ctx->dummy));
	if (step.cache)
		obj = allocator == PALLOC ? palloc_cache_alloc(cache->palloc, GFP_KERNEL) :
					    kmem_cache_alloc(cache->slub, GFP_KERNEL);
	else
		obj = allocator == PALLOC ? palloc_alloc(ctx->partition, step.size, GFP_KERNEL) :
					    kmalloc(step.size, GFP_KERNEL);
	return touch_object(ctx, obj);
}

static __always_inline void free_step(struct bench_context *ctx, enum allocator allocator,
				      u16 cache, void *obj)
{
	if (allocator == EMPTY || !cache)
		free_object(ctx, allocator, CALL_ALLOC, obj);
	else if (allocator == PALLOC)
		palloc_cache_free(ctx->caches[cache - 1].palloc, obj);
	else
		kmem_cache_free(ctx->caches[cache - 1].slub, obj);
}

static __always_inline unsigned long run_replay(struct bench_context *ctx, enum allocator allocator)
{
	const struct trace *t = traces[ctx->count - 1];

	for (const struct step *step = t->steps; step < t->steps + t->nr_steps; step++) {
		if (step->size)
			ctx->objs[step->slot] = alloc_step(ctx, allocator, *step);
		else
			free_step(ctx, allocator, step->cache, ctx->objs[step->slot]);
	}
	return t->nr_steps / 2;
}

/* The count says which trace, from 1. */
DEFINE_JOB(replay_trace, "replay", "recorded", NEEDS_REPLAY | NEEDS_PARTITION | FIXED, run_replay);

/* The memory that many live objects take, with the sizes that the trace passed to kmalloc(). */
static __always_inline unsigned long measure_live(struct bench_context *ctx,
						  enum allocator allocator)
{
	const struct trace *t = traces[ctx->count - 1];
	unsigned int nr_live = 0, previous;

	do {
		previous = nr_live;
		for (unsigned int i = 0; i < t->nr_steps && nr_live < LIVE_OBJECTS; i++) {
			if (t->steps[i].size && !t->steps[i].cache)
				ctx->objs[nr_live++] = alloc_step(ctx, allocator, t->steps[i]);
		}
	} while (nr_live > previous);
	record_memory(ctx);
	for (unsigned int i = 0; i < nr_live; i++)
		free_object(ctx, allocator, CALL_ALLOC, ctx->objs[i]);
	return nr_live;
}

DEFINE_JOB(memory_replay, "live", "recorded",
	   NEEDS_REPLAY | NEEDS_PARTITION | MEASURES_MEMORY | FIXED, measure_live);
