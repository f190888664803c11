// SPDX-License-Identifier: GPL-2.0
/*
 * The addresses of sealed heaps. This is the only file that touches page tables.
 *
 * A heap reserves chunks of vmalloc space by mapping the zero page all over them and then clearing
 * the entries. It cuts chunks into runs, with a guard page on each side, and a run belongs to one
 * bucket for good. A slab commits pages to a run, which needs no flush and so works in any context.
 * Decommitting has to interrupt every CPU, so it is left to those who can sleep.
 */
#include <linux/sched/isolation.h>
#include <linux/sched/mm.h>
#include <linux/smp.h>
#include <linux/vmalloc.h>

#include "page/page.h"

#define CHUNK_BYTES	SZ_16M
/* Atomic callers cannot reserve, so this much stays ahead of them. */
#define SPARE_BYTES	SZ_8M
/* Pages that one interrupt flushes. */
#define FLUSH_PAGES	512

#if defined(CONFIG_X86_64) && !defined(CONFIG_UML)
#include <asm/cpufeature.h>

/*
 * Modules have no way to flush kernel addresses but the instruction itself. With both PTI and PCID
 * it misses other address spaces, and Xen keeps its own page tables.
 */
static bool can_unmap(void)
{
	return !(boot_cpu_has(X86_FEATURE_PTI) && boot_cpu_has(X86_FEATURE_PCID)) &&
	       !boot_cpu_has(X86_FEATURE_XENPV) && !housekeeping_enabled(HK_TYPE_TICK);
}

/* Map @page, or nothing, at @addr. Returns the page that was there. */
static struct page *exchange_page(unsigned long addr, struct page *page)
{
	unsigned int level;
	pte_t *entry = lookup_address(addr, &level);
	pte_t old = ptep_get(entry);

	set_pte(entry, page ? pfn_pte(page_to_pfn(page), PAGE_KERNEL) : __pte(0));
	return pte_none(old) ? NULL : pte_page(old);
}

static void flush_page(unsigned long addr)
{
	asm volatile("invlpg (%0)" : : "r" (addr) : "memory");
}
#else
static bool can_unmap(void) { return false; }
static struct page *exchange_page(unsigned long addr, struct page *page) { return NULL; }
static void flush_page(unsigned long addr) { }
#endif

struct palloc_run {
	struct palloc_run *next;	/* seal->lock */
	unsigned long start;
};

struct chunk {
	struct list_head list;		/* seal->lock */
	void *start;
	unsigned long cursor, end;	/* seal->lock; what no run has yet */
};

struct palloc_seal {
	raw_spinlock_t lock;
	struct list_head open;		/* lock; chunks that may have room, oldest first */
	struct list_head closed;	/* lock */
	size_t spare;			/* lock; room in the open chunks */
	size_t reserved;		/* lock */
};

/* Entries that were cleared, and their pages, which must wait for the flush. */
struct unmapping {
	struct palloc_heap *heap;
	struct list_head pages;
	unsigned int nr_pages, nr_ranges;
	struct {
		unsigned long start, end;
	} ranges[32];
};

static void flush_ranges(void *data)
{
	const struct unmapping *u = data;

	for (unsigned int i = 0; i < u->nr_ranges; i++) {
		for (unsigned long addr = u->ranges[i].start; addr < u->ranges[i].end;
		     addr += PAGE_SIZE)
			flush_page(addr);
	}
}

static void free_page_list(struct palloc_heap *heap, struct list_head *pages)
{
	struct page *page, *next;

	list_for_each_entry_safe(page, next, pages, lru) {
		list_del(&page->lru);
		palloc_page_free(heap, page);
	}
}

static void unmap_finish(struct unmapping *u)
{
	if (!u->nr_pages)
		return;
	on_each_cpu(flush_ranges, u, true);
	free_page_list(u->heap, &u->pages);
	u->nr_pages = 0;
	u->nr_ranges = 0;
	cond_resched();
}

static void unmap_range(struct unmapping *u, unsigned long addr, size_t bytes)
{
	struct page *page;

	for (unsigned long end = addr + bytes; addr < end; addr += PAGE_SIZE) {
		if (u->nr_pages == FLUSH_PAGES || u->nr_ranges == ARRAY_SIZE(u->ranges))
			unmap_finish(u);
		if (!u->nr_ranges || u->ranges[u->nr_ranges - 1].end != addr)
			u->ranges[u->nr_ranges++].start = addr;
		u->ranges[u->nr_ranges - 1].end = addr + PAGE_SIZE;
		u->nr_pages++;
		page = exchange_page(addr, NULL);
		if (page != ZERO_PAGE(0))
			list_add(&page->lru, &u->pages);
	}
}

/* vmap() allocates page tables with GFP_KERNEL, whatever the caller may do. */
static void *map_zero_page(size_t bytes, gfp_t gfp)
{
	bool scoped = (gfp & GFP_KERNEL) != GFP_KERNEL;
	unsigned int scope = scoped ? memalloc_noio_save() : 0;
	size_t count = bytes >> PAGE_SHIFT;
	struct page **pages = kvmalloc_array(count, sizeof(*pages), GFP_KERNEL | __GFP_NOWARN);
	void *start = NULL;

	if (pages) {
		memset_p((void **)pages, ZERO_PAGE(0), count);
		start = vmap(pages, count, VM_MAP, PAGE_KERNEL_RO);
		kvfree(pages);
	}
	if (scoped)
		memalloc_noio_restore(scope);
	return start;
}

/* Add a chunk with at least @room. Sleeps. */
static int reserve_chunk(struct palloc_heap *heap, size_t room, gfp_t gfp)
{
	struct unmapping u = { .heap = heap, .pages = LIST_HEAD_INIT(u.pages) };
	size_t bytes = max_t(size_t, room + PAGE_SIZE, CHUNK_BYTES);
	struct palloc_seal *seal = heap->seal;
	struct chunk *chunk;

	chunk = kmalloc(sizeof(*chunk), palloc_meta_gfp(gfp));
	if (!chunk)
		return -ENOMEM;
	chunk->start = map_zero_page(bytes, gfp);
	if (!chunk->start) {
		kfree(chunk);
		return -ENOMEM;
	}
	unmap_range(&u, (unsigned long)chunk->start, bytes);
	unmap_finish(&u);
	chunk->cursor = (unsigned long)chunk->start + PAGE_SIZE;
	chunk->end = (unsigned long)chunk->start + bytes;

	raw_spin_lock_irq(&seal->lock);
	list_add_tail(&chunk->list, &seal->open);
	seal->spare += chunk->end - chunk->cursor;
	seal->reserved += bytes;
	raw_spin_unlock_irq(&seal->lock);
	return 0;
}

void palloc_seal_top_up(struct palloc_heap *heap)
{
	if (heap->seal && READ_ONCE(heap->seal->spare) < SPARE_BYTES)
		reserve_chunk(heap, 0, GFP_KERNEL);
}

/* Cut @bytes and a guard page from the first chunk that has them. Returns 0 if none does. */
static unsigned long cut_range(struct palloc_seal *seal, size_t bytes, size_t align)
	__must_hold(&seal->lock)
{
	struct chunk *chunk, *passed, *next;
	unsigned long start;

	lockdep_assert_held(&seal->lock);
	list_for_each_entry(chunk, &seal->open, list) {
		start = ALIGN(chunk->cursor, align);
		if (start + bytes + PAGE_SIZE > chunk->end)
			continue;
		seal->spare -= start + bytes + PAGE_SIZE - chunk->cursor;
		chunk->cursor = start + bytes + PAGE_SIZE;

		/* Give up what is left of older chunks, so that the search stays short. */
		list_for_each_entry_safe(passed, next, &seal->open, list) {
			if (passed == chunk)
				break;
			seal->spare -= passed->end - passed->cursor;
			list_move(&passed->list, &seal->closed);
		}
		return start;
	}
	return 0;
}

static size_t run_bytes(const struct palloc_bucket *bucket)
{
	return PAGE_SIZE << bucket->max_order;
}

static unsigned long cut_run(struct palloc_bucket *bucket, gfp_t gfp)
{
	size_t align = max_t(size_t, bucket->align, PAGE_SIZE);
	struct palloc_heap *heap = bucket->heap;
	struct palloc_seal *seal = heap->seal;
	unsigned long start, flags;

	/* vmap() would refuse, however often it was asked. */
	if (PFN_UP(run_bytes(bucket) + align) >= totalram_pages()) {
		if (!(gfp & __GFP_NOWARN))
			palloc_heap_err(heap, "a sealed range of %zu bytes exceeds all memory",
					run_bytes(bucket));
		return 0;
	}
	for (;;) {
		raw_spin_lock_irqsave(&seal->lock, flags);
		start = cut_range(seal, run_bytes(bucket), align);
		raw_spin_unlock_irqrestore(&seal->lock, flags);
		if (READ_ONCE(seal->spare) < SPARE_BYTES)
			palloc_work_queue(&heap->prepare_work);
		if (start || !gfpflags_allow_blocking(gfp))
			return start;
		if (!reserve_chunk(heap, run_bytes(bucket) + align, gfp))
			continue;
		if (!(gfp & __GFP_NOFAIL))
			return 0;
		memalloc_retry_wait(gfp);
	}
}

static struct palloc_run *run_get(struct palloc_bucket *bucket, gfp_t gfp)
{
	struct palloc_seal *seal = bucket->heap->seal;
	struct palloc_run *run;
	unsigned long flags;

	raw_spin_lock_irqsave(&seal->lock, flags);
	run = bucket->runs;
	if (run)
		bucket->runs = run->next;
	raw_spin_unlock_irqrestore(&seal->lock, flags);
	if (run)
		return run;

	run = kmalloc(sizeof(*run), palloc_meta_gfp(gfp));
	if (!run)
		return NULL;
	run->start = cut_run(bucket, gfp);
	if (run->start)
		return run;
	kfree(run);
	return NULL;
}

static void run_put(struct palloc_bucket *bucket, struct palloc_run *run)
{
	struct palloc_seal *seal = bucket->heap->seal;
	unsigned long flags;

	raw_spin_lock_irqsave(&seal->lock, flags);
	run->next = bucket->runs;
	bucket->runs = run;
	raw_spin_unlock_irqrestore(&seal->lock, flags);
}

/* Put pages behind a run of @slab's bucket. Nothing is mapped unless all of it can be. */
void *palloc_seal_commit(struct palloc_slab *slab, gfp_t gfp, int node,
			 enum palloc_depot_id *depot_id)
{
	struct palloc_heap *heap = slab->bucket->heap;
	struct page *page, *next;
	bool from_reserve = false;
	unsigned long addr;
	LIST_HEAD(pages);

	slab->run = run_get(slab->bucket, gfp);
	if (!slab->run)
		return NULL;
	for (unsigned int i = 0; i < slab->nr_pages; i++) {
		page = palloc_page_alloc(slab->bucket, gfp, node, 0);
		if (!page) {
			free_page_list(heap, &pages);
			run_put(slab->bucket, slab->run);
			return NULL;
		}
		/* The list overwrites the mark of a reserve page. */
		from_reserve |= page_is_pfmemalloc(page);
		*depot_id = from_reserve ? PALLOC_DEPOT_RESERVE : palloc_page_depot_id(page);
		list_add_tail(&page->lru, &pages);
		if (gfpflags_allow_blocking(gfp))
			cond_resched();
	}

	addr = slab->run->start;
	list_for_each_entry_safe(page, next, &pages, lru) {
		list_del(&page->lru);
		exchange_page(addr, page);
		addr += PAGE_SIZE;
	}
	slab->backing = PALLOC_BACKING_SEALED;
	return (void *)slab->run->start;
}

/* Free the pages of the sealed ones among @slabs, which have left the map. Sleeps. */
void palloc_seal_decommit(struct palloc_heap *heap, struct llist_node *slabs)
{
	struct unmapping u = { .heap = heap, .pages = LIST_HEAD_INIT(u.pages) };
	struct palloc_slab *slab;

	llist_for_each_entry(slab, slabs, link) {
		if (slab->run)
			unmap_range(&u, slab->run->start, palloc_slab_bytes(slab));
	}
	unmap_finish(&u);
	llist_for_each_entry(slab, slabs, link) {
		if (slab->run)
			run_put(slab->bucket, slab->run);
	}
}

size_t palloc_seal_reserved(const struct palloc_heap *heap)
{
	return heap->seal ? READ_ONCE(heap->seal->reserved) : 0;
}

/* Where pages cannot be unmapped the heap gets no seal, and keeps them instead. */
int palloc_seal_create(struct palloc_heap *heap)
{
	if (!can_unmap())
		return 0;
	heap->seal = kzalloc(sizeof(*heap->seal), GFP_KERNEL);
	if (!heap->seal)
		return -ENOMEM;
	raw_spin_lock_init(&heap->seal->lock);
	INIT_LIST_HEAD(&heap->seal->open);
	INIT_LIST_HEAD(&heap->seal->closed);
	return reserve_chunk(heap, 0, GFP_KERNEL);
}

/* If objects were @leaked their addresses stay mapped, and reserved, for good. */
void palloc_seal_destroy(struct palloc_heap *heap, bool leaked)
{
	struct palloc_seal *seal = heap->seal;
	struct palloc_bucket *bucket;
	struct chunk *chunk, *next;
	struct palloc_run *run;

	if (!seal)
		return;
	palloc_for_each_bucket(bucket, heap) {
		while ((run = bucket->runs)) {
			bucket->runs = run->next;
			kfree(run);
		}
	}
	list_splice(&seal->open, &seal->closed);
	list_for_each_entry_safe(chunk, next, &seal->closed, list) {
		if (!leaked)
			vunmap(chunk->start);
		kfree(chunk);
	}
	kfree(seal);
}
