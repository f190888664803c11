// SPDX-License-Identifier: GPL-2.0
/* What may happen only once does, even when several callers ask for it at the same time. */
#include "fixture.h"

#define ROUNDS		24
#define RACE_OBJECTS	10000
#define NR_INTERRUPTS	300
#define INTERRUPT_PERIOD_NS	(100 * NSEC_PER_USEC)

struct race {
	struct palloc_partition *partition;
	void **created;		/* by each CPU in each round */
	size_t count;
	atomic_t arrived, stored;
};

static struct race *new_race(struct kunit *test)
{
	struct race *race = alloc_scratch(test, sizeof(*race));

	require_second_cpu(test);
	race->count = ROUNDS * num_online_cpus();
	race->created = alloc_scratch(test, race->count * sizeof(*race->created));
	return race;
}

static void wait_for_all(struct race *race, unsigned int round)
{
	atomic_inc(&race->arrived);
	while (atomic_read(&race->arrived) < (round + 1) * num_online_cpus())
		cond_resched();
}

static void store(struct race *race, void *created)
{
	race->created[atomic_fetch_inc(&race->stored)] = created;
}

static void create_same_name_caches(void *race)
{
	char name[16];

	for (unsigned int round = 0; round < ROUNDS; round++) {
		snprintf(name, sizeof(name), "twin%u", round);
		wait_for_all(race, round);
		store(race, palloc_cache_create(name, 64, NULL, 0));
	}
}

static void only_one_duplicate_name_gets_the_plain_label(struct kunit *test)
{
	struct race *race = new_race(test);
	const char *text, *row;
	char start[16];

	run_on_all_cpus(test, create_same_name_caches, race);
	text = read_file(test, DEBUGFS "slabinfo");
	for (unsigned int round = 0; round < ROUNDS; round++) {
		snprintf(start, sizeof(start), "\ntwin%u ", round);
		row = strstr(text, start);
		KUNIT_EXPECT_TRUE(test, row && !strstr(row + 1, start));
	}
	for (size_t i = 0; i < race->count; i++)
		palloc_cache_destroy(race->created[i]);
}

static void use_new_classes(void *data)
{
	struct race *race = data;

	for (unsigned int round = 0; round < ROUNDS; round++) {
		wait_for_all(race, round);
		store(race, palloc_alloc(race->partition, 8 * (round + 1), GFP_KERNEL_ACCOUNT));
	}
}

static void a_size_class_gets_one_delegate(struct kunit *test)
{
	struct race *race = new_race(test);
	struct palloc_stats stats;

	if (!file_exists("proc/slabinfo"))
		kunit_skip(test, "needs /proc/slabinfo");
	race->partition = palloc_partition_create("raced", NULL, 0);
	KUNIT_ASSERT_NOT_NULL(test, race->partition);
	run_on_all_cpus(test, use_new_classes, race);
	palloc_partition_stats(race->partition, &stats);
	KUNIT_EXPECT_EQ(test, stats.delegated, race->count);

	/* The newest caches come first. */
	KUNIT_EXPECT_TRUE(test, strstr(read_file(test, "proc/slabinfo"), "palloc-raced-"));
	for (size_t i = 0; i < race->count; i++)
		palloc_free(race->created[i]);
	palloc_partition_destroy(race->partition);
	KUNIT_EXPECT_NULL(test, strstr(read_file(test, "proc/slabinfo"), "palloc-raced-"));
}

struct free_race {
	const char *name;
	struct test_heap config;
	bool wipes;
};

static const struct free_race free_races[] = {
	{ "freelist", { CACHE, 64, PALLOC_SEALED } },
	{ "slow path", { CACHE, 64, PALLOC_SEALED }, .wipes = true },
	{ "pool", { POOL, 64, PALLOC_SEALED } },
};

PARAMETERS_OF(free_races);

struct timer_freer {
	const struct free_race *free_race;
	struct test_heap *heap;
	struct hrtimer timer;
	void *obj;		/* the one that the task is freeing */
	unsigned int frees;
};

static void free_current(struct timer_freer *in)
{
	if (in->free_race->wipes)
		palloc_free_sensitive(READ_ONCE(in->obj));
	else
		test_heap_free(in->heap, READ_ONCE(in->obj));
}

static enum hrtimer_restart free_from_timer(struct hrtimer *timer)
{
	struct timer_freer *in = container_of(timer, struct timer_freer, timer);

	free_current(in);
	hrtimer_forward_now(timer, INTERRUPT_PERIOD_NS);
	return ++in->frees < NR_INTERRUPTS ? HRTIMER_RESTART : HRTIMER_NORESTART;
}

/* Emulated CPUs seldom run at the same instant, but an interrupt can land inside a free. */
static void an_interrupted_sealed_free_wins_or_loses(struct kunit *test)
{
	struct timer_freer *in = alloc_scratch(test, sizeof(*in));
	void **objs = alloc_scratch(test, RACE_OBJECTS * sizeof(*objs));
	struct fixture *f = test->priv;

	in->free_race = test->param_value;
	in->heap = new_heap(test, &in->free_race->config);
	setup_hrtimer(&in->timer, HRTIMER_MODE_REL_PINNED_SOFT, free_from_timer);
	set_for_test(test, PARAMETERS "report_burst", "1");
	pr_info("guest: expect palloc_report\n");
	for (unsigned int round = 0; round < ROUNDS && in->frees < NR_INTERRUPTS; round++) {
		for (size_t i = 0; i < RACE_OBJECTS; i++)
			objs[i] = alloc_or_abort(test, in->heap);
		in->obj = objs[0];
		hrtimer_start(&in->timer, INTERRUPT_PERIOD_NS, HRTIMER_MODE_REL_PINNED_SOFT);
		for (size_t i = 0; i < RACE_OBJECTS; i++) {
			WRITE_ONCE(in->obj, objs[i]);
			free_current(in);
		}
		hrtimer_cancel(&in->timer);
		/* Stop at once if both have won, as the heap is then broken. */
		KUNIT_ASSERT_EQ(test, count_errors(test), f->errors + in->frees);
	}
	pr_info("guest: expect nothing\n");
	f->errors += in->frees;
	if (!in->frees)
		kunit_skip(test, "the timer is too coarse");
	expect_all_returned(test, in->heap);
}

struct timer_getter {
	struct palloc_pool *pool;
	struct hrtimer timer;
	void *held_obj;		/* held from one interrupt to the next */
	unsigned int gets;
};

static enum hrtimer_restart get_and_hold(struct hrtimer *timer)
{
	struct timer_getter *timer_getter = container_of(timer, struct timer_getter, timer);

	palloc_pool_put(timer_getter->pool, xchg(&timer_getter->held_obj,
						 palloc_pool_get(timer_getter->pool, GFP_ATOMIC)));
	hrtimer_forward_now(timer, INTERRUPT_PERIOD_NS);
	WRITE_ONCE(timer_getter->gets, timer_getter->gets + 1);
	return timer_getter->gets < NR_INTERRUPTS ? HRTIMER_RESTART : HRTIMER_NORESTART;
}

static void an_interrupted_get_shares_no_object(struct kunit *test)
{
	struct timer_getter *timer_getter = alloc_scratch(test, sizeof(*timer_getter));
	bool shared = false;
	void *obj;

	timer_getter->pool = NEW_HEAP(test, POOL, 64)->pool;
	setup_hrtimer(&timer_getter->timer, HRTIMER_MODE_REL_PINNED_SOFT, get_and_hold);
	hrtimer_start(&timer_getter->timer, INTERRUPT_PERIOD_NS, HRTIMER_MODE_REL_PINNED_SOFT);
	while (!shared && READ_ONCE(timer_getter->gets) < NR_INTERRUPTS) {
		obj = palloc_pool_get(timer_getter->pool, GFP_KERNEL);
		shared = obj && obj == READ_ONCE(timer_getter->held_obj);
		if (!shared)
			palloc_pool_put(timer_getter->pool, obj);
		cond_resched();
	}
	hrtimer_cancel(&timer_getter->timer);
	palloc_pool_put(timer_getter->pool, timer_getter->held_obj);
	KUNIT_EXPECT_FALSE(test, shared);
}

/* Free @obj a second time, as a CPU does that read its state before the first free wrote it. */
static void free_as_if_racing(struct test_heap *h, void *obj)
{
	struct palloc_slab *slab;
	size_t index;

	rcu_read_lock_sched();
	slab = __palloc_lookup_slab(obj);
	if (__palloc_slot_at(slab, obj, &index))
		slab->state[index] = PALLOC_LIVE;
	rcu_read_unlock_sched();
	test_heap_free(h, obj);
}

static void racing_frees_are_detected_at_the_slab(struct kunit *test)
{
	struct test_heap *h = NEW_HEAP(test, CACHE, PAGE_SIZE / 2);
	void **objs;

	require_own_slabs(test);
	/* Both lie in the first slab, which a miscount would release. */
	objs = alloc_objects(test, h, 2);
	exercise_heap(test, h);
	EXPECT_REPORT(test, h,
		      (test_heap_free(h, objs[0]), free_as_if_racing(h, objs[0]),
		       test_heap_shrink(h)),
		      "double free: two frees of one object raced\nheap test0 (cache)\n");
	KUNIT_ASSERT_TRUE(test, palloc_owns(objs[1]));
	exercise_heap(test, h);
	test_heap_free(h, objs[1]);
	expect_all_returned(test, h);
}

struct late_free {
	struct rcu_head rcu;
	void *obj;
};

static void free_late(struct rcu_head *head)
{
	palloc_free(container_of(head, struct late_free, rcu)->obj);
}

/* At its limit, a heap that has had an RCU free waits for RCU's callbacks inside the realloc. */
static void a_free_during_the_realloc_is_refused(struct kunit *test)
{
	struct test_heap *h = NEW_HEAP(test, PARTITION, SZ_64K, .limit = SZ_256K);
	struct late_free *late = alloc_scratch(test, sizeof(*late));
	struct fixture *f = test->priv;
	void *moved;

	require_own_slabs(test);
	palloc_free_rcu((struct late_free *)alloc_or_abort(test, h), rcu);
	late->obj = alloc_or_abort(test, h);
	/* The kind of report depends on whether the new object lands on the old one's pages. */
	pr_info("guest: expect palloc_report\n");
	call_rcu(&late->rcu, free_late);
	moved = palloc_realloc(h->partition, late->obj, SZ_256K, GFP_KERNEL);
	pr_info("guest: expect nothing\n");
	f->errors++;
	KUNIT_EXPECT_NULL(test, moved);
	rcu_barrier();
	palloc_free(moved);
	expect_all_returned(test, h);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(racing_frees_are_detected_at_the_slab),
	KUNIT_CASE(a_free_during_the_realloc_is_refused),
	KUNIT_CASE(only_one_duplicate_name_gets_the_plain_label),
	KUNIT_CASE(a_size_class_gets_one_delegate),
	CASE_FOR_EACH(an_interrupted_sealed_free_wins_or_loses, free_races),
	KUNIT_CASE(an_interrupted_get_shares_no_object),
	{}
};

SUITE(races);
