/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM prelude

#if !defined(_PRELUDE_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define _PRELUDE_TRACE_H

#include <linux/tracepoint.h>

TRACE_EVENT(prelude_created,
	    TP_PROTO(unsigned int size),
	    TP_ARGS(size),
	    TP_STRUCT__entry(__field(unsigned int, size)),
	    TP_fast_assign(__entry->size = size;),
	    TP_printk("size=%u", __entry->size));

#endif /* _PRELUDE_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE prelude_trace
#include <trace/define_trace.h>
