// SPDX-License-Identifier: GPL-2.0
/* Caches, and the calls that take any object by its pointer. */
#include <linux/delay.h>
#include <linux/uaccess.h>

#include "fixture.h"

struct item {
	long value;
	struct rcu_head rcu;
	char text[41];
} __aligned(32);

static void sizes_and_alignments(struct kunit *test)
{
	static const unsigned int sizes[] = { 1, 7, 24, 100, 1000, 4097, 40000, SZ_1M + 1 };
	static const unsigned int aligns[] = { 0, 1, 64, 2 * PAGE_SIZE };

	for (unsigned int i = 0; i < ARRAY_SIZE(sizes) * ARRAY_SIZE(aligns); i++) {
		unsigned int size = sizes[i / ARRAY_SIZE(aligns)];
		unsigned int align = aligns[i % ARRAY_SIZE(aligns)];
		struct test_heap *h = NEW_HEAP(test, CACHE, size, .align = align);
		void **objs = alloc_objects(test, h, 3);

		for (unsigned int j = 0; j < 3; j++) {
			KUNIT_EXPECT_EQ(test, (unsigned long)objs[j] % max(align, 8U), 0);
			KUNIT_EXPECT_GE(test, palloc_size(objs[j]), size);
		}
		expect_distinct(test, objs, 3, palloc_size(objs[0]));
		free_objects(h, objs, 3);
		test_heap_destroy(h);
	}
}

static void largest_object(struct kunit *test)
{
	struct test_heap *h = NEW_HEAP(test, CACHE, KMALLOC_MAX_SIZE);
	char *obj = alloc_or_abort(test, h);

	obj[KMALLOC_MAX_SIZE - 1] = 1;
	KUNIT_EXPECT_EQ(test, palloc_size(obj), KMALLOC_MAX_SIZE);
	test_heap_free(h, obj);
	expect_all_returned(test, h);
}

/* Small objects share a line without crossing one; others start on one. */
static void hwcache_align(struct kunit *test)
{
	unsigned int line = cache_line_size();

	for (unsigned int size = 24; size < 300; size += 48) {
		struct test_heap *h = NEW_HEAP(test, CACHE, size, PALLOC_HWCACHE_ALIGN);
		void **objs = alloc_objects(test, h, 50);

		for (unsigned int i = 0; i < 50; i++)
			KUNIT_ASSERT_LE(test, (unsigned long)objs[i] % line,
					line - min(size, line));
		free_objects(h, objs, 50);
	}
}

static void cache_of_a_structure(struct kunit *test)
{
	struct palloc_cache *c = PALLOC_CACHE(item, 0);
	struct item *item;

	KUNIT_ASSERT_NOT_NULL(test, c);
	item = palloc_cache_zalloc(c, GFP_KERNEL);
	KUNIT_EXPECT_TRUE(test, item && is_filled_with(item, 0, sizeof(*item)));
	KUNIT_EXPECT_EQ(test, (unsigned long)item % __alignof__(*item), 0);
	EXPECT_TEXT(test, read_file(test, DEBUGFS "heaps/item/stats"),
		    "*owner palloc_test\n*object_size %zu\n*", sizeof(*item));
	palloc_cache_free(c, item);
	palloc_cache_destroy(c);
}

static void bulk(struct kunit *test)
{
	static const size_t counts[] = { 0, 1, 16, SCALED(1000), SCALED(5000), 16 };
	struct test_heap *h = NEW_HEAP(test, CACHE, 48);
	void **objs = alloc_scratch(test, 5000 * sizeof(*objs));
	gfp_t gfp = GFP_KERNEL | __GFP_ZERO;

	for (unsigned int i = 0; i < ARRAY_SIZE(counts); i++) {
		size_t n = counts[i];

		KUNIT_ASSERT_TRUE(test, palloc_cache_alloc_bulk(h->cache, gfp, n, objs));
		expect_distinct(test, objs, n, 48);
		for (size_t j = 0; j < n; j++) {
			KUNIT_ASSERT_TRUE(test, is_filled_with(objs[j], 0, 48));
			memset(objs[j], 0xff, 48);
		}
		KUNIT_EXPECT_EQ(test, test_heap_get_stats(h).live_objects, n);
		palloc_cache_free_bulk(i % 2 ? h->cache : NULL, n, objs);
		KUNIT_EXPECT_EQ(test, test_heap_get_stats(h).live_objects, 0);
	}
}

static void bulk_is_all_or_none(struct kunit *test)
{
	struct test_heap *h = NEW_HEAP(test, CACHE, SZ_1K, .limit = SZ_256K);
	void **objs = alloc_scratch(test, 257 * sizeof(*objs));

	KUNIT_EXPECT_FALSE(test, palloc_cache_alloc_bulk(h->cache, GFP_KERNEL, 257, objs));
	KUNIT_EXPECT_EQ(test, test_heap_get_stats(h).live_objects, 0);
	KUNIT_ASSERT_TRUE(test, palloc_cache_alloc_bulk(h->cache, GFP_KERNEL, 256, objs));
	palloc_cache_free_bulk(h->cache, 256, objs);
}

/* The reserve serves while the cache is at its limit. */
static void mempool(struct kunit *test)
{
	struct test_heap *h = NEW_HEAP(test, CACHE, PAGE_SIZE, .limit = 8 * PAGE_SIZE);
	mempool_t *pool = palloc_mempool_create(3, h->cache);
	void *objs[8];

	KUNIT_ASSERT_NOT_NULL(test, pool);
	KUNIT_EXPECT_EQ(test, test_heap_get_stats(h).live_objects, 3);
	for (unsigned int i = 0; i < 8; i++) {
		objs[i] = mempool_alloc(pool, GFP_NOWAIT);
		KUNIT_ASSERT_NOT_NULL(test, objs[i]);
	}
	KUNIT_EXPECT_NULL(test, mempool_alloc(pool, GFP_NOWAIT));
	expect_distinct(test, objs, 8, PAGE_SIZE);
	for (unsigned int i = 0; i < 8; i++)
		mempool_free(objs[i], pool);
	KUNIT_EXPECT_EQ(test, test_heap_get_stats(h).live_objects, 3);
	mempool_destroy(pool);
	expect_all_returned(test, h);
}

static void fresh_slots_come_in_random_order(struct kunit *test)
{
	struct test_heap *h = NEW_HEAP(test, CACHE, 64), *twin = NEW_HEAP(test, CACHE, 64);
	unsigned int neighbours = 0, alike = 0, count = 2000;
	void **objs, **others;

	require_own_slabs(test);
	objs = alloc_objects(test, h, count);
	others = alloc_objects(test, twin, count);
	for (unsigned int i = 1; i < count; i++) {
		neighbours += abs(objs[i] - objs[i - 1]) == 64;
		alike += objs[i] - objs[i - 1] == others[i] - others[i - 1];
	}
	KUNIT_EXPECT_LT(test, neighbours, count / 8);
	KUNIT_EXPECT_LT(test, alike, count / 8);
	free_objects(h, objs, count);
	free_objects(twin, others, count);
}

static void free_rcu_waits_for_readers(struct kunit *test)
{
	struct test_heap *h = NEW_HEAP(test, CACHE, sizeof(struct item));
	size_t count = SCALED(1000), failed = 0, nr_corrupted = 0;
	void **objs = alloc_objects(test, h, count),
	     **later = alloc_scratch(test, count * sizeof(*later));

	rcu_read_lock();
	for (size_t i = 0; i < count; i++) {
		struct item *item = objs[i];

		item->value = -1;
		palloc_free_rcu(item, rcu);
	}
	mdelay(30);
	for (size_t i = 0; i < count; i++) {
		later[i] = test_heap_alloc(h, GFP_ATOMIC | __GFP_ZERO);
		failed += !later[i];
	}
	for (size_t i = 0; i < count; i++)
		nr_corrupted += ((struct item *)objs[i])->value != -1;
	rcu_read_unlock();

	KUNIT_EXPECT_EQ(test, failed, 0);
	KUNIT_EXPECT_EQ(test, nr_corrupted, 0);
	free_objects(h, later, count);
	expect_all_returned(test, h);
}

/* If it did not, there would be a report of a leak. */
static void destroy_waits_for_rcu_frees(struct kunit *test)
{
	struct test_heap *h = NEW_HEAP(test, CACHE, sizeof(struct item));
	struct item *item = alloc_or_abort(test, h);

	palloc_free_rcu(item, rcu);
	test_heap_destroy(h);
	KUNIT_EXPECT_FALSE(test, palloc_owns(item));
}

static void free_sensitive_wipes(struct kunit *test)
{
	struct test_heap *h = NEW_HEAP(test, PARTITION, 100);
	size_t size;
	void **objs;

	require_own_slabs(test);
	objs = alloc_objects(test, h, 2);
	size = palloc_size(objs[0]);
	memset(objs[0], 0x77, size);
	palloc_free_sensitive(objs[0]);
	KUNIT_EXPECT_TRUE(test, is_filled_with(objs[0], 0, size));
	KUNIT_EXPECT_EQ(test, test_heap_get_stats(h).live_objects, 1);
	test_heap_free(h, objs[1]);
}

static void scope_based_free(struct kunit *test)
{
#ifdef DEFINE_FREE
	struct test_heap *h = NEW_HEAP(test, PARTITION, 64);

	{
		void *obj __free(palloc) = alloc_or_abort(test, h);
		void *error __free(palloc) = ERR_PTR(-ENOMEM);

		KUNIT_EXPECT_TRUE(test, palloc_owns(obj) && !palloc_owns(error));
	}
	KUNIT_EXPECT_EQ(test, test_heap_get_stats(h).live_objects, 0);
#else
	kunit_skip(test, "needs cleanup.h");
#endif
}

/* The kernel gives the pages of the small objects to the large ones, which span two each. */
static void old_delegated_objects_hide_no_new_one(struct kunit *test)
{
	struct test_heap *small = NEW_HEAP(test, CACHE, SZ_1K, PALLOC_ACCOUNT);
	struct test_heap *large = NEW_HEAP(test, CACHE, SZ_8K, PALLOC_ACCOUNT);
	size_t count = SCALED(1000);
	void **objs = alloc_objects(test, small, 8 * count);

	free_objects(small, objs, 8 * count);
	objs = alloc_objects(test, large, count);
	for (size_t i = 0; i < count; i++) {
		for (size_t offset = 0; offset < SZ_8K; offset += SZ_1K)
			KUNIT_ASSERT_TRUE(test, palloc_owns(objs[i] + offset));
	}
	free_objects(large, objs, count);
}

static void owns_is_safe_for_any_address(struct kunit *test)
{
	struct test_heap *h = NEW_HEAP(test, CACHE, 200);
	void *obj = alloc_or_abort(test, h), *theirs = alloc_scratch(test, 200);

	KUNIT_EXPECT_TRUE(test, palloc_owns(obj) && palloc_owns(obj + 199));
	KUNIT_EXPECT_FALSE(test, palloc_owns(theirs) || palloc_owns(&obj) ||
			   palloc_owns(&test_seed));
	KUNIT_EXPECT_FALSE(test, palloc_owns(NULL) || palloc_owns(ZERO_SIZE_PTR) ||
			   palloc_owns(ERR_PTR(-1)));
	/* Addresses that differ in high bits alone are likely to share a place in any table. */
	for (unsigned int bit = 40; bit < 56; bit++)
		KUNIT_EXPECT_FALSE(test, palloc_owns((void *)((unsigned long)obj ^ BIT(bit))));
	test_heap_free(h, obj);
	test_heap_shrink(h);
	KUNIT_EXPECT_FALSE(test, palloc_owns(obj));
}

static unsigned long to_user(const void *from, unsigned long n)
{
	unsigned long left = palloc_copy_to_user(user_page_begin(), from, n);

	user_page_end();
	return left;
}

static unsigned long from_user(void *to, unsigned long n)
{
	unsigned long left = palloc_copy_from_user(to, user_page_begin(), n);

	user_page_end();
	return left;
}

static const struct test_heap copied[] = {
	{ CACHE, 128, .name = "cache" },
	{ CACHE, 128, PALLOC_ACCOUNT, "delegated" },
	{ CACHE, 128, PALLOC_SEALED, "sealed" },
	{ PARTITION, 128, .name = "partition" },
};

PARAMETERS_OF(copied);

static void user_copies_stay_in_the_object(struct kunit *test)
{
	struct test_heap *h = new_heap(test, test->param_value);
	char *source = alloc_or_abort(test, h), *target = alloc_or_abort(test, h);
	unsigned long left;

	memset(source, 's', 128);
	memset(target, 't', 128);
	KUNIT_EXPECT_EQ(test, to_user(source + 28, 100), 0);
	KUNIT_EXPECT_EQ(test, from_user(target + 28, 100), 0);
	KUNIT_EXPECT_TRUE(test,
			  is_filled_with(target, 't', 28) && is_filled_with(target + 28, 's', 100));

	EXPECT_REPORT(test, h, left = to_user(source + 28, 101),
		      "bad copy: 101 bytes at offset 28 leave a 128-byte object\nheap test0 *");
	KUNIT_EXPECT_EQ(test, left, 101);
	EXPECT_REPORT(test, h, left = from_user(target, 129),
		      "bad copy: 129 bytes at offset 0 leave a 128-byte object\nheap test0 *");
	KUNIT_EXPECT_TRUE(test, left == 129 && is_filled_with(target, 't', 28));
	test_heap_free(h, source);
	EXPECT_REPORT(test, h, left = to_user(source, 1),
		      "bad copy: the object is not live\nheap test0 *");
	KUNIT_EXPECT_EQ(test, left, 1);
	EXPECT_REPORT(test, NULL, left = to_user(&test_seed, 1),
		      "bad copy: the address is not in an object of palloc's\n");
	KUNIT_EXPECT_EQ(test, left, 1);
	test_heap_free(h, target);
}

static void size_of_what_is_no_object(struct kunit *test)
{
	struct test_heap *h = NEW_HEAP(test, CACHE, 64);
	void **objs = alloc_objects(test, h, 2);

	test_heap_free(h, objs[1]);
	EXPECT_REPORT(test, h, KUNIT_EXPECT_EQ(test, palloc_size(objs[1]), 0),
		      "bad size: the object is not live\nheap test0 (cache), 64-byte slot\n");
	EXPECT_REPORT(test, h, KUNIT_EXPECT_EQ(test, palloc_size(objs[0] + 8), 0),
		      "bad size: the pointer is not the start of an object\nheap test0 *");
	EXPECT_REPORT(test, NULL, KUNIT_EXPECT_EQ(test, palloc_size(objs), 0),
		      "bad size: the address is not in an object of palloc's\n");
	test_heap_free(h, objs[0]);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(sizes_and_alignments),
	KUNIT_CASE(largest_object),
	KUNIT_CASE(hwcache_align),
	KUNIT_CASE(cache_of_a_structure),
	KUNIT_CASE(bulk),
	KUNIT_CASE(bulk_is_all_or_none),
	KUNIT_CASE(mempool),
	KUNIT_CASE(fresh_slots_come_in_random_order),
	KUNIT_CASE(free_rcu_waits_for_readers),
	KUNIT_CASE(destroy_waits_for_rcu_frees),
	KUNIT_CASE(free_sensitive_wipes),
	KUNIT_CASE(scope_based_free),
	KUNIT_CASE(old_delegated_objects_hide_no_new_one),
	KUNIT_CASE(owns_is_safe_for_any_address),
	CASE_FOR_EACH(user_copies_stay_in_the_object, copied),
	KUNIT_CASE(size_of_what_is_no_object),
	{}
};

SUITE(cache);
