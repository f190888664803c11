// SPDX-License-Identifier: GPL-2.0
/* palloc behind the calls of a test case. */
#include <linux/mm.h>
#include <linux/slab.h>

#include "../lib/test_heap.h"
#include "misuse.h"
#include "user_copies.h"

/* A temporary copy, so that heap->handle still dangles after a destroy. */
#define AS_TEST_HEAP(heap)	((struct test_heap[]){ get_test_heap(heap) })

static struct test_heap get_test_heap(const struct heap *heap)
{
	return (struct test_heap){ heap->style == ANY_SIZE ? KVALLOC : CACHE, heap->size,
				   heap->flags, .align = heap->align, .handle = heap->handle };
}

static bool native_create(struct heap *heap, const char *name)
{
	struct test_heap created = get_test_heap(heap);

	created.name = name;
	test_heap_create(&created);
	heap->handle = created.handle;
	return heap->handle;
}

static void native_shrink(struct heap *heap)
{
	test_heap_shrink(AS_TEST_HEAP(heap));
}

static void native_destroy(struct heap *heap)
{
	test_heap_destroy(AS_TEST_HEAP(heap));
}

static void *native_alloc(struct heap *heap, int node)
{
	return test_heap_alloc_node(AS_TEST_HEAP(heap), heap->size, GFP_KERNEL, node);
}

static void native_free(struct heap *heap, void *obj)
{
	test_heap_free(AS_TEST_HEAP(heap), obj);
}

static void native_free_bulk(struct heap *heap, size_t n, void **objs)
{
	palloc_cache_free_bulk(heap->handle, n, objs);
}

static void *native_alloc_array(struct heap *heap, size_t n, size_t size)
{
	return palloc_calloc(heap->handle, n, size, GFP_KERNEL);
}

static void *native_realloc(struct heap *heap, void *obj, size_t size)
{
	return palloc_realloc(heap->handle, obj, size, GFP_KERNEL);
}

static bool native_near(const void *obj, const void *addr)
{
	return palloc_owns(addr);
}

static void *native_alloc_and_copy(struct heap *heap, const void *source, size_t bytes)
{
	void *obj = palloc_alloc(heap->handle, heap->size, GFP_KERNEL);

	return obj ? memcpy(obj, source, bytes) : NULL;
}

const struct allocator palloc_allocator = {
	.create = native_create,
	.shrink = native_shrink,
	.destroy = native_destroy,
	.alloc = native_alloc,
	.free = native_free,
	.free_bulk = native_free_bulk,
	.free_pointer = palloc_free,
	.free_sensitive = palloc_free_sensitive,
	.free_rcu = free_by_rcu,
	.wait_for_rcu = native_shrink,
	.alloc_array = native_alloc_array,
	.realloc = native_realloc,
	.size = palloc_size,
	.near = native_near,
	.alloc_and_copy = native_alloc_and_copy,
	.read_out = call_simple_read,
	.iter_out = call_copy_to_iter,
	.plain_copy_out = call_copy_to_user,
	.plain_copy_in = call_copy_from_user,
	.copy_out = palloc_copy_to_user,
	.copy_in = palloc_copy_from_user,
};
