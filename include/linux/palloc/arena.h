/* SPDX-License-Identifier: GPL-2.0 */
/* Arenas: one owner's bump buffer, cut from a shared partition and freed all at once. */
#ifndef _LINUX_PALLOC_ARENA_H
#define _LINUX_PALLOC_ARENA_H

#include <linux/palloc/fastpath.h>

#define palloc_arena_init	PALLOC_VERSIONED(palloc_arena_init)

/* The caller embeds this, and leaves its fields alone. */
struct palloc_arena {
	char *base;			/* of the buffer, which is aligned to its size */
	size_t room;			/* bytes left; objects are cut from the top down */
	unsigned long *starts;		/* a bit for each PALLOC_MIN_ALIGN bytes of the buffer */
	bool zeroed;			/* so is the room, as init_on_alloc wants */

	size_t size;			/* of the buffer; 0 without one */
	size_t waste_limit;		/* the most room that a refill may give up */
	size_t used;			/* since the last reset, but for this buffer */
	size_t average;			/* of the use between resets */
	struct palloc_partition *partition;
	struct palloc_arena_log *log;	/* what else the next reset frees */
};

void *__palloc_arena_alloc(struct palloc_arena *a, size_t size, gfp_t gfp) __alloc_size(2);

/* There is room for @size, and rounding down cannot pass the base. */
static __always_inline void *__palloc_arena_cut(struct palloc_arena *a, size_t size, gfp_t gfp)
{
	size_t align = max_t(size_t, size & -size, PALLOC_MIN_ALIGN);
	size_t room = (a->room - size) & -align;
	void *obj = a->base + room;

	a->room = room;
	/* User copies are bounded by the next object's start. */
	a->starts[BIT_WORD(room / PALLOC_MIN_ALIGN)] |= BIT_MASK(room / PALLOC_MIN_ALIGN);
	if (gfp & __GFP_ZERO && !a->zeroed)
		memset(obj, 0, size);
	return obj;
}

/**
 * palloc_arena_alloc() - allocate memory that lasts until the arena is reset
 * @a: The arena.
 * @size: As for palloc_alloc(), whose alignment it has.
 * @gfp: As for kmalloc().
 *
 * Context: The owner, wherever kmalloc() with @gfp is legal.
 * Return: As for palloc_alloc(). The object cannot be freed by itself.
 */
static __always_inline void *palloc_arena_alloc(struct palloc_arena *a, size_t size, gfp_t gfp)
{
	__palloc_might_alloc(gfp);
	if (likely(size - 1 < a->room) && likely(!(gfp & __PALLOC_GFP_SLOW)))
		return __palloc_with_size(__palloc_arena_cut(a, size, gfp), size);
	return __palloc_arena_alloc(a, size, gfp);
}

void palloc_arena_init(struct palloc_arena *a, struct palloc_partition *p);
void palloc_arena_reset(struct palloc_arena *a);
void palloc_arena_release(struct palloc_arena *a);

#endif /* _LINUX_PALLOC_ARENA_H */
