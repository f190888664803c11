// SPDX-License-Identifier: GPL-2.0
/* Whatever a source file may do before its first #include, or by leaving one out. */
#define pr_fmt(fmt) "own prefix: " fmt
#define DEBUG

#include <linux/export.h>

#include "prelude.h"

/* Its checksum changes if a header has defined the structure by now. */
void prelude_export(struct page *page)
{
}
EXPORT_SYMBOL_GPL(prelude_export);

#include <linux/module.h>
#include <linux/slab.h>

#define CREATE_TRACE_POINTS
#include "prelude_trace.h"

static int emit_messages(const char *text, const struct kernel_param *param)
{
	struct kmem_cache *cache = kmem_cache_create("prelude", 64, 0, 0, NULL);

	if (!cache)
		return -ENOMEM;
	pr_debug("debugging is on\n");
	trace_prelude_created(kmem_cache_size(cache));
	kmem_cache_destroy(cache);
	return 0;
}
module_param_call(emit_messages, emit_messages, NULL, NULL, 0200);

MODULE_DESCRIPTION("Defines pr_fmt, DEBUG, a tracepoint and an export under compat.h");
MODULE_LICENSE("GPL");
