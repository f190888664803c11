// SPDX-License-Identifier: GPL-2.0
/*
 * Red zones and poison. In a debugged heap everything from the end of an object, as it was
 * requested, to the next slot is red zone; so the bytes before a slot are one too. What a check
 * finds damaged it repairs, so that one bug makes one report.
 */
#include <linux/poison.h>

#include "slab/slab.h"

#define REDZONE		SLUB_RED_ACTIVE

/* The offset at which the slot's red zone ends. */
static size_t slot_end(const struct palloc_slab *slab)
{
	return palloc_is_variable_size(slab->bucket) ? palloc_slab_bytes(slab) :
						       slab->bucket->stride;
}

/* User space may map every byte of a buffer. */
static bool has_redzones(const struct palloc_slab *slab)
{
	return slab->bucket->role != PALLOC_ROLE_BUFFER;
}

/* Check that the object's bytes from offset @from up to @to hold @value. */
static void check_bytes(const struct palloc_slot *slot, long from, long to, u8 value,
			enum palloc_misuse kind)
{
	u8 *bad = memchr_inv(slot->obj + from, value, to - from);
	struct palloc_heap *heap = slot->slab->bucket->heap;

	if (likely(!bad))
		return;
	palloc_report(kind, heap, slot, "byte %td of a %zu-byte object was overwritten",
		      (void *)bad - slot->obj, palloc_usable_size(slot));
	memset(slot->obj + from, value, to - from);
}

/* Check that nobody has written to a free object. */
void palloc_poison_check(const struct palloc_slot *slot)
{
	struct palloc_heap *heap = slot->slab->bucket->heap;

	if (heap->wipes)
		check_bytes(slot, 0, palloc_slot_size(slot->slab), heap->poison,
			    PALLOC_WRITE_AFTER_FREE);
}

/* Make the slots of a new slab look as if they had been freed. */
void palloc_debug_new_slab(struct palloc_slab *slab)
{
	struct palloc_heap *heap = slab->bucket->heap;

	if (!has_redzones(slab))
		return;
	memset((void *)palloc_slab_start(slab), REDZONE, palloc_slab_bytes(slab));
	for (unsigned int i = 0; i < slab->nr_slots; i++)
		memset(palloc_slot_nr(slab, i).obj, heap->wipes ? heap->poison : 0,
		       palloc_slot_size(slab));
}

/* The last chance to see a write after free. */
void palloc_debug_old_slab(struct palloc_slab *slab)
{
	struct palloc_slot slot;

	for (unsigned int i = 0; has_redzones(slab) && i < slab->nr_slots; i++) {
		slot = palloc_slot_nr(slab, i);
		palloc_poison_check(&slot);
	}
}

static void set_size(const struct palloc_slot *slot, size_t size)
{
	palloc_debug_info(slot)->size = size;
	if (has_redzones(slot->slab))
		memset(slot->obj + size, REDZONE, slot_end(slot->slab) - size);
}

static void check_redzones(const struct palloc_slot *slot)
{
	struct palloc_slab *slab = slot->slab;

	if (!has_redzones(slab))
		return;
	check_bytes(slot, palloc_debug_info(slot)->size, slot_end(slab), REDZONE, PALLOC_OVERFLOW);
	if (slab->index_limit && palloc_untag(slot->obj) != palloc_slab_start(slab))
		check_bytes(slot, -PALLOC_REDZONE_MIN, 0, REDZONE, PALLOC_OVERFLOW);
}

void palloc_debug_alloc(const struct palloc_slot *slot, const struct palloc_request *req)
{
	struct palloc_debug_info *info = palloc_debug_info(slot);

	set_size(slot, req->size);
	info->tag = req->tag;
	info->free.stack = 0;
	palloc_track(&info->alloc, req->caller, req->gfp);
}

/* The object changes its size in place. What it gains was red zone, and becomes zero. */
void palloc_debug_resize(struct palloc_slot slot, size_t size)
{
	size_t old = palloc_debug_info(&slot)->size;

	check_redzones(&slot);
	if (size > old)
		memset(slot.obj + old, 0, size - old);
	set_size(&slot, size);
}

/* @caller is 0 to keep the stack of an earlier call. */
void palloc_debug_free(struct palloc_slot slot, unsigned long caller)
{
	check_redzones(&slot);
	if (caller)
		palloc_track(&palloc_debug_info(&slot)->free, caller, PALLOC_GFP_FREEING);
}
