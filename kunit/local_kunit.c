// SPDX-License-Identifier: GPL-2.0
/* Local partitions. What they share with other heaps is tested with those. */
#include "fixture.h"

static void sizes_up_to_the_maximum(struct kunit *test)
{
	struct test_heap *h = NEW_HEAP(test, LOCAL, 1001);

	/* This warms the very class that 1002 would be in. */
	exercise_heap(test, h);
	EXPECT_REFUSAL(test, palloc_local_alloc(h->local, 1002, GFP_KERNEL),
		       "heap test0: size 1002 is above the maximum of 1001\n");
	KUNIT_EXPECT_NULL(test,
			  palloc_local_alloc(h->local, opaque(1002), GFP_KERNEL | __GFP_NOWARN));
	KUNIT_EXPECT_NULL(test, palloc_local_alloc(h->local, SIZE_MAX, GFP_KERNEL | __GFP_NOWARN));
	KUNIT_EXPECT_EQ(test, read_stat(test, h, "failures"), 3);
	EXPECT_TEXT(test, read_heap_file(test, h, "stats"), "*kind local\n*");
}

static void constant_sizes(struct kunit *test)
{
	struct test_heap *h = NEW_HEAP(test, LOCAL, SZ_32K);

	for (unsigned int i = 0; i < 100; i++) {
		void *small = palloc_local_alloc(h->local, 24, GFP_KERNEL | __GFP_ZERO);
		void *large = palloc_local_alloc(h->local, SZ_32K, GFP_KERNEL | __GFP_ZERO);

		KUNIT_ASSERT_TRUE(test, small && large && palloc_size(large) == SZ_32K);
		KUNIT_ASSERT_TRUE(test,
				  is_filled_with(small, 0, 24) && is_filled_with(large, 0, SZ_32K));
		test_heap_free(h, memset(small, 1, 24));
		test_heap_free(h, memset(large, 1, SZ_32K));
	}
}

static void the_list_follows_the_owner_and_takes_no_lock(struct kunit *test)
{
	struct test_heap *h = NEW_HEAP(test, LOCAL, 64);
	int node = numa_node_id(), cpu;
	unsigned long locks;
	void *obj;

	require_own_slabs(test);
	exercise_heap(test, h);
	obj = alloc_or_abort(test, h);
	locks = test_heap_get_stats(h).locks;
	for_each_cpu_and(cpu, cpumask_of_node(node), cpu_online_mask) {
		move_to_cpu(test, cpu);
		for (unsigned int i = 0; i < 1000; i++) {
			test_heap_free(h, obj);
			KUNIT_ASSERT_TRUE(test, alloc_or_abort(test, h) == obj);
		}
	}
	KUNIT_EXPECT_EQ(test, test_heap_get_stats(h).locks, locks);
	KUNIT_EXPECT_STREQ(test, read_heap_file(test, h, "cpus"),
			   "cpu cached_objects cached_bytes\n");
	test_heap_free(h, obj);
}

static void the_owner_caches_at_most_the_stated_cap(struct kunit *test)
{
	struct test_heap *small = NEW_HEAP(test, LOCAL, 64), *large = NEW_HEAP(test, LOCAL, SZ_16K);

	free_objects(small, alloc_objects(test, small, 5000), 5000);
	free_objects(large, alloc_objects(test, large, 500), 500);
	write_file(test, "1", DEBUGFS "reclaim");
	KUNIT_EXPECT_LE(test, test_heap_get_stats(small).cached_bytes, 256 * 64);
	KUNIT_EXPECT_LE(test, test_heap_get_stats(large).cached_bytes, SZ_1M);
	expect_all_returned(test, small);
	expect_all_returned(test, large);
}

static void palloc_free_refuses_its_objects(struct kunit *test)
{
	struct test_heap *h = NEW_HEAP(test, LOCAL, 128), *shared = NEW_HEAP(test, PARTITION, 128);
	void *obj, *other = alloc_or_abort(test, shared);

	exercise_heap(test, h);
	obj = alloc_or_abort(test, h);
	EXPECT_REPORT(test, h, palloc_free(obj),
		      "wrong call: the object belongs to a local partition\nheap test0 (local), 128-byte slot\n");
	EXPECT_REPORT(test, h, test_heap_free(h, other),
		      "wrong heap: an object of test1 was freed into test0\n*");
	KUNIT_EXPECT_EQ(test, test_heap_get_stats(h).live_objects, 1);
	test_heap_free(h, obj);
	test_heap_free(shared, other);
}

struct owners {
	struct test_heap *heap;
	unsigned long deadline;
};

static void use_until_detected(void *data)
{
	struct owners *owners = data;

	while (!test_heap_get_stats(owners->heap).errors &&
	       time_before(jiffies, owners->deadline)) {
		for (unsigned int i = 0; i < 100; i++)
			test_heap_free(owners->heap, test_heap_alloc(owners->heap, GFP_KERNEL));
		cond_resched();
	}
}

static void debugging_reports_two_owners(struct kunit *test)
{
	struct owners owners = { NEW_HEAP(test, LOCAL, 64, PALLOC_DEBUG), jiffies + 20 * HZ };
	long before = parse_value(test, read_file(test, DEBUGFS "errors"), "two_owners");
	struct fixture *f = test->priv;
	long errors;

	require_second_cpu(test);
	set_for_test(test, PARAMETERS "report_burst", "1");
	pr_info("guest: expect palloc_report\n");
	run_on_all_cpus(test, use_until_detected, &owners);
	pr_info("guest: expect nothing\n");
	errors = test_heap_get_stats(owners.heap).errors;
	f->errors += errors;
	KUNIT_EXPECT_GT(test, errors, 0);
	KUNIT_EXPECT_EQ(test, parse_value(test, read_file(test, DEBUGFS "errors"), "two_owners"),
			before + errors);
	expect_all_returned(test, owners.heap);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(sizes_up_to_the_maximum),
	KUNIT_CASE(constant_sizes),
	KUNIT_CASE(the_list_follows_the_owner_and_takes_no_lock),
	KUNIT_CASE(the_owner_caches_at_most_the_stated_cap),
	KUNIT_CASE(palloc_free_refuses_its_objects),
	KUNIT_CASE(debugging_reports_two_owners),
	{}
};

SUITE(local);
