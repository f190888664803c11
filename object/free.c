// SPDX-License-Identifier: GPL-2.0
/* The slow path of a free: find the slot, claim it, and release it. */
#include "object/object.h"
#include "core/trace.h"

noinline void palloc_slot_release_slow(struct palloc_slot slot, unsigned long caller)
{
	struct palloc_heap *heap = slot.slab->bucket->heap;

	trace_palloc_free(&slot, caller);
	if (palloc_debugged(heap))
		palloc_debug_free(slot, caller);
	if (heap->wipes) {
		memset(slot.obj, heap->poison, palloc_slot_size(slot.slab));
		if (heap->quarantine && palloc_quarantine_put(&slot))
			return;
	}
	palloc_slot_recycle(&slot);
}

/* The free for which no cache would do. Preemption is off, and is turned on again. */
void palloc_slot_free_slow(struct palloc_heap *heap, const void *obj, unsigned long caller)
{
	struct palloc_slot slot;
	bool claimed;

	claimed = likely(!ZERO_OR_NULL_PTR(obj)) &&
		  palloc_slot_claim_in(heap, palloc_map_find(obj), obj, &slot, PALLOC_CLAIMED);
	preempt_enable();
	if (claimed)
		palloc_slot_release(&slot, caller);
}

/* Free an object whose pointer palloc itself has kept. */
void palloc_slot_free_trusted(const void *obj, unsigned long caller)
{
	struct palloc_slot slot;
	bool found;

	rcu_read_lock_sched();
	found = palloc_slot_at(palloc_map_find(obj), obj, &slot);
	rcu_read_unlock_sched();
	if (unlikely(!found)) {
		palloc_report(PALLOC_FOREIGN_FREE, NULL, NULL, "the object's heap is gone");
		return;
	}
	WRITE_ONCE(*slot.state, PALLOC_CLAIMED);
	palloc_slot_release(&slot, caller);
}
