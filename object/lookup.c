// SPDX-License-Identifier: GPL-2.0
/* From any address to its slot, and why a pointer cannot be freed. */
#include <linux/sched/task_stack.h>

#include "object/object.h"

/*
 * A free record in a delegate page may be from an earlier use of the page, so a live object around
 * @addr comes first. A granule that has never had a record looks like a fresh one at offset 0.
 */
static bool find_record(struct palloc_slab *slab, const void *addr, struct palloc_slot *slot)
{
	struct palloc_slot exact = {};
	u8 state = palloc_slot_at(slab, addr, &exact) ? READ_ONCE(*exact.state) : PALLOC_FRESH;

	if (state <= PALLOC_FREE && palloc_delegate_find(addr, slot))
		return true;
	*slot = exact;
	return state != PALLOC_FRESH;
}

/* The slot that holds @addr, or the nearest in its slab. False if it is not ours. Under RCU. */
bool palloc_slot_find(const void *addr, struct palloc_slot *slot)
{
	struct palloc_slab *slab = palloc_map_find(addr);
	unsigned long base = palloc_untag((void *)slab->base);
	unsigned long offset = max(palloc_untag(addr), base) - base;

	if (!slab->index_limit)
		return find_record(slab, addr, slot);
	if (!palloc_slot_at(slab, addr, slot))
		*slot = palloc_slot_nr(slab,
				       min(offset / slab->bucket->stride, slab->index_limit - 1));
	return true;
}

/* The slot around @addr, in an object that we know to be ours and that nobody else can free. */
struct palloc_slot palloc_slot_of(const void *addr)
{
	struct palloc_slot slot = {};

	rcu_read_lock_sched();
	palloc_slot_find(addr, &slot);
	rcu_read_unlock_sched();
	return slot;
}

/* Narrow @extent from an arena's buffer to the object around @addr, with its padding. */
static void find_arena_object(const void *addr, struct palloc_extent *extent)
{
	const unsigned long *starts = palloc_arena_bitmap(&extent->slot);
	size_t nr_bits = extent->size / PALLOC_MIN_ALIGN;
	size_t limit = min_t(size_t, (addr - extent->start) / PALLOC_MIN_ALIGN + 1, nr_bits);
	size_t first = find_last_bit(starts, limit);

	if (first == limit) {
		extent->live = false;
		extent->size = 0;
		return;
	}
	extent->start += first * PALLOC_MIN_ALIGN;
	extent->size = (find_next_bit(starts, nr_bits, limit) - first) * PALLOC_MIN_ALIGN;
}

/* The object that holds @addr, or the nearest in its slab. False if it is not ours. Under RCU. */
bool palloc_extent_find(const void *addr, struct palloc_extent *extent)
{
	if (!palloc_slot_find(addr, &extent->slot))
		return false;
	extent->start = extent->slot.obj;
	extent->size = palloc_usable_size(&extent->slot);
	extent->live = palloc_slot_in_use(&extent->slot);
	if (extent->slot.slab->arena_bitmaps)
		find_arena_object(addr, extent);
	return true;
}

/* Find a live object, or else report a misuse of @kind. Under RCU. */
bool palloc_extent_find_live(const void *addr, struct palloc_extent *extent,
			     enum palloc_misuse kind)
{
	if (!palloc_extent_find(addr, extent)) {
		palloc_report(kind, NULL, NULL, "the address is not in an object of palloc's");
		return false;
	}
	if (!extent->live)
		palloc_report(kind, extent->slot.slab->bucket->heap, &extent->slot,
			      "the object is not live");
	return extent->live;
}

static const char *describe_foreign(const void *addr)
{
	const struct palloc_slab *slab = palloc_map_find(addr);

	if (slab->backing == PALLOC_BACKING_LEAKED &&
	    palloc_untag(addr) - palloc_slab_start(slab) < palloc_slab_bytes(slab))
		return "in a heap that has been destroyed";
	if (IS_ERR(addr))
		return "an error code";
	if (object_is_on_stack(addr))
		return "on the stack";
	if (is_vmalloc_addr(addr))
		return "vmalloc memory, or in a released slab";
	if (!virt_addr_valid(addr))
		return "static, in user space or wild";
	if (PageSlab(virt_to_head_page(addr)))
		return "in a slab of the kernel's: try kfree()";
	return "static, in a page of somebody else's, or in a released slab";
}

/* Say why @obj, whose slot has been found in @state, cannot be freed into @heap. */
static void refuse_slot(struct palloc_heap *heap, const void *obj, const struct palloc_slot *slot,
			u8 state)
{
	struct palloc_heap *owner = slot->slab->bucket->heap;

	if (heap && heap != owner)
		palloc_report(PALLOC_WRONG_HEAP, heap, slot, "an object of %s was freed into %s",
			      owner->label, heap->label);
	else if (!heap && !palloc_heap_has(owner, PALLOC_CAP_FREE_BY_POINTER))
		palloc_report(PALLOC_WRONG_CALL, owner, slot, "the object belongs to a %s",
			      owner->ops->description);
	else if (state == PALLOC_IN_ARENA || state == PALLOC_IN_BUFFER)
		palloc_report(PALLOC_WRONG_CALL, owner, slot, "the object belongs to %s",
			      state == PALLOC_IN_ARENA ? "an arena" : "a direct buffer");
	else if (obj != slot->obj)
		palloc_report(PALLOC_INTERIOR_FREE, owner, slot,
			      "the pointer is %td bytes from the start of a slot", obj - slot->obj);
	else if (state == PALLOC_FRESH)
		palloc_report(PALLOC_UNALLOCATED_FREE, owner, slot,
			      "the slot was never handed out");
	else if (state == PALLOC_RCU_PENDING)
		palloc_report(PALLOC_DOUBLE_FREE, owner, slot,
			      "the object already waits for a grace period");
	else
		palloc_report(PALLOC_DOUBLE_FREE, owner, slot, "the object is already free");
}

/* Report why @obj has failed palloc_slot_check(). Under RCU. */
void palloc_slot_refuse(struct palloc_heap *heap, const void *obj)
{
	struct palloc_slot slot;

	if (palloc_slot_find(obj, &slot))
		refuse_slot(heap, obj, &slot, READ_ONCE(*slot.state));
	else
		palloc_report(PALLOC_FOREIGN_FREE, heap, NULL, "the address is %s",
			      describe_foreign(obj));
}
