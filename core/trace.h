/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tracepoints, with the field names of the kmem events. Inline code has none: while the first two
 * are on, every call goes to the slow path.
 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM palloc

#if !defined(_PALLOC_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define _PALLOC_TRACE_H

#include <linux/tracepoint.h>

TRACE_EVENT_FN(palloc_alloc,
	       TP_PROTO(const struct palloc_slot *slot, const struct palloc_request *req),
	       TP_ARGS(slot, req),
	       TP_STRUCT__entry(__field(unsigned long, call_site)
				__field(const void *, ptr)
				__string(name, slot->slab->bucket->heap->label)
				__field(size_t, bytes_req)
				__field(size_t, bytes_alloc)
				__field(unsigned long, gfp_flags)
				__field(int, node)
				__field(bool, accounted)),
	       TP_fast_assign(__entry->call_site = req->caller;
			      __entry->ptr = slot->obj;
			      palloc_assign_str(name, slot->slab->bucket->heap->label);
			      __entry->bytes_req = req->size;
			      __entry->bytes_alloc = palloc_slot_size(slot->slab);
			      __entry->gfp_flags = (__force unsigned long)req->gfp;
			      __entry->node = req->node;
			      __entry->accounted = req->gfp & __GFP_ACCOUNT;),
	       TP_printk("call_site=%pS ptr=%p name=%s bytes_req=%zu bytes_alloc=%zu gfp_flags=%#lx node=%d accounted=%s",
			 (void *)__entry->call_site, __entry->ptr, __get_str(name),
			 __entry->bytes_req, __entry->bytes_alloc, __entry->gfp_flags,
			 __entry->node, __entry->accounted ? "true" : "false"),
	       palloc_trace_on, palloc_trace_off);

TRACE_EVENT_FN(palloc_free,
	       TP_PROTO(const struct palloc_slot *slot, unsigned long caller),
	       TP_ARGS(slot, caller),
	       TP_STRUCT__entry(__field(unsigned long, call_site)
				__field(const void *, ptr)
				__string(name, slot->slab->bucket->heap->label)),
	       TP_fast_assign(__entry->call_site = caller;
			      __entry->ptr = slot->obj;
			      palloc_assign_str(name, slot->slab->bucket->heap->label);),
	       TP_printk("call_site=%pS ptr=%p name=%s",
			 (void *)__entry->call_site, __entry->ptr, __get_str(name)),
	       palloc_trace_on, palloc_trace_off);

DECLARE_EVENT_CLASS(palloc_slab_event,
		    TP_PROTO(const struct palloc_slab *slab),
		    TP_ARGS(slab),
		    TP_STRUCT__entry(__field(const void *, ptr)
				     __string(name, slab->bucket->heap->label)
				     __field(size_t, bytes_alloc)
				     __field(size_t, slot_size)
				     __field(int, node)),
		    TP_fast_assign(__entry->ptr = (void *)palloc_slab_start(slab);
				   palloc_assign_str(name, slab->bucket->heap->label);
				   __entry->bytes_alloc = palloc_slab_bytes(slab);
				   __entry->slot_size = palloc_slot_size(slab);
				   __entry->node = slab->node;),
		    TP_printk("ptr=%p name=%s bytes_alloc=%zu slot_size=%zu node=%d",
			      __entry->ptr, __get_str(name), __entry->bytes_alloc,
			      __entry->slot_size, __entry->node));

DEFINE_EVENT(palloc_slab_event, palloc_slab_grow,
	     TP_PROTO(const struct palloc_slab *slab), TP_ARGS(slab));

DEFINE_EVENT(palloc_slab_event, palloc_slab_release,
	     TP_PROTO(const struct palloc_slab *slab), TP_ARGS(slab));

TRACE_EVENT(palloc_misuse,
	    TP_PROTO(const char *kind, const char *name),
	    TP_ARGS(kind, name),
	    TP_STRUCT__entry(__string(kind, kind) __string(name, name)),
	    TP_fast_assign(palloc_assign_str(kind, kind); palloc_assign_str(name, name);),
	    TP_printk("kind=%s name=%s", __get_str(kind), __get_str(name)));

#endif /* _PALLOC_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH core
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
