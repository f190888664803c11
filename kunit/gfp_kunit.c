// SPDX-License-Identifier: GPL-2.0
/* GFP flags that choose the memory or its statistics apply to cached objects as to new ones. */
#include "fixture.h"

#define BYTES	SZ_16M
#define SIZE	SZ_4K
#define COUNT	(BYTES / SIZE)

static void dma32_needs_its_heap_flag_when_warm(struct kunit *test)
{
	for (enum heap_kind kind = CACHE; kind <= POOL; kind++) {
		struct test_heap *plain = NEW_HEAP(test, kind, 256);
		struct test_heap *low = NEW_HEAP(test, kind, 256, PALLOC_DMA32, .gfp = __GFP_DMA32);
		void *obj;

		exercise_heap(test, plain);
		EXPECT_REFUSAL(test, obj = test_heap_alloc(plain, GFP_KERNEL | __GFP_DMA32),
			       "heap %s: GFP_DMA32 needs a heap created with PALLOC_DMA32\n",
			       plain->name);
		test_heap_free(plain, obj);
		exercise_heap(test, low);
		exercise_heap(test, low);
	}
}

static void thisnode_reuses_a_pools_local_objects(struct kunit *test)
{
	struct test_heap *h = NEW_HEAP(test, POOL, 256, .gfp = __GFP_THISNODE);
	int cpu = require_second_cpu(test);
	void *obj;

	cycle_objects(test, h, 100);
	/* A pass of the reclaimer may take the object once. */
	KUNIT_EXPECT_LE(test, read_stat(test, h, "misses"), 2);

	obj = alloc_or_abort(test, h);
	move_to_cpu(test, cpu);
	test_heap_free(h, obj);
	if (!node_state(numa_node_id(), N_MEMORY))
		return;
	obj = alloc_or_abort(test, h);
	KUNIT_EXPECT_EQ(test, page_to_nid(address_to_page(obj)), numa_node_id());
	test_heap_free(h, obj);
}

/* @growth is that of SReclaimable. */
static void expect_growth(struct kunit *test, long growth, long expected)
{
	KUNIT_EXPECT_LE(test, abs(growth - expected), SZ_2M);
}

static void reclaimable_calls_count_as_such(struct kunit *test)
{
	static const gfp_t flags[] = { __GFP_RECLAIMABLE, __GFP_RECLAIMABLE | __GFP_ACCOUNT };
	void **objs = alloc_scratch(test, COUNT * sizeof(*objs));
	long before;

	if (IS_ENABLED(CONFIG_KASAN))
		kunit_skip(test, "KASAN pads SLUB's objects, and delays their reuse");
	before = read_meminfo_bytes(test, "SReclaimable:");
	for (size_t i = 0; i < COUNT; i++)
		objs[i] = kmalloc(SIZE, GFP_KERNEL | __GFP_RECLAIMABLE);
	expect_growth(test, read_meminfo_bytes(test, "SReclaimable:") - before, BYTES);
	for (size_t i = 0; i < COUNT; i++)
		kfree(objs[i]);

	for (enum heap_kind kind = CACHE; kind <= POOL; kind++) {
		for (unsigned int i = 0; i < ARRAY_SIZE(flags); i++) {
			struct test_heap *h = NEW_HEAP(test, kind, SIZE);

			exercise_heap(test, h);
			h->gfp = flags[i];
			before = read_meminfo_bytes(test, "SReclaimable:");
			objs = alloc_objects(test, h, COUNT);
			/* kmem_cache_alloc() ignores the flag. */
			expect_growth(test, read_meminfo_bytes(test, "SReclaimable:") - before,
				      kind == PARTITION || kind == LOCAL ? BYTES : 0);
			free_objects(h, objs, COUNT);
			expect_all_returned(test, h);
		}
	}
}

static void reclaimable_objects_have_their_own_pages(struct kunit *test)
{
	struct test_heap *h = NEW_HEAP(test, PARTITION, 64);
	void **objs = alloc_objects(test, h, 100);
	void *obj = test_heap_alloc(h, GFP_KERNEL | __GFP_RECLAIMABLE);

	KUNIT_ASSERT_NOT_NULL(test, obj);
	for (unsigned int i = 0; i < 100; i++)
		KUNIT_EXPECT_PTR_NE(test, virt_to_head_page(objs[i]), virt_to_head_page(obj));
	EXPECT_TEXT(test, read_heap_file(test, h, "buckets"), "* slab\n* 1 * reclaimable\n");
	test_heap_free(h, obj);
	free_objects(h, objs, 100);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(dma32_needs_its_heap_flag_when_warm),
	KUNIT_CASE(thisnode_reuses_a_pools_local_objects),
	KUNIT_CASE(reclaimable_calls_count_as_such),
	KUNIT_CASE(reclaimable_objects_have_their_own_pages),
	{}
};

SUITE(gfp);
