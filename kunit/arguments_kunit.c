// SPDX-License-Identifier: GPL-2.0
/* A bad argument gets NULL and one line that names it. NULL is good for whatever frees. */
#include "fixture.h"

#define CANNOT		"cannot create \"bad\": "
#define UNKNOWN_FLAG	((__force palloc_flags_t)0x40000000)

static struct palloc_cache *cache_with(struct palloc_cache_args args, palloc_flags_t flags)
{
	return palloc_cache_create("bad", 64, &args, flags);
}

static void bad_sizes(struct kunit *test)
{
	unsigned long most = KMALLOC_MAX_SIZE;

	EXPECT_REFUSAL(test, palloc_cache_create("bad", 0, NULL, 0),
		       CANNOT "size 0 is not from 1 to %lu\n", most);
	EXPECT_REFUSAL(test, palloc_cache_create("bad", most + 1, NULL, 0),
		       CANNOT "size %lu is not from 1 to %lu\n", most + 1, most);
	EXPECT_REFUSAL(test, palloc_pool_create("bad", 0, NULL, 0),
		       CANNOT "size 0 is not from 1 to %lu\n", most);
	EXPECT_REFUSAL(test, palloc_pool_create("bad", UINT_MAX, NULL, 0),
		       CANNOT "size %u is not from 1 to %lu\n", UINT_MAX, most);
	EXPECT_REFUSAL(test, palloc_local_create("bad", 0, 0),
		       CANNOT "size 0 is not from 1 to 32768\n");
	EXPECT_REFUSAL(test, palloc_local_create("bad", SZ_32K + 1, 0),
		       CANNOT "size 32769 is not from 1 to 32768\n");
}

static void bad_alignments_and_limits(struct kunit *test)
{
	EXPECT_REFUSAL(test, cache_with((struct palloc_cache_args){ .align = 24 }, 0),
		       CANNOT "alignment 24 is not a power of two\n");
	EXPECT_REFUSAL(test, cache_with((struct palloc_cache_args){ .align = SZ_2G }, 0),
		       CANNOT "alignment 2147483648 is above %lu\n", KMALLOC_MAX_SIZE);
	EXPECT_REFUSAL(test, cache_with((struct palloc_cache_args){ .limit = 100 }, 0),
		       CANNOT "the limit is less than one page\n");
}

static void bad_names(struct kunit *test)
{
	char *name = alloc_scratch(test, 242);

	EXPECT_REFUSAL(test, palloc_cache_create(NULL, 64, NULL, 0),
		       "cannot create a cache heap: the name is NULL\n");
	EXPECT_REFUSAL(test, palloc_partition_create(NULL, NULL, 0),
		       "cannot create a partition heap: the name is NULL\n");
	EXPECT_REFUSAL(test, palloc_local_create(NULL, 64, 0),
		       "cannot create a local heap: the name is NULL\n");
	EXPECT_REFUSAL(test, palloc_pool_create(NULL, 64, NULL, 0),
		       "cannot create a pool heap: the name is NULL\n");
	EXPECT_REFUSAL(test, palloc_partition_create("", NULL, 0),
		       "cannot create \"\": the name is empty\n");
	EXPECT_REFUSAL(test, palloc_partition_create(memset(name, 'x', 241), NULL, 0),
		       "cannot create \"x*\": the name is longer than 240 bytes, once escaped\n");
	/* The name cannot forge a second line. */
	EXPECT_REFUSAL(test, palloc_cache_create("a\nb", 0, NULL, 0),
		       "cannot create \"a\\\\*b\": size 0 is not from 1 to %lu\n",
		       KMALLOC_MAX_SIZE);
}

static void unknown_flags(struct kunit *test)
{
	const char *line = CANNOT "unknown flags 0x40000000\n";

	EXPECT_REFUSAL(test, palloc_cache_create("bad", 8, NULL, UNKNOWN_FLAG), "%s", line);
	EXPECT_REFUSAL(test, palloc_partition_create("bad", NULL, UNKNOWN_FLAG), "%s", line);
	EXPECT_REFUSAL(test, palloc_local_create("bad", 8, UNKNOWN_FLAG), "%s", line);
	EXPECT_REFUSAL(test, palloc_pool_create("bad", 8, NULL, UNKNOWN_FLAG | PALLOC_DEBUG), "%s",
		       line);
}

static void unsupported_flag_combinations(struct kunit *test)
{
	const char *wipes =
		CANNOT "PALLOC_QUARANTINE would wipe objects that have to keep their state\n";
	const char *only_caches = CANNOT "PALLOC_TYPESAFE_BY_RCU is only for caches\n";
	palloc_flags_t typesafe = PALLOC_TYPESAFE_BY_RCU;
	struct palloc_cache_args none = {}, ctor = { .ctor = construct_nothing };

	EXPECT_REFUSAL(test, cache_with(ctor, PALLOC_QUARANTINE), "%s", wipes);
	EXPECT_REFUSAL(test, cache_with(none, PALLOC_QUARANTINE | typesafe), "%s", wipes);
	EXPECT_REFUSAL(test, palloc_pool_create("bad", 8, NULL, PALLOC_QUARANTINE), "%s", wipes);
	EXPECT_REFUSAL(test, palloc_partition_create("bad", NULL, typesafe), "%s", only_caches);
	EXPECT_REFUSAL(test, palloc_local_create("bad", 8, typesafe), "%s", only_caches);
	EXPECT_REFUSAL(test, palloc_pool_create("bad", 8, NULL, typesafe), "%s", only_caches);
	EXPECT_REFUSAL(test, cache_with(none, PALLOC_SEALED | PALLOC_ACCOUNT),
		       CANNOT
		       "PALLOC_ACCOUNT needs the kernel's slabs, which PALLOC_SEALED rules out\n");
	EXPECT_REFUSAL(test, cache_with(none, PALLOC_SEALED | PALLOC_DMA32),
		       CANNOT "PALLOC_DMA32 is for DMA, which PALLOC_SEALED rules out\n");
	KUNIT_EXPECT_FALSE(test, file_exists(DEBUGFS "heaps/bad"));
}

static void bad_allocations(struct kunit *test)
{
	struct test_heap *h = NEW_HEAP(test, PARTITION, 64);
	struct palloc_partition *p = h->partition;
	unsigned long most = KMALLOC_MAX_SIZE;

	EXPECT_REFUSAL(test, palloc_alloc(p, most + 1, GFP_KERNEL),
		       "heap test0: size %lu is above the maximum of %lu\n", most + 1, most);
	EXPECT_REFUSAL(test, palloc_kvalloc(p, INT_MAX + 1UL, GFP_KERNEL),
		       "heap test0: size 2147483648 is above the maximum of 2147483647\n");
	EXPECT_REFUSAL(test, palloc_alloc_aligned(p, 64, 48, GFP_KERNEL),
		       "heap test0: alignment 48 is not a power of two\n");
	EXPECT_REFUSAL(test, palloc_alloc_aligned(p, 64, 0, GFP_KERNEL),
		       "heap test0: alignment 0 is not a power of two\n");
	EXPECT_REFUSAL(test, palloc_alloc_node(p, 64, GFP_KERNEL, MAX_NUMNODES),
		       "heap test0: there is no node %d\n", MAX_NUMNODES);
	EXPECT_REFUSAL(test, palloc_alloc_node(p, 64, GFP_KERNEL, -2),
		       "heap test0: there is no node -2\n");
	EXPECT_REFUSAL(test, palloc_alloc(p, 64, GFP_KERNEL | GFP_DMA32),
		       "heap test0: GFP_DMA32 needs a heap created with PALLOC_DMA32\n");
	KUNIT_EXPECT_EQ(test, read_stat(test, h, "failures"), 7);
	exercise_heap(test, h);
}

/* Callers who pass on a size from user space ask for no message. */
static void sizes_that_overflow(struct kunit *test)
{
	struct palloc_partition *p = NEW_HEAP(test, PARTITION)->partition;
	gfp_t gfp = GFP_KERNEL | __GFP_NOWARN;
	size_t half = SIZE_MAX / 2 + 2;
	struct flexible {
		long count;
		u16 items[];
	};

	log_watch(test);
	KUNIT_EXPECT_NULL(test, palloc_alloc(p, SIZE_MAX, gfp));
	KUNIT_EXPECT_NULL(test, palloc_kvalloc(p, SIZE_MAX, gfp));
	KUNIT_EXPECT_NULL(test, palloc_alloc_aligned(p, SIZE_MAX, 64, gfp));
	KUNIT_EXPECT_NULL(test, palloc_alloc_aligned(p, 1, BIT(63), gfp));
	KUNIT_EXPECT_NULL(test, palloc_calloc(p, half, 2, gfp));
	KUNIT_EXPECT_NULL(test, palloc_new_array(p, u16, half, gfp));
	KUNIT_EXPECT_NULL(test, palloc_new_flex(p, struct flexible, items, half, gfp));
	KUNIT_EXPECT_NULL(test, palloc_new_flex(p, struct flexible, items, half - 7, gfp));
	KUNIT_EXPECT_STREQ(test, log_read(test), "");
}

static void bad_mempools(struct kunit *test)
{
	struct palloc_cache *c = NEW_HEAP(test, CACHE, 64)->cache;

	EXPECT_REFUSAL(test, palloc_mempool_create(4, NULL),
		       "cannot create a mempool: the cache is NULL\n");
	EXPECT_REFUSAL(test, palloc_mempool_create(-1, c),
		       "cannot create a mempool: min_nr is negative\n");
}

static void null_is_accepted(struct kunit *test)
{
	struct { struct rcu_head rcu; } *none = NULL;
	void *nulls[2] = {};

	log_watch(test);
	for (enum heap_kind kind = CACHE; kind <= POOL; kind++) {
		struct test_heap *h = NEW_HEAP(test, kind, 64);

		exercise_heap(test, h);
		test_heap_free(h, NULL);
		test_heap_destroy(h);
		/* Now it is the heap that is NULL. */
		test_heap_free(h, NULL);
		test_heap_shrink(h);
		test_heap_destroy(h);
	}
	palloc_cache_free_bulk(NEW_HEAP(test, CACHE, 64)->cache, ARRAY_SIZE(nulls), nulls);
	palloc_free_sensitive(NULL);
	palloc_free_rcu(none, rcu);
	palloc_buffer_put(NULL);
	palloc_arena_reset(NULL);
	palloc_arena_release(NULL);
	KUNIT_EXPECT_EQ(test, palloc_size(NULL), 0);
	KUNIT_EXPECT_STREQ(test, log_read(test), "");
}

static struct kunit_case cases[] = {
	KUNIT_CASE(bad_sizes),
	KUNIT_CASE(bad_alignments_and_limits),
	KUNIT_CASE(bad_names),
	KUNIT_CASE(unknown_flags),
	KUNIT_CASE(unsupported_flag_combinations),
	KUNIT_CASE(bad_allocations),
	KUNIT_CASE(sizes_that_overflow),
	KUNIT_CASE(bad_mempools),
	KUNIT_CASE(null_is_accepted),
	{}
};

SUITE(arguments);
