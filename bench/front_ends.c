// SPDX-License-Identifier: GPL-2.0
/* Pools, arenas and direct buffers, beside what a kernel programmer would otherwise use. */
#include <linux/skbuff.h>
#include <linux/vmalloc.h>

#include "bench.h"

/* Without a pool, each use has to set up the whole context. */
static __always_inline unsigned long run_pool(struct bench_context *ctx, enum allocator allocator)
{
	void *obj;

	for (unsigned long i = 0; i < ctx->ops; i++) {
		if (allocator == PALLOC) {
			obj = palloc_pool_get(ctx->pool, GFP_KERNEL);
			palloc_pool_put(ctx->pool, touch_object(ctx, obj));
			continue;
		}
		obj = alloc_object(ctx, allocator, CALL_CACHE, i);
		if (obj && allocator == SLUB)
			memset(obj, 1, ctx->size);
		free_object(ctx, allocator, CALL_CACHE, obj);
	}
	return ctx->ops;
}

DEFINE_JOB(pool_context, "one", "pool", NEEDS_CACHE | NEEDS_POOL | FIXED, run_pool);

static __always_inline unsigned long run_arena(struct bench_context *ctx, enum allocator allocator,
					       bool frags)
{
	unsigned long total = round_ops(ctx);
	struct page_frag_cache frag = {};
	struct palloc_arena arena;
	size_t size;
	void *obj;

	palloc_arena_init(&arena, ctx->partition);
	for (unsigned long done = 0; done < total; done += ctx->count) {
		for (unsigned int i = 0; i < ctx->count; i++) {
			size = ctx->sizes[(done + i) % NR_RANDOM];
			if (allocator == PALLOC)
				obj = palloc_arena_alloc(&arena, size, GFP_KERNEL);
			else if (allocator == SLUB && frags)
				obj = page_frag_alloc_align(&frag, size, GFP_KERNEL, 8);
			else
				obj = allocator == SLUB ? kmalloc(size, GFP_KERNEL) : ctx->dummy;
			ctx->objs[i] = touch_object(ctx, obj);
		}
		if (allocator == PALLOC)
			palloc_arena_reset(&arena);
		for (unsigned int i = 0; allocator == SLUB && i < ctx->count; i++) {
			if (!frags)
				kfree(ctx->objs[i]);
			else if (ctx->objs[i])
				page_frag_free(ctx->objs[i]);
		}
	}
	palloc_arena_release(&arena);
#ifdef HAVE_PAGE_FRAG_CACHE
	page_frag_cache_drain(&frag);
#else
	if (frag.va)
		__page_frag_cache_drain(virt_to_head_page(frag.va), frag.pagecnt_bias);
#endif
	return total;
}

DEFINE_JOB(arena_kmalloc, "vs_kmalloc", "arena", NEEDS_PARTITION, run_arena, false);
DEFINE_JOB(arena_page_frag, "vs_page_frag", "arena", NEEDS_PARTITION, run_arena, true);

/* Each allocator's way of zeroing is timed separately, and subtracted. */
static __always_inline unsigned long run_buffers(struct bench_context *ctx,
						 enum allocator allocator)
{
	struct palloc_buffer *buffer;

	for (unsigned int i = 0; i < ctx->count; i++) {
		if (allocator == PALLOC) {
			buffer = palloc_buffer_alloc(ctx->partition, ctx->size, GFP_KERNEL);
			touch_object(ctx, buffer ? palloc_buffer_addr(buffer) : NULL);
			palloc_buffer_put(buffer);
		} else if (allocator == SLUB) {
			vfree(touch_object(ctx, vmalloc_user(ctx->size)));
		}
	}

	ctx->cost += 2 * ktime_get_ns();
	for (unsigned int i = 0; i < ctx->count; i++) {
		if (allocator == PALLOC)
			memset(ctx->dummy, 0, PAGE_ALIGN(ctx->size));
		for (size_t done = 0; allocator == SLUB && done < ctx->size; done += PAGE_SIZE)
			clear_page(ctx->dummy + done);
		barrier();
	}
	ctx->cost -= 2 * ktime_get_ns();
	return ctx->count;
}

DEFINE_JOB(buffer_vmalloc, "vs_vmalloc", "buffer", NEEDS_PARTITION, run_buffers);
