// SPDX-License-Identifier: GPL-2.0
/*
 * Every call that allocates or frees an object under compat.h. Writing to the parameter
 * with a test's name runs it on a new cache, which then has to be empty. palloc_owns() tells who
 * served an object; the rest is the kernel's interface.
 */
#include <linux/list_lru.h>
#include <linux/mempool.h>
#include <linux/mm.h>
#include <linux/mman.h>
#include <linux/module.h>
#include <linux/palloc.h>
#include <linux/slab.h>

#include "stock.h"

/* Several slabs and magazines, so that both the fast and the slow path run. */
#define MANY		1000
#define ITEM_SIZE	sizeof(struct item)
#define PATTERN		0x5a

struct item {
	char data[104];
	struct rcu_head rcu;
	char tail[8];
};

static struct kmem_cache *cache;
static void *objs[MANY];
static bool failed;

static bool check_condition(bool holds, const char *condition, int line)
{
	if (!holds && !failed)
		pr_err("calls: line %d: %s\n", line, condition);
	failed |= !holds;
	return holds;
}

#define EXPECT(condition) check_condition(condition, #condition, __LINE__)

static int run_on_new_cache(const char *text, const struct kernel_param *param)
{
	void (*function)(void) = param->arg;

	failed = false;
	cache = KMEM_CACHE(item, SLAB_PANIC);
	function();
	EXPECT(!cache || !kmem_cache_shrink(cache));
	kmem_cache_destroy(cache);
	return failed ? -EIO : 0;
}

static const struct kernel_param_ops run_ops = { .set = run_on_new_cache };

/* A step is part of a test in guest.sh. "modinfo -F test" lists the standalone tests. */
#define DEFINE_STEP(name)					\
	static void run_##name(void);				\
	module_param_cb(name, &run_ops, run_##name, 0200);	\
	static void run_##name(void)
#define DEFINE_TEST(name)	MODULE_INFO(test, #name); DEFINE_STEP(name)

static bool filled(const void *obj, int byte)
{
	return !memchr_inv(obj, byte, ITEM_SIZE);
}

static struct item *new_item(void)
{
	struct item *item = kmem_cache_alloc(cache, GFP_KERNEL | __GFP_NOFAIL);

	EXPECT(palloc_owns(item));
	return memset(item, PATTERN, sizeof(*item));
}

/* Of palloc's, of the handle's own and, if @kmalloced, of kmalloc()'s, by turns. */
static void alloc_mixed(bool kmalloced)
{
	for (int i = 0; i < MANY; i++) {
		if (i % 3 == 0)
			objs[i] = new_item();
		else if (i % 3 == 1 && kmalloced)
			objs[i] = kmalloc(ITEM_SIZE, GFP_KERNEL | __GFP_NOFAIL);
		else
			objs[i] = stock_alloc(cache);
		EXPECT(objs[i] && palloc_owns(objs[i]) == (i % 3 == 0));
	}
}

/* Pass objects of every origin to a function, which may be the kernel's own by its address. */
static void free_mixed_with(void (*free_function)(const void *obj))
{
	alloc_mixed(true);
	for (int i = 0; i < MANY; i++)
		free_function(objs[i]);
	free_function(NULL);
}

DEFINE_TEST(alloc_and_free)
{
	for (int round = 0; round < 3; round++) {
		alloc_mixed(false);
		EXPECT(kmem_cache_shrink(cache));
		for (int i = 0; i < MANY; i++)
			kmem_cache_free(cache, objs[i]);
	}
}

DEFINE_TEST(zalloc_and_node)
{
	for (int i = 0; i < MANY; i++) {
		kmem_cache_free(cache, new_item());
		objs[i] = i % 2 ? kmem_cache_zalloc(cache, GFP_KERNEL) :
				  kmem_cache_alloc_node(cache, GFP_KERNEL | __GFP_ZERO, 0);
		EXPECT(palloc_owns(objs[i]) && filled(objs[i], 0));
	}
	kmem_cache_free_bulk(cache, MANY, objs);
}

DEFINE_TEST(kfree)
{
	free_mixed_with(kfree);
	kfree(ZERO_SIZE_PTR);
}

DEFINE_TEST(kfree_const)
{
	free_mixed_with(kfree_const);
}

DEFINE_TEST(kvfree)
{
	free_mixed_with(kvfree);
	kvfree(kvmalloc(KMALLOC_MAX_SIZE + 1, GFP_KERNEL));
#ifdef HAVE_KVFREE_ATOMIC
	free_mixed_with(kvfree_atomic);
#endif
}

static void scoped_free(const void *obj)
{
	const void *scoped __free(kfree) = obj;
}

DEFINE_TEST(scoped_kfree)
{
	free_mixed_with(scoped_free);
}

/* The neighbour keeps the slab, so the freed object can still be read. */
static void wipes(void (*free_function)(const void *obj))
{
	struct item *item = new_item(), *neighbour = new_item();

	free_function(item);
	EXPECT(filled(item, 0) && filled(neighbour, PATTERN));
	free_function(neighbour);
	free_mixed_with(free_function);
}

static void wipe_and_kvfree(const void *obj)
{
	kvfree_sensitive(obj, ITEM_SIZE);
}

DEFINE_TEST(kfree_sensitive)
{
	wipes(kfree_sensitive);
	wipes(wipe_and_kvfree);
}

DEFINE_TEST(kfree_rcu)
{
	struct item *item = new_item();

	rcu_read_lock();
	kfree_rcu(item, rcu);
	for (int i = 0; i < MANY; i++) {
		objs[i] = kmem_cache_zalloc(cache, GFP_ATOMIC);
		EXPECT(objs[i] && objs[i] != item);
	}
	EXPECT(!memchr_inv(item->data, PATTERN, sizeof(item->data)));
	rcu_read_unlock();
	for (int i = 0; i < MANY; i++)
		kvfree_rcu((struct item *)objs[i], rcu);

	kfree_rcu_mightsleep(new_item());
	item = kmalloc(ITEM_SIZE, GFP_KERNEL);
	kfree_rcu(item, rcu);
}

DEFINE_TEST(ksize)
{
	alloc_mixed(true);
	for (int i = 0; i < MANY; i++)
		EXPECT(ksize(objs[i]) == ITEM_SIZE);
	EXPECT(kmem_cache_size(cache) == ITEM_SIZE);
	kfree_bulk(MANY, objs);
}

DEFINE_TEST(krealloc)
{
	void *grown, *moved = krealloc(new_item(), 1000, GFP_KERNEL | __GFP_NOFAIL);

	EXPECT(!palloc_owns(moved) && filled(moved, PATTERN) && ksize(moved) >= 1000);
	grown = krealloc(moved, 2000, GFP_KERNEL | __GFP_NOFAIL);
	EXPECT(filled(grown, PATTERN) && ksize(grown) >= 2000);
	kfree(grown);
	EXPECT(krealloc(new_item(), 0, GFP_KERNEL) == ZERO_SIZE_PTR);
}

DEFINE_TEST(bulk)
{
	if (!EXPECT(kmem_cache_alloc_bulk(cache, GFP_KERNEL, MANY, objs)))
		return;
	for (int i = 0; i < MANY; i++)
		EXPECT(palloc_owns(objs[i]));
	kmem_cache_free_bulk(cache, MANY, objs);
	alloc_mixed(false);
	kmem_cache_free_bulk(cache, MANY, objs);
	alloc_mixed(true);
	kfree_bulk(MANY, objs);
}

static void use_mempool(mempool_t *pool)
{
	if (!EXPECT(pool))
		return;
	for (int i = 0; i < MANY; i++) {
		objs[i] = mempool_alloc(pool, GFP_KERNEL);
		EXPECT(palloc_owns(objs[i]));
	}
	for (int i = 0; i < MANY; i++)
		mempool_free(objs[i], pool);
	mempool_free(stock_alloc(cache), pool);
	mempool_destroy(pool);
}

DEFINE_TEST(mempool)
{
	use_mempool(mempool_create_slab_pool(16, cache));
	use_mempool(mempool_create(16, mempool_alloc_slab, mempool_kfree, cache));
}

DEFINE_TEST(foreign_handle)
{
	void *obj = kmem_cache_alloc(stock_cache, GFP_KERNEL | __GFP_NOFAIL);

	EXPECT(!palloc_owns(obj));
	stock_free(stock_cache, obj);
	kmem_cache_free(stock_cache, stock_alloc(stock_cache));
	if (EXPECT(kmem_cache_alloc_bulk(stock_cache, GFP_KERNEL, MANY, objs)))
		kmem_cache_free_bulk(stock_cache, MANY, objs);
	EXPECT(!kmem_cache_shrink(stock_cache));
	stock_free(cache, stock_alloc(cache));
}

static void construct(void *obj)
{
	memset(obj, PATTERN, ITEM_SIZE);
}

/* @made has a constructor, and an alignment of 256. */
static void check_shape(struct kmem_cache *made)
{
	if (!EXPECT(made))
		return;
	for (int i = 0; i < MANY; i++) {
		objs[i] = kmem_cache_alloc(made, GFP_KERNEL | __GFP_NOFAIL);
		EXPECT(palloc_owns(objs[i]) && filled(objs[i], PATTERN));
		EXPECT(IS_ALIGNED((unsigned long)objs[i], 256));
	}
	kmem_cache_free_bulk(made, MANY, objs);
	kmem_cache_destroy(made);
}

DEFINE_TEST(every_create)
{
	size_t size = ITEM_SIZE;

	check_shape(kmem_cache_create("classic", size, 256, SLAB_TYPESAFE_BY_RCU, construct));
	check_shape(kmem_cache_create_usercopy("no_window", size, 256, 0, 0, 0, construct));
#ifdef kmem_cache_create
	struct kmem_cache_args args = { .align = 256, .ctor = construct };
	struct kmem_cache *plain = kmem_cache_create("no_args", size, NULL, 0);

	check_shape(kmem_cache_create("args", size, &args, SLAB_HWCACHE_ALIGN));
	objs[0] = kmem_cache_alloc(plain, GFP_KERNEL | __GFP_NOFAIL);
	EXPECT(palloc_owns(objs[0]));
	kmem_cache_free(plain, objs[0]);
	kmem_cache_destroy(plain);
#endif
	kmem_cache_destroy(NULL);
}

/* SLUB would merge these. There are enough for their hashes to collide. */
DEFINE_TEST(many_duplicate_names)
{
	static struct kmem_cache *twins[150];

	for (int i = 0; i < ARRAY_SIZE(twins); i++) {
		twins[i] = kmem_cache_create("twin", 64 + i / 2 * 8, 0, SLAB_PANIC, NULL);
		objs[i] = kmem_cache_alloc(twins[i], GFP_KERNEL | __GFP_NOFAIL);
		EXPECT(!i || twins[i] != twins[i - 1]);
		EXPECT(ksize(objs[i]) == 64 + i / 2 * 8);
	}
	for (int i = 0; i < ARRAY_SIZE(twins); i++) {
		kmem_cache_free(twins[i], objs[i]);
		kmem_cache_destroy(twins[i]);
	}
}

/* The rest are steps of the tests in guest.sh, which looks at debugfs and the log. */

static struct kmem_cache *listed[8];

/* Whether palloc serves a call, whose object is freed again. */
static bool served(struct kmem_cache *s, void *obj)
{
	bool owned = palloc_owns(obj);

	if (EXPECT(obj))
		kmem_cache_free(s, obj);
	return owned;
}

static void list(int i, struct kmem_cache *s, bool by_palloc)
{
	listed[i] = s;
	EXPECT(s && served(s, kmem_cache_alloc(s, GFP_KERNEL)) == by_palloc);
}

DEFINE_STEP(list)
{
	struct list_lru lru;

	list(0, kmem_cache_create("a plain one", 64, 0, SLAB_RECLAIM_ACCOUNT, NULL), true);
	list(1, kmem_cache_create("accounted", 64, 0, SLAB_ACCOUNT, NULL), !SLAB_ACCOUNT);
	list(2, kmem_cache_create_usercopy("a window", 64, 0, 0, 8, 16, NULL), true);
	list(3, kmem_cache_create("poisoned", 64, 0, SLAB_POISON, NULL), false);
	list(4, kmem_cache_create("unwanted", 64, 0, 0, NULL), false);
	list(5, kmem_cache_create("odd", 96, 24, 0, NULL), false);

	list(6, kmem_cache_create("detours", 64, 0, 0, NULL), true);
	EXPECT(!served(listed[6], kmem_cache_alloc(listed[6], GFP_KERNEL_ACCOUNT)));
	if (EXPECT(!list_lru_init(&lru))) {
		EXPECT(!served(listed[6], kmem_cache_alloc_lru(listed[6], &lru, GFP_KERNEL)));
		list_lru_destroy(&lru);
	}

#ifdef kmem_cache_alloc_from_sheaf
	struct kmem_cache_args args = { .sheaf_capacity = 32 };

	list(7, kmem_cache_create("sheaved", 64, &args, 0), false);
#endif
}

DEFINE_STEP(unlist)
{
	for (int i = 0; i < ARRAY_SIZE(listed); i++)
		kmem_cache_destroy(listed[i]);
}

DEFINE_STEP(forget_cache)
{
	EXPECT(kmem_cache_create("forgotten_" KBUILD_MODNAME, 64, 0, 0, NULL));
}

/* SLUB warns, and keeps the cache valid. Three frees follow, which palloc refuses. */
DEFINE_STEP(free_after_destroy)
{
	struct kmem_cache *destroyed = cache;

	for (int i = 0; i < 4; i++)
		objs[i] = new_item();
	kmem_cache_destroy(destroyed);
	cache = NULL;
	rcu_barrier();
	/* Whatever was freed with the cache is reused by now. */
	for (int i = 0; i < 20; i++)
		kmem_cache_destroy(kmem_cache_create("other", 64, 0, SLAB_NOLEAKTRACE, NULL));

	EXPECT(kmem_cache_size(destroyed) == ITEM_SIZE);
	kmem_cache_free(destroyed, objs[0]);
	kmem_cache_free_bulk(destroyed, 1, objs + 1);
	kfree_sensitive(objs[2]);
	EXPECT(filled(objs[3], PATTERN));
}

DEFINE_TEST(kfree_rcu_under_raw_lock)
{
	static DEFINE_RAW_SPINLOCK(lock);

	for (int i = 0; i < MANY; i++) {
		struct item *item = new_item();

		raw_spin_lock_irq(&lock);
		kfree_rcu(item, rcu);
		raw_spin_unlock_irq(&lock);
	}
}

/* Copies that SLUB allows: within the window, or of a constant size. The rest abort or fail. */
DEFINE_STEP(user_window)
{
	struct kmem_cache *windowed = kmem_cache_create_usercopy("window", 64, 0, 0, 8, 16, NULL);
	unsigned long addr = vm_mmap(NULL, 0, PAGE_SIZE, PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS, 0);
	void *obj = kmem_cache_zalloc(windowed, GFP_KERNEL | __GFP_NOFAIL);
	void __user *user = (void __user *)addr;
	size_t bytes = 16;
	loff_t pos = 0;

	OPTIMIZER_HIDE_VAR(bytes);
	EXPECT(palloc_owns(obj));
	EXPECT(!copy_to_user(user, obj + 8, bytes) && !copy_from_user(obj + 8, user, bytes));
	EXPECT(!copy_to_user(user, obj, 64));
	EXPECT(simple_read_from_buffer(user, PAGE_SIZE, &pos, obj + 8, bytes + 1) == -EFAULT);
	kmem_cache_free(windowed, obj);
	kmem_cache_destroy(windowed);
	vm_munmap(addr, PAGE_SIZE);
}

DEFINE_STEP(double_kfree)
{
	struct item *item = new_item(), *neighbour = new_item();

	kmem_cache_free(cache, item);
	kfree(item);
	kfree(neighbour);
}

/*
 * Lose every tenth object to @free_function. The others must not notice, nor may any slot be
 * reused.
 */
static void stray(void (*free_function)(void *obj), int count)
{
	for (int i = 0; i < MANY; i++)
		objs[i] = new_item();
	for (int i = 0; i < count; i++)
		free_function(objs[i * 10]);
	for (int i = 0; i < MANY; i++) {
		kmem_cache_free(cache, kmem_cache_zalloc(cache, GFP_KERNEL | __GFP_NOFAIL));
		kfree(memset(stock_alloc(cache), 0, ITEM_SIZE));
		free_pages(__get_free_pages(GFP_KERNEL | __GFP_ZERO, i % 4), i % 4);
	}
	for (int i = 0; i < MANY; i++) {
		EXPECT(page_ref_count(virt_to_head_page(objs[i])) < 0);
		if (i % 10 || i / 10 >= count) {
			EXPECT(filled(objs[i], PATTERN));
			kmem_cache_free(cache, objs[i]);
		}
	}
	kmem_cache_destroy(cache);
	cache = NULL;
}

static void stock_free_here(void *obj)
{
	stock_free(cache, obj);
}

DEFINE_STEP(stray_kfree)
{
	stray(stock_kfree, 3);
}

DEFINE_STEP(stray_kmem_cache_free)
{
	stray(stock_free_here, 3);
}

DEFINE_STEP(stray_dma_fence_free)
{
	stray(stock_fence_put, 1);
}

MODULE_DESCRIPTION("Tests of the calls that compat.h redirects");
MODULE_LICENSE("GPL");
