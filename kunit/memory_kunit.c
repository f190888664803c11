// SPDX-License-Identifier: GPL-2.0
/*
 * What callers rely on in a heap: who holds its memory, how much, where that shows, and that it
 * comes back. A kernel thread is never charged, so the kselftests have the control groups' side.
 */
#include <linux/delay.h>
#include <linux/swap.h>

#include "fixture.h"

static const struct test_heap kinds[] = {
	{ CACHE, 4000, .name = "cache" },
	{ CACHE, 4000, PALLOC_TYPESAFE_BY_RCU, "type-safe cache" },
	{ CACHE, 4000, PALLOC_ACCOUNT, "accounted cache" },
	{ PARTITION, 4000, .name = "partition" },
	{ PARTITION, 4000, PALLOC_SEALED, "sealed partition" },
	{ PARTITION, 4000, PALLOC_QUARANTINE, "quarantine" },
	{ PARTITION, 50000, .name = "large objects" },
	{ POOL, 4000, .name = "pool" },
};

PARAMETERS_OF(kinds);

static bool in_kernel_slab(const void *obj)
{
	return virt_addr_valid(obj) && PageSlab(virt_to_head_page(obj));
}

static void accounted_objects_are_delegated(struct kunit *test)
{
	for (enum heap_kind kind = CACHE; kind <= POOL; kind++) {
		struct test_heap *always = NEW_HEAP(test, kind, 200, PALLOC_ACCOUNT);
		struct test_heap *asked = NEW_HEAP(test, kind, 200);
		void *obj, *other;

		exercise_heap(test, asked);
		obj = alloc_or_abort(test, always);
		other = test_heap_alloc(asked, GFP_KERNEL_ACCOUNT);
		KUNIT_EXPECT_TRUE(test, in_kernel_slab(obj) && in_kernel_slab(other));
		KUNIT_EXPECT_PTR_NE(test, virt_to_head_page(obj), virt_to_head_page(other));
		KUNIT_EXPECT_EQ(test, read_stat(test, always, "delegated"), 1);
		KUNIT_EXPECT_EQ(test, read_stat(test, asked, "delegated"), 1);
		KUNIT_EXPECT_EQ(test, read_stat(test, asked, "live_objects"), 1);
		test_heap_free(always, obj);
		test_heap_free(asked, other);
		expect_all_returned(test, always);
		expect_all_returned(test, asked);
	}
}

static void accounted_pages_are_never_cached(struct kunit *test)
{
	struct test_heap *large = NEW_HEAP(test, PARTITION, SZ_2M, .gfp = __GFP_ACCOUNT);
	struct test_heap *sealed = NEW_HEAP(test, CACHE, 64, PALLOC_SEALED, .gfp = __GFP_ACCOUNT);
	void **objs = alloc_objects(test, sealed, 2);

	KUNIT_EXPECT_NE(test, PFN_DOWN((unsigned long)objs[0]), PFN_DOWN((unsigned long)objs[1]));
	free_objects(sealed, objs, 2);
	KUNIT_EXPECT_EQ(test, test_heap_get_stats(sealed).cached_bytes, 0);
	test_heap_free(large, alloc_or_abort(test, large));
	palloc_buffer_put(palloc_buffer_alloc(large->partition, SZ_64K, GFP_KERNEL_ACCOUNT));
	KUNIT_EXPECT_EQ(test, test_heap_get_stats(large).failures, 0);
	KUNIT_EXPECT_EQ(test, test_heap_get_stats(large).resident_bytes, 0);
}

static void names_are_copied_and_heaps_never_merged(struct kunit *test)
{
	struct test_heap *h = NEW_HEAP(test, CACHE, 64);
	void **objs = alloc_objects(test, h, 5), *obj;
	char name[] = "test0";
	struct palloc_cache *twin = palloc_cache_create(name, 64, NULL, 0);

	KUNIT_ASSERT_NOT_NULL(test, twin);
	memzero_explicit(name, sizeof(name));
	obj = palloc_cache_alloc(twin, GFP_KERNEL);
	for (unsigned int i = 0; obj && i < 5; i++)
		KUNIT_EXPECT_PTR_NE(test, virt_to_head_page(obj), virt_to_head_page(objs[i]));
	EXPECT_TEXT(test, read_file(test, DEBUGFS "slabinfo"), "*\ntest0 * 5 *\ntest0#[0-9]* 1 *");
	palloc_cache_free(twin, obj);
	palloc_cache_destroy(twin);
	free_objects(h, objs, 5);
}

/* A heap of each kind, whose memory is all free but not yet given back. Ends with NULL. */
static struct test_heap **idle_heaps(struct kunit *test)
{
	struct test_heap **heaps = alloc_scratch(test, (ARRAY_SIZE(kinds) + 2) * sizeof(*heaps));
	int cpu;

	for (unsigned int i = 0; i < ARRAY_SIZE(kinds); i++)
		heaps[i] = new_heap(test, &kinds[i]);
	heaps[ARRAY_SIZE(kinds)] = NEW_HEAP(test, PARTITION, 64);
	for_each_online_cpu(cpu) {
		move_to_cpu(test, cpu);
		for (struct test_heap **h = heaps; *h; h++)
			exercise_heap(test, *h);
		palloc_buffer_put(palloc_buffer_alloc(heaps[ARRAY_SIZE(kinds)]->partition, SZ_64K,
						      GFP_KERNEL));
	}
	KUNIT_EXPECT_GT(test, test_heap_get_stats(heaps[ARRAY_SIZE(kinds)]).cached_bytes, 0);
	return heaps;
}

static void expect_return_within(struct kunit *test, struct test_heap **heaps, unsigned int seconds)
{
	unsigned long deadline = jiffies + seconds * HZ;

	for (struct test_heap **h = heaps; *h; h++) {
		if (heap_keeps_pages(test, *h))
			continue;
		while (test_heap_get_stats(*h).resident_bytes && time_before(jiffies, deadline))
			msleep(20);
		KUNIT_ASSERT_TRUE_MSG(test, !test_heap_get_stats(*h).resident_bytes,
				      "%s still has pages", (*h)->name);
	}
}

static void idle_memory_returns_unasked(struct kunit *test)
{
	expect_return_within(test, idle_heaps(test), 10);
}

/* What the CPUs' lists hold follows later, from a worker. */
static void idle_memory_returns_on_drop_caches(struct kunit *test)
{
	struct test_heap *h = NEW_HEAP(test, CACHE, SZ_4K);
	size_t count = SZ_16M / SZ_4K;

	require_own_slabs(test);
	if (!file_exists("proc/sys/vm"))
		kunit_skip(test, "needs CONFIG_SYSCTL");
	set_for_test(test, PARAMETERS "cache_limit", "32M");
	/* Frees that meet a pass of the reclaimer are not cached. */
	for (unsigned int tries = 0; tries < 5 && test_heap_get_stats(h).resident_bytes < SZ_8M;
	     tries++)
		free_objects(h, alloc_objects(test, h, count), count);
	KUNIT_EXPECT_GE(test, test_heap_get_stats(h).resident_bytes, SZ_8M);
	/* A shrinker waits for nobody, so it may have to pass the heap by once. */
	for (unsigned int tries = 0; tries < 3 && test_heap_get_stats(h).resident_bytes > SZ_4M;
	     tries++)
		write_file(test, "2", "proc/sys/vm/drop_caches");
	KUNIT_EXPECT_LE(test, test_heap_get_stats(h).resident_bytes, SZ_4M);
	expect_return_within(test, (struct test_heap *[]){ h, NULL }, 10);
}

static void idle_memory_returns_on_request(struct kunit *test)
{
	struct test_heap **heaps = idle_heaps(test);

	write_file(test, "1", DEBUGFS "reclaim");
	expect_return_within(test, heaps, 0);
}

static void shrink_spares_live_objects(struct kunit *test)
{
	struct test_heap *h = new_heap(test, test->param_value);
	size_t size = h->size, count = SZ_2M / size;
	void **objs = alloc_objects(test, h, count);

	memset(objs[0], 'l', size);
	free_objects(h, objs + 1, count - 1);
	test_heap_shrink(h);
	KUNIT_EXPECT_TRUE(test, is_filled_with(objs[0], 'l', size));
	KUNIT_EXPECT_EQ(test, read_stat(test, h, "live_objects"), 1);
	KUNIT_EXPECT_EQ(test, read_stat(test, h, "cached_bytes"), 0);
	if (!heap_keeps_pages(test, h))
		KUNIT_EXPECT_LE(test, read_stat(test, h, "resident_bytes"), SZ_256K);
	test_heap_free(h, objs[0]);
	expect_all_returned(test, h);
}

static void expect_in_meminfo(struct kunit *test, const char *key, palloc_flags_t flags)
{
	struct test_heap *h = NEW_HEAP(test, CACHE, SZ_4K, flags);
	long before = read_meminfo_bytes(test, key), slack = SZ_4M;
	void **objs = alloc_objects(test, h, SZ_16M / SZ_4K);

	KUNIT_EXPECT_LE(test, abs(read_meminfo_bytes(test, key) - before - SZ_16M), slack);
	free_objects(h, objs, SZ_16M / SZ_4K);
	test_heap_destroy(h);
	KUNIT_EXPECT_LE(test, abs(read_meminfo_bytes(test, key) - before), slack);
}

static void pages_show_in_meminfo(struct kunit *test)
{
	require_own_slabs(test);
	expect_in_meminfo(test, "SUnreclaim:", 0);
	expect_in_meminfo(test, "SUnreclaim:", PALLOC_SEALED);
	expect_in_meminfo(test, "SReclaimable:", PALLOC_RECLAIM_ACCOUNT);
}

static void released_pages_count_as_reclaim_progress(struct kunit *test)
{
	struct test_heap *h = NEW_HEAP(test, CACHE, SZ_4K);
	/* The count is its first member, under a name that differs between kernels. */
	struct reclaim_state state = {};
	void **objs;

	require_own_slabs(test);
	objs = alloc_objects(test, h, SZ_1M / SZ_4K);
	current->reclaim_state = &state;
	free_objects(h, objs, SZ_1M / SZ_4K);
	test_heap_shrink(h);
	current->reclaim_state = NULL;
	/* A pass of the reclaimer may release some of them. */
	KUNIT_EXPECT_GE(test, *(unsigned long *)&state, SZ_512K / PAGE_SIZE);
}

/* slabtop multiplies pagesperslab by num_slabs. */
static void slabinfo_adds_up_to_the_resident_bytes(struct kunit *test)
{
	struct test_heap *h = new_heap(test, test->param_value);
	unsigned long pages_per_slab, slabs, resident;
	void **objs = alloc_objects(test, h, 30);
	const char *row;

	resident = read_stat(test, h, "resident_bytes");
	row = strstr(read_file(test, DEBUGFS "slabinfo"), "\ntest0");
	KUNIT_ASSERT_NOT_NULL(test, row);
	KUNIT_ASSERT_EQ(test,
			sscanf(row,
			       " %*s %*u %*u %*u %*u %lu : tunables %*u %*u %*u : slabdata %*u %lu",
			       &pages_per_slab, &slabs),
			2);
	KUNIT_EXPECT_EQ(test, pages_per_slab * slabs, PFN_UP(resident));
	free_objects(h, objs, 30);
}

static size_t fill_to_limit(struct test_heap *h, void **objs, size_t most, gfp_t gfp)
{
	size_t count = 0;

	while (count < most && (objs[count] = test_heap_alloc(h, gfp)))
		count++;
	return count;
}

static void limit(struct kunit *test)
{
	struct test_heap config = *(const struct test_heap *)test->param_value;
	size_t most = SZ_1M / config.size + 1, count;
	void **objs = alloc_scratch(test, most * sizeof(*objs));
	struct test_heap *h;

	config.limit = SZ_1M;
	h = new_heap(test, &config);
	/* The last CPU finds the whole limit cached by the first. */
	for (unsigned int round = 0; round < 2; round++) {
		move_to_cpu(test, cpumask_last(cpu_online_mask) * round);
		count = fill_to_limit(h, objs, most, GFP_KERNEL);
		KUNIT_EXPECT_LT(test, count, most);
		KUNIT_EXPECT_GE(test, count, most * 3 / 4);
		KUNIT_EXPECT_NULL(test, test_heap_alloc(h, GFP_ATOMIC));
		free_objects(h, objs, count);
	}
	KUNIT_EXPECT_EQ(test, read_stat(test, h, "failures"), 4);
	KUNIT_EXPECT_EQ(test, read_stat(test, h, "limit_bytes"), SZ_1M);
	KUNIT_EXPECT_LE(test, read_stat(test, h, "peak_resident_bytes"), SZ_1M);
	KUNIT_EXPECT_GE(test, read_stat(test, h, "peak_resident_bytes"), SZ_1M * 3 / 4);
}

static void limit_takes_from_other_size_classes(struct kunit *test)
{
	struct test_heap *h = NEW_HEAP(test, PARTITION, 64, .limit = SZ_1M);
	void **objs = alloc_scratch(test, SZ_1M / 64 * sizeof(*objs));

	free_objects(h, objs, fill_to_limit(h, objs, SZ_1M / 64, GFP_KERNEL));
	h->size = SZ_1M;
	test_heap_free(h, alloc_or_abort(test, h));
	h->size = SZ_4K;
	free_objects(h, alloc_objects(test, h, SZ_1M / SZ_4K), SZ_1M / SZ_4K);
}

static void never_called(void *obj, void *data)
{
	struct kunit *test = data;

	KUNIT_FAIL(test, "a live object was finished");
}

static void destroy_with_live_objects(struct kunit *test)
{
	struct test_heap config = *(const struct test_heap *)test->param_value;
	struct test_heap *h, *later;
	void **objs;

	config.pool_args = &(struct palloc_pool_args){ .fini = never_called, .data = test };
	h = new_heap(test, &config);
	objs = alloc_objects(test, h, 2);
	memset(objs[0], 'd', config.size);
	EXPECT_REPORT(test, NULL, test_heap_destroy(h),
		      "leak: palloc_test destroyed heap test0 with 2 live objects\n2 objects, * bytes of %s\n",
		      config.kind == PARTITION ? "(other)" : "test0");
	KUNIT_EXPECT_FALSE(test, file_exists(DEBUGFS "heaps/test0"));

	later = new_heap(test, test->param_value);
	exercise_heap(test, later);
	KUNIT_EXPECT_TRUE(test, is_filled_with(objs[0], 'd', config.size) && !palloc_owns(objs[0]));
	EXPECT_REPORT(test, NULL, palloc_free(objs[0]), "foreign free: *\n");
}

static void leaks_are_reported_by_type(struct kunit *test)
{
	struct test_heap *h = NEW_HEAP(test, PARTITION);
	struct leaked { char bytes[256]; };

	for (unsigned int i = 0; i < 3; i++)
		KUNIT_ASSERT_NOT_NULL(test, palloc_new(h->partition, struct leaked, GFP_KERNEL));
	KUNIT_ASSERT_NOT_NULL(test, palloc_new_array(h->partition, u8, 128, GFP_KERNEL));
	EXPECT_REPORT(test, NULL, test_heap_destroy(h),
		      "leak: * with 4 live objects\n3 objects, 768 bytes of struct leaked\n1 objects, 128 bytes of u8\n");
}

static void sanitizers_see_objects_in_passthrough(struct kunit *test)
{
	struct test_heap *sealed = NEW_HEAP(test, PARTITION, 100, PALLOC_SEALED);
	struct test_heap *h = NEW_HEAP(test, PARTITION);
	bool delegating = is_passthrough(test);
	struct palloc_buffer *b = palloc_buffer_alloc(h->partition, 100, GFP_KERNEL);
	void *obj = alloc_or_abort(test, sealed);

	KUNIT_ASSERT_NOT_NULL(test, b);
	KUNIT_EXPECT_FALSE(test, in_kernel_slab(obj) || in_kernel_slab(palloc_buffer_addr(b)));
	palloc_buffer_put(b);
	test_heap_free(sealed, obj);

	for (enum heap_kind kind = CACHE; kind <= POOL; kind++) {
		h = NEW_HEAP(test, kind, 100);
		exercise_heap(test, h);
		obj = alloc_or_abort(test, h);
		KUNIT_EXPECT_EQ(test, in_kernel_slab(obj), delegating);
		KUNIT_EXPECT_EQ(test, read_stat(test, h, "delegated"), (long)delegating);
		test_heap_free(h, obj);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(accounted_objects_are_delegated),
	KUNIT_CASE(accounted_pages_are_never_cached),
	KUNIT_CASE(names_are_copied_and_heaps_never_merged),
	KUNIT_CASE(idle_memory_returns_unasked),
	KUNIT_CASE(idle_memory_returns_on_drop_caches),
	KUNIT_CASE(idle_memory_returns_on_request),
	CASE_FOR_EACH(shrink_spares_live_objects, kinds),
	KUNIT_CASE(pages_show_in_meminfo),
	KUNIT_CASE(released_pages_count_as_reclaim_progress),
	CASE_FOR_EACH(slabinfo_adds_up_to_the_resident_bytes, kinds),
	CASE_FOR_EACH(limit, kinds),
	KUNIT_CASE(limit_takes_from_other_size_classes),
	CASE_FOR_EACH(destroy_with_live_objects, kinds),
	KUNIT_CASE(leaks_are_reported_by_type),
	KUNIT_CASE(sanitizers_see_objects_in_passthrough),
	{}
};

SUITE(memory);
