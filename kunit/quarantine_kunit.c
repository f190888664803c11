// SPDX-License-Identifier: GPL-2.0
/* Quarantine: freed objects are wiped, wait in a capped queue, and are checked on the way out. */
#include "fixture.h"

#define SIZE	512

static const struct test_heap configs[] = {
	{ CACHE, SIZE, PALLOC_QUARANTINE, "cache" },
	{ CACHE, SIZE, PALLOC_QUARANTINE | PALLOC_ACCOUNT, "delegated" },
	{ PARTITION, SIZE, PALLOC_QUARANTINE | PALLOC_SEALED, "sealed partition" },
	{ LOCAL, SIZE, PALLOC_QUARANTINE, "local" },
};

PARAMETERS_OF(configs);

static void freed_objects_are_wiped_and_wait(struct kunit *test)
{
	struct test_heap *h = new_heap(test, test->param_value);
	void *obj = memset(alloc_or_abort(test, h), 's', SIZE), **later;

	test_heap_free(h, obj);
	KUNIT_EXPECT_NULL(test, memchr(obj, 's', SIZE));
	KUNIT_EXPECT_EQ(test, read_stat(test, h, "quarantined_bytes"), SIZE);
	KUNIT_EXPECT_EQ(test, read_stat(test, h, "live_objects"), 0);
	later = alloc_objects(test, h, 100);
	for (unsigned int i = 0; i < 100; i++)
		KUNIT_EXPECT_PTR_NE(test, later[i], obj);
	free_objects(h, later, 100);
}

static void write_after_free_is_reported_by_a_shrink(struct kunit *test)
{
	struct test_heap *h = new_heap(test, test->param_value);
	char *obj = alloc_or_abort(test, h);

	test_heap_free(h, obj);
	obj[SIZE - 1] ^= 1;
	EXPECT_REPORT(test, h, test_heap_shrink(h),
		      "write after free: byte 511 of a 512-byte object was overwritten\nheap test0 *");
	exercise_heap(test, h);
	expect_all_returned(test, h);
}

static void write_after_free_is_reported_at_eviction(struct kunit *test)
{
	struct test_heap *h;
	char *obj;

	set_for_test(test, PARAMETERS "quarantine", "8K");
	h = new_heap(test, test->param_value);
	obj = alloc_or_abort(test, h);
	test_heap_free(h, obj);
	obj[0] ^= 1;
	EXPECT_REPORT(test, h, cycle_objects(test, h, 400),
		      "write after free: byte 0 of a 512-byte object was overwritten\nheap test0 *");
}

static void it_is_capped_in_bytes(struct kunit *test)
{
	struct test_heap *h;

	set_for_test(test, PARAMETERS "quarantine", "64K");
	h = NEW_HEAP(test, PARTITION, 0, PALLOC_QUARANTINE);
	for (h->size = 8; h->size <= SZ_128K; h->size *= 4) {
		cycle_objects(test, h, 200);
		KUNIT_EXPECT_LE(test, read_stat(test, h, "quarantined_bytes"), SZ_64K);
		if (h->size >= SIZE)
			KUNIT_EXPECT_GE(test, read_stat(test, h, "quarantined_bytes"), SZ_32K);
	}
	expect_all_returned(test, h);
}

/* A queue would return each object after the same number of frees. */
static void eviction_is_random(struct kunit *test)
{
	unsigned int shortest = UINT_MAX, longest = 0;
	struct test_heap *h;

	require_own_slabs(test);
	set_for_test(test, PARAMETERS "quarantine", "16K");
	h = NEW_HEAP(test, CACHE, SIZE, PALLOC_QUARANTINE);
	cycle_objects(test, h, 200);
	for (unsigned int round = 0; round < 100; round++) {
		void *marked = alloc_or_abort(test, h), *obj = marked;
		unsigned int frees = 0;

		do {
			test_heap_free(h, obj);
			obj = alloc_or_abort(test, h);
		} while (++frees < 1000 && obj != marked);
		test_heap_free(h, obj);
		shortest = min(shortest, frees);
		longest = max(longest, frees);
	}
	KUNIT_EXPECT_LT(test, shortest, SZ_16K / SIZE / 2);
	KUNIT_EXPECT_GT(test, longest, SZ_16K / SIZE * 2);
}

static void reclaim_drains_it(struct kunit *test)
{
	struct test_heap *h = new_heap(test, test->param_value);

	cycle_objects(test, h, 100);
	KUNIT_EXPECT_EQ(test, read_stat(test, h, "quarantined_bytes"), 100 * SIZE);
	write_file(test, "1", DEBUGFS "reclaim");
	KUNIT_EXPECT_EQ(test, read_stat(test, h, "quarantined_bytes"), 0);
}

static struct kunit_case cases[] = {
	CASE_FOR_EACH(freed_objects_are_wiped_and_wait, configs),
	CASE_FOR_EACH(write_after_free_is_reported_by_a_shrink, configs),
	CASE_FOR_EACH(write_after_free_is_reported_at_eviction, configs),
	KUNIT_CASE(it_is_capped_in_bytes),
	KUNIT_CASE(eviction_is_random),
	CASE_FOR_EACH(reclaim_drains_it, configs),
	{}
};

SUITE(quarantine);
