// SPDX-License-Identifier: GPL-2.0
/* Partitions: size classes, realloc, kvalloc, and objects that are counted by type. */
#include "fixture.h"

struct point {
	int x, y;
};

struct polygon {
	long count;
	struct point corners[];
} __aligned(64);

static struct palloc_partition *bound;
PALLOC_BIND(point, struct point, bound)

static void *assert_allocated(struct kunit *test, void *obj)
{
	KUNIT_ASSERT_FALSE(test, ZERO_OR_NULL_PTR(obj));
	return obj;
}

/* Each class is tried at both ends. Where DMA needs wide alignment, that comes on top. */
static void expect_rounding(struct kunit *test, struct palloc_partition *p, unsigned int divisor)
{
	size_t usable;

	for (size_t size = 1; size <= SZ_32K; size = usable + 1) {
		void *obj = assert_allocated(test, palloc_alloc(p, size, GFP_KERNEL)), *fullest;

		usable = palloc_size(obj);
		KUNIT_ASSERT_GE(test, usable, size);
		KUNIT_EXPECT_LE(test, usable, ALIGN(max_t(size_t, size + size / divisor, 128),
						    PALLOC_MIN_ALIGN));
		fullest = assert_allocated(test, palloc_alloc(p, usable, GFP_KERNEL));
		KUNIT_EXPECT_EQ(test, palloc_size(fullest), usable);
		palloc_free(fullest);
		palloc_free(obj);
	}
}

/* The classes of a sealed heap are fine from the start. Others split as engine_kunit.c shows. */
static void rounding_is_bounded(struct kunit *test)
{
	expect_rounding(test, NEW_HEAP(test, PARTITION)->partition, 2);
	expect_rounding(test, NEW_HEAP(test, PARTITION, 0, PALLOC_SEALED)->partition, 8);
}

static __always_inline void expect_one_class(struct kunit *test, struct palloc_partition *p,
					     size_t size)
{
	void *constant = assert_allocated(test, palloc_zalloc(p, size, GFP_KERNEL));
	void *variable = assert_allocated(test, palloc_alloc(p, opaque(size), GFP_KERNEL));

	KUNIT_ASSERT_EQ(test, palloc_size(constant), palloc_size(variable));
	KUNIT_ASSERT_TRUE(test, is_filled_with(constant, 0, palloc_size(constant)));
	palloc_free(memset(constant, 0xff, size));
	palloc_free(memset(variable, 0xff, size));
}

/* The compiler works out the class of a constant, and zeroes it, in another way. */
static void constant_sizes_get_the_same_class(struct kunit *test)
{
	struct palloc_partition *p = NEW_HEAP(test, PARTITION)->partition;

	for (unsigned int i = 0; i < 100; i++) {
		expect_one_class(test, p, 1);
		expect_one_class(test, p, 57);
		expect_one_class(test, p, 257);
		expect_one_class(test, p, SZ_32K);
	}
}

static void large_objects(struct kunit *test)
{
	struct test_heap *h = NEW_HEAP(test, PARTITION);

	for (size_t size = SZ_32K + 1; size < 2 * KMALLOC_MAX_SIZE; size = 2 * size + 1) {
		size_t asked = min_t(size_t, size, KMALLOC_MAX_SIZE);
		void *obj = assert_allocated(test, palloc_alloc(h->partition, asked, GFP_KERNEL));

		KUNIT_EXPECT_GE(test, palloc_size(obj), asked);
		KUNIT_EXPECT_TRUE(test, virt_addr_valid(obj) && palloc_owns(obj + asked - 1));
		KUNIT_EXPECT_EQ(test, test_heap_get_stats(h).live_bytes, palloc_size(obj));
		palloc_free(obj);
	}
	expect_all_returned(test, h);
}

static void aligned_objects(struct kunit *test)
{
	struct palloc_partition *p = NEW_HEAP(test, PARTITION)->partition;
	void *objs[4];

	for (size_t align = 1; align <= SZ_128K; align *= 2) {
		for (size_t i = 0; i < ARRAY_SIZE(objs); i++) {
			objs[i] = assert_allocated(test, palloc_alloc_aligned(p, 1 + 700 * i, align,
									      GFP_KERNEL));
			KUNIT_EXPECT_EQ(test, (unsigned long)objs[i] % align, 0);
			KUNIT_EXPECT_GT(test, palloc_size(objs[i]), 700 * i);
		}
		palloc_cache_free_bulk(NULL, ARRAY_SIZE(objs), objs);
	}
}

static void realloc_stays_within_its_class(struct kunit *test)
{
	struct test_heap *h = NEW_HEAP(test, PARTITION, 1001);
	void *obj = alloc_or_abort(test, h);
	size_t usable = palloc_size(obj);

	KUNIT_EXPECT_PTR_EQ(test, palloc_realloc(h->partition, obj, usable, GFP_KERNEL), obj);
	KUNIT_EXPECT_PTR_EQ(test, palloc_realloc(h->partition, obj, 1001, GFP_KERNEL), obj);
	palloc_free(obj);
}

static void realloc_keeps_contents_and_type(struct kunit *test)
{
	struct test_heap *h = NEW_HEAP(test, PARTITION);
	struct palloc_partition *p = h->partition;
	void *obj = assert_allocated(test, palloc_new(p, u64, GFP_KERNEL));
	size_t size = sizeof(u64);

	/* With __GFP_ZERO, whatever it gains is zero, even if it was once part of the object. */
	for (unsigned int step = 0; step < 300; step++) {
		size_t next = 1 + random_below(test, step % 3 ? size + size / 2 : 16 << step % 14);

		obj = assert_allocated(test, palloc_realloc(p, memset(obj, step | 1, size), next,
							    GFP_KERNEL | __GFP_ZERO));
		size = min(size, next);
		KUNIT_ASSERT_TRUE(test, is_filled_with(obj, step | 1, size));
		KUNIT_ASSERT_TRUE(test, is_filled_with(obj + size, 0, next - size));
		KUNIT_ASSERT_TRUE(test, is_kmalloc_aligned(obj, next));
		size = next;
	}
	EXPECT_TEXT(test, read_heap_file(test, h, "types"), "*type\n1 %zu u64\n", palloc_size(obj));
	KUNIT_EXPECT_PTR_EQ(test, palloc_realloc(p, obj, 0, GFP_KERNEL), ZERO_SIZE_PTR);
	expect_all_returned(test, h);
}

static void failed_realloc_leaves_the_object(struct kunit *test)
{
	struct test_heap *h = NEW_HEAP(test, PARTITION, .limit = SZ_64K);
	void *obj = assert_allocated(test, palloc_realloc(h->partition, NULL, 100, GFP_KERNEL));
	gfp_t gfp = GFP_KERNEL | __GFP_NOWARN;

	memset(obj, 'r', 100);
	KUNIT_EXPECT_NULL(test, palloc_realloc(h->partition, obj, SZ_128K, gfp));
	KUNIT_EXPECT_NULL(test, palloc_realloc(h->partition, obj, SIZE_MAX, gfp));
	KUNIT_EXPECT_TRUE(test, is_filled_with(obj, 'r', 100));
	KUNIT_EXPECT_EQ(test, test_heap_get_stats(h).live_objects, 1);
	palloc_free(obj);
}

static void free_it(void *obj)
{
	palloc_free(obj);
}

static void kvalloc_passes_the_largest_order(struct kunit *test)
{
	struct test_heap *h = NEW_HEAP(test, PARTITION);
	size_t size = KMALLOC_MAX_SIZE + 1;
	void *small = assert_allocated(test, palloc_kvalloc(h->partition, 100, GFP_KERNEL));
	char *obj =
		assert_allocated(test, palloc_kvalloc(h->partition, size, GFP_KERNEL | __GFP_ZERO));

	KUNIT_EXPECT_TRUE(test, virt_addr_valid(small) && is_vmalloc_addr(obj));
	KUNIT_EXPECT_TRUE(test, is_filled_with(obj, 0, size) && palloc_owns(obj + size - 1));
	KUNIT_EXPECT_GE(test, palloc_size(obj), size);
	KUNIT_EXPECT_LE(test, test_heap_get_stats(h).live_bytes, size + size / 8);

	obj[size - 1] = 'k';
	obj = assert_allocated(test, palloc_realloc(h->partition, obj, size + SZ_1M, GFP_KERNEL));
	KUNIT_EXPECT_EQ(test, obj[size - 1], 'k');
	run_in_context(IN_HARDIRQ, free_it, obj);
	palloc_free(small);
	expect_all_returned(test, h);
}

static void kvrealloc_grows_out_of_contiguous_memory(struct kunit *test)
{
	struct test_heap *h = NEW_HEAP(test, PARTITION);
	gfp_t gfp = GFP_KERNEL | __GFP_ZERO;
	size_t size = 0;
	void *obj = NULL;

	for (size_t next = 100; size <= KMALLOC_MAX_SIZE; size = next, next *= 3) {
		obj = assert_allocated(test, palloc_kvrealloc(h->partition, obj, next, gfp));
		KUNIT_ASSERT_TRUE(test, is_filled_with(obj, 'k', size));
		KUNIT_ASSERT_TRUE(test, is_filled_with(obj + size, 0, next - size));
		memset(obj, 'k', next);
	}
	KUNIT_EXPECT_PTR_EQ(test, palloc_kvrealloc(h->partition, obj, 0, gfp), ZERO_SIZE_PTR);
	expect_all_returned(test, h);
}

static void duplicates(struct kunit *test)
{
	struct palloc_partition *p = NEW_HEAP(test, PARTITION)->partition;
	void *objs[] = {
		assert_allocated(test, palloc_strdup(p, "palloc", GFP_KERNEL)),
		assert_allocated(test, palloc_strdup(p, "", GFP_KERNEL)),
		assert_allocated(test, palloc_memdup(p, "a\0b", 3, GFP_KERNEL)),
		assert_allocated(test, palloc_calloc(p, 30, 7, GFP_KERNEL)),
	};

	KUNIT_EXPECT_STREQ(test, (char *)objs[0], "palloc");
	KUNIT_EXPECT_STREQ(test, (char *)objs[1], "");
	KUNIT_EXPECT_EQ(test, memcmp(objs[2], "a\0b", 3), 0);
	KUNIT_EXPECT_TRUE(test, palloc_size(objs[3]) >= 210 && is_filled_with(objs[3], 0, 210));
	KUNIT_EXPECT_NULL(test, palloc_strdup(p, NULL, GFP_KERNEL));
	palloc_cache_free_bulk(NULL, ARRAY_SIZE(objs), objs);
}

static void objects_are_counted_by_type(struct kunit *test)
{
	struct test_heap *h = NEW_HEAP(test, PARTITION, 5000), *other = NEW_HEAP(test, PARTITION);
	struct palloc_partition *p = h->partition;
	struct polygon *polygon = palloc_new_flex(p, struct polygon, corners, 999, GFP_KERNEL);
	void *objs[] = {
		assert_allocated(test, polygon),
		alloc_or_abort(test, h),
		assert_allocated(test, palloc_new(p, struct point, GFP_KERNEL)),
		assert_allocated(test, palloc_new_array(p, struct point, 100, GFP_KERNEL)),
		assert_allocated(test, palloc_new(other->partition, struct point, GFP_KERNEL)),
	};

	KUNIT_EXPECT_EQ(test, (unsigned long)polygon % __alignof__(*polygon), 0);
	KUNIT_EXPECT_GE(test, palloc_size(polygon), struct_size(polygon, corners, 999));
	KUNIT_EXPECT_TRUE(test, is_filled_with(polygon, 0, struct_size(polygon, corners, 999)));
	EXPECT_TEXT(test, read_heap_file(test, h, "types"),
		    "live_objects live_bytes type\n1 %zu struct polygon\n1 %zu (other)\n2 %zu struct point\n",
		    palloc_size(objs[0]), palloc_size(objs[1]),
		    palloc_size(objs[2]) + palloc_size(objs[3]));
	EXPECT_TEXT(test, read_heap_file(test, other, "types"), "*type\n1 %zu struct point\n",
		    palloc_size(objs[4]));
	palloc_cache_free_bulk(NULL, ARRAY_SIZE(objs), objs);
	KUNIT_EXPECT_STREQ(test, read_heap_file(test, h, "types"),
			   "live_objects live_bytes type\n");
}

static void bound_types(struct kunit *test)
{
	struct test_heap *h = NEW_HEAP(test, PARTITION);
	struct test_heap *other = NEW_HEAP(test, PARTITION, sizeof(struct point));
	struct point *point, *foreign = alloc_or_abort(test, other);

	bound = h->partition;
	for (int i = 0; i < 200; i++) {
		point = assert_allocated(test, point_new(GFP_KERNEL));
		KUNIT_ASSERT_FALSE(test, point->x || point->y);
		*point = (struct point){ i, ~i };
		point_delete(point);
	}
	point_delete(NULL);
	point = assert_allocated(test, point_new(GFP_KERNEL));
	EXPECT_TEXT(test, read_heap_file(test, h, "types"), "*type\n1 * struct point\n");
	EXPECT_REPORT(test, h, point_delete(foreign),
		      "wrong heap: an object of test1 was freed into test0\nheap test1 *");
	EXPECT_REPORT(test, h, palloc_free((char *)point + 4),
		      "interior free: *\nheap test0 (partition), *-byte slot, type struct point\n");
	point_delete(point);
	test_heap_free(other, foreign);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(rounding_is_bounded),
	KUNIT_CASE(constant_sizes_get_the_same_class),
	KUNIT_CASE(large_objects),
	KUNIT_CASE(aligned_objects),
	KUNIT_CASE(realloc_stays_within_its_class),
	KUNIT_CASE(realloc_keeps_contents_and_type),
	KUNIT_CASE(failed_realloc_leaves_the_object),
	KUNIT_CASE(kvalloc_passes_the_largest_order),
	KUNIT_CASE(kvrealloc_grows_out_of_contiguous_memory),
	KUNIT_CASE(duplicates),
	KUNIT_CASE(objects_are_counted_by_type),
	KUNIT_CASE(bound_types),
	{}
};

SUITE(partition);
