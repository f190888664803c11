// SPDX-License-Identifier: GPL-2.0
/*
 * Direct buffers. Each is a slab of one slot whose pages have ordinary reference counts, so a user
 * mapping or a pin keeps its pages alive without keeping the buffer. A buffer is cached for reuse
 * only if, at its last put, nobody else holds any of them.
 */
#include <linux/hash.h>
#include <linux/scatterlist.h>
#include <linux/seq_file.h>
#include <linux/uio.h>
#include <linux/vmalloc.h>

#include "api/api.h"

/* How far to look for a cached buffer of the right length. */
#define MAX_PROBES	32

struct palloc_buffer {
	struct kvec vec;
	refcount_t refs;
	int node;			/* of the CPU that asked for it */
	struct palloc_slot slot;
	struct list_head by_age;	/* cache->lock, like the rest */
	struct hlist_node by_size;
	unsigned long period;		/* when it was cached */
};

static unsigned int nr_pages(const struct palloc_buffer *b)
{
	return PFN_UP(b->vec.iov_len);
}

static struct page *page_nr(const struct palloc_buffer *b, unsigned long index)
{
	void *addr = b->vec.iov_base + index * PAGE_SIZE;

	return is_vmalloc_addr(addr) ? vmalloc_to_page(addr) : virt_to_page(addr);
}

static bool held_by_others(const struct palloc_buffer *b)
{
	for (unsigned int i = 0; i < nr_pages(b); i++) {
		if (page_ref_count(page_nr(b, i)) != 1)
			return true;
	}
	return false;
}

static void buffer_free(struct palloc_buffer *b)
{
	palloc_slot_recycle(&b->slot);
	kfree(b);
}

static struct hlist_head *size_list(struct palloc_buffer_cache *cache, unsigned int pages)
{
	return &cache->by_size[hash_32(pages, ilog2(PALLOC_BUFFER_LISTS))];
}

static void count_cached(struct palloc_buffer_cache *cache, const struct palloc_buffer *b,
			 long sign) __must_hold(&cache->lock)
{
	struct palloc_bucket *bucket = b->slot.slab->bucket;

	lockdep_assert_held(&cache->lock);
	cache->bytes += sign * nr_pages(b) * PAGE_SIZE;
	WRITE_ONCE(bucket->nr_held, bucket->nr_held + sign);
	WRITE_ONCE(bucket->held_bytes, cache->bytes);
}

static void remove_cached(struct palloc_buffer_cache *cache, struct palloc_buffer *b)
	__must_hold(&cache->lock)
{
	list_del(&b->by_age);
	hlist_del(&b->by_size);
	count_cached(cache, b, -1);
}

/* Free the oldest buffers, until at most @bytes remain and none from before @period. */
static void evict_buffers(struct palloc_buffer_cache *cache, size_t bytes, unsigned long period)
{
	struct palloc_buffer *b;
	unsigned long flags;
	long quota;

	spin_lock_irqsave(&cache->lock, flags);
	/* Other CPUs may add buffers as fast as we free them, so stop after those of now. */
	quota = cache->bytes;
	while (quota > 0 && cache->bytes) {
		b = list_last_entry(&cache->by_age, struct palloc_buffer, by_age);
		if (cache->bytes <= bytes && b->period >= period)
			break;
		quota -= nr_pages(b) * PAGE_SIZE;
		remove_cached(cache, b);
		spin_unlock_irqrestore(&cache->lock, flags);
		buffer_free(b);
		spin_lock_irqsave(&cache->lock, flags);
	}
	spin_unlock_irqrestore(&cache->lock, flags);
}

static void cache_put(struct palloc_buffer_cache *cache, struct palloc_buffer *b, size_t limit)
{
	unsigned long flags;
	bool over;

	spin_lock_irqsave(&cache->lock, flags);
	b->period = cache->period;
	list_add(&b->by_age, &cache->by_age);
	hlist_add_head(&b->by_size, size_list(cache, nr_pages(b)));
	count_cached(cache, b, 1);
	over = cache->bytes > limit;
	spin_unlock_irqrestore(&cache->lock, flags);
	if (over)
		evict_buffers(cache, limit, 0);
	palloc_reclaim_arm();
}

static struct palloc_buffer *cache_get(struct palloc_buffer_cache *cache, size_t size,
				       bool may_reuse)
{
	struct palloc_buffer *b, *found = NULL;
	unsigned int probes = may_reuse ? MAX_PROBES : 0;
	unsigned long flags;

	spin_lock_irqsave(&cache->lock, flags);
	hlist_for_each_entry(b, size_list(cache, PFN_UP(size)), by_size) {
		if (!probes--)
			break;
		if (nr_pages(b) == PFN_UP(size) && b->node == numa_node_id()) {
			found = b;
			remove_cached(cache, b);
			break;
		}
	}
	cache->hits += !!found;
	cache->misses += !found;
	spin_unlock_irqrestore(&cache->lock, flags);
	return found;
}

static struct palloc_buffer *buffer_new(struct palloc_partition *p, struct palloc_request *req)
{
	struct palloc_buffer *b = kmalloc(sizeof(*b), palloc_meta_gfp(req->gfp));

	if (!b)
		return NULL;
	if (gfpflags_allow_blocking(req->gfp))
		palloc_heap_release_deferred(p->heap);
	b->vec.iov_base = palloc_partition_alloc_slot(p, PALLOC_ROLE_BUFFER, req->size, req);
	if (!b->vec.iov_base) {
		kfree(b);
		return NULL;
	}
	b->slot = palloc_slot_of(b->vec.iov_base);
	b->node = numa_node_id();
	return b;
}

static void buffer_renew(struct palloc_buffer *b, const struct palloc_request *req)
{
	memset(b->vec.iov_base, 0, palloc_slab_bytes(b->slot.slab));
	if (palloc_debugged(b->slot.slab->bucket->heap))
		palloc_debug_alloc(&b->slot, req);
	WRITE_ONCE(*b->slot.state, PALLOC_IN_BUFFER);
}

/**
 * palloc_buffer_alloc() - allocate a direct buffer
 * @p: The partition that accounts for it. A buffer is never sealed or quarantined.
 * @size: From 1 to %INT_MAX. To %KMALLOC_MAX_SIZE if the call cannot sleep, needs a DMA zone or has
 *	%__GFP_THISNODE.
 * @gfp: As for kmalloc().
 *
 * The buffer starts on a page, and all of its pages are zeroed. They need not be contiguous.
 *
 * Context: Wherever kmalloc() with @gfp is legal.
 * Return: The buffer, with one reference; or NULL.
 */
struct palloc_buffer *palloc_buffer_alloc(struct palloc_partition *p, size_t size, gfp_t gfp)
{
	size_t max_size = palloc_may_vmalloc(gfp | p->heap->gfp) ? INT_MAX : KMALLOC_MAX_SIZE;
	struct palloc_request req = PALLOC_REQUEST(size, gfp | __GFP_ZERO);
	struct palloc_buffer *b;

	if (!size || size > max_size) {
		palloc_heap_err(p->heap, "a buffer's size is from 1 to %zu, not %zu", max_size,
				size);
		return palloc_count_failure(p->heap, NULL);
	}
	if (palloc_should_fail(p->heap, gfp))
		return palloc_count_failure(p->heap, NULL);

	req.tag = PALLOC_IN_BUFFER;
	b = cache_get(&palloc_shared(p)->buffers, size, !(gfp & __PALLOC_GFP_SLOW));
	if (b)
		buffer_renew(b, &req);
	else
		b = buffer_new(p, &req);
	if (b) {
		b->vec.iov_len = size;
		refcount_set(&b->refs, 1);
	}
	return palloc_count_failure(p->heap, b);
}
EXPORT_SYMBOL_GPL(palloc_buffer_alloc);

/**
 * palloc_buffer_addr() - a buffer's kernel address, which never changes
 * @b: The buffer.
 *
 * Context: Any.
 * Return: The address. It may be vmalloc's.
 */
void *palloc_buffer_addr(const struct palloc_buffer *b)
{
	return b->vec.iov_base;
}
EXPORT_SYMBOL_GPL(palloc_buffer_addr);

/**
 * palloc_buffer_size() - a buffer's size
 * @b: The buffer.
 *
 * Context: Any.
 * Return: The size that was asked for.
 */
size_t palloc_buffer_size(const struct palloc_buffer *b)
{
	return b->vec.iov_len;
}
EXPORT_SYMBOL_GPL(palloc_buffer_size);

/**
 * palloc_buffer_iter() - describe the start of a buffer as an iterator
 * @b: The buffer, which has to outlive @it.
 * @it: Set up.
 * @dir: %ITER_SOURCE or %ITER_DEST.
 * @len: How many bytes. More than the buffer has is logged, and cut to its size.
 *
 * Context: Any.
 */
void palloc_buffer_iter(struct palloc_buffer *b, struct iov_iter *it, unsigned int dir, size_t len)
{
	if (len > b->vec.iov_len)
		pr_err_ratelimited("an iterator of %zu bytes was cut to its buffer's %zu\n", len,
				   b->vec.iov_len);
	iov_iter_kvec(it, dir, &b->vec, 1, min(len, b->vec.iov_len));
}
EXPORT_SYMBOL_GPL(palloc_buffer_iter);

/**
 * palloc_buffer_sg() - describe a buffer as a scatterlist
 * @b: The buffer, which has to outlive @sgt.
 * @sgt: Set up. Free it with sg_free_table().
 * @gfp: For the table.
 *
 * Context: Wherever kmalloc() with @gfp is legal.
 * Return: 0 or -ENOMEM.
 */
int palloc_buffer_sg(struct palloc_buffer *b, struct sg_table *sgt, gfp_t gfp)
{
	size_t left = b->vec.iov_len, step = is_vmalloc_addr(b->vec.iov_base) ? PAGE_SIZE : left;
	struct scatterlist *sg;
	unsigned int i;
	int err;

	err = sg_alloc_table(sgt, DIV_ROUND_UP(left, step), gfp);
	if (err)
		return err;
	for_each_sgtable_sg(sgt, sg, i) {
		sg_set_page(sg, page_nr(b, i), min(left, step), 0);
		left -= sg->length;
	}
	return 0;
}
EXPORT_SYMBOL_GPL(palloc_buffer_sg);

/**
 * palloc_buffer_mmap() - map a buffer into user space
 * @b: The buffer. The mapping holds its pages, and may outlive both it and the partition.
 * @vma: From the driver's mmap method. Its offset counts from the start of the buffer.
 *
 * Context: The mmap method of a file.
 * Return: 0; -ENXIO if @vma reaches beyond the buffer's last page; or another error.
 */
int palloc_buffer_mmap(struct palloc_buffer *b, struct vm_area_struct *vma)
{
	int err = 0;

	if (vma->vm_pgoff > nr_pages(b) || vma_pages(vma) > nr_pages(b) - vma->vm_pgoff)
		return -ENXIO;
	vm_flags_set(vma, VM_DONTEXPAND | VM_DONTDUMP);
	for (unsigned long i = 0; !err && i < vma_pages(vma); i++)
		err = vm_insert_page(vma, vma->vm_start + i * PAGE_SIZE,
				     page_nr(b, vma->vm_pgoff + i));
	return err;
}
EXPORT_SYMBOL_GPL(palloc_buffer_mmap);

/**
 * palloc_buffer_get() - take another reference to a buffer
 * @b: The buffer.
 *
 * Context: Any.
 */
void palloc_buffer_get(struct palloc_buffer *b)
{
	refcount_inc(&b->refs);
}
EXPORT_SYMBOL_GPL(palloc_buffer_get);

/**
 * palloc_buffer_put() - drop a reference to a buffer, and release it with the last
 * @b: The buffer, or NULL.
 *
 * Context: Wherever kfree() is legal. Never sleeps.
 */
void palloc_buffer_put(struct palloc_buffer *b)
{
	size_t limit = READ_ONCE(palloc_cache_limit), bytes;
	struct palloc_heap *heap;

	if (!b)
		return;
	if (unlikely(!refcount_read(&b->refs))) {
		palloc_report(PALLOC_DOUBLE_FREE, NULL, NULL, "the buffer has no reference left");
		return;
	}
	if (!refcount_dec_and_test(&b->refs))
		return;
	if (unlikely(!palloc_owns(b->vec.iov_base))) {
		palloc_report(PALLOC_FOREIGN_FREE, NULL, NULL, "the buffer's partition is gone");
		kfree(b);
		return;
	}

	heap = b->slot.slab->bucket->heap;
	bytes = palloc_slab_bytes(b->slot.slab);
	WRITE_ONCE(*b->slot.state, PALLOC_CLAIMED);
	if (bytes > limit || b->slot.slab->depot->node == NUMA_NO_NODE || held_by_others(b)) {
		buffer_free(b);
		return;
	}
	if (want_init_on_free())
		memset(b->vec.iov_base, 0, bytes);
	cache_put(&palloc_shared(heap->front)->buffers, b, limit);
}
EXPORT_SYMBOL_GPL(palloc_buffer_put);

void palloc_buffers_init(struct palloc_buffer_cache *cache)
{
	spin_lock_init(&cache->lock);
	INIT_LIST_HEAD(&cache->by_age);
}

/* Only the reclaimer asks for idle memory, so the period needs no lock against itself. */
bool palloc_buffers_trim(struct palloc_heap *heap, struct palloc_reclaim_control *rc)
{
	struct palloc_buffer_cache *cache = &palloc_shared(heap->front)->buffers;

	if (!rc->all) {
		evict_buffers(cache, SIZE_MAX, cache->period);
		WRITE_ONCE(cache->period, cache->period + 1);
	} else {
		evict_buffers(cache, 0, 0);
	}
	return data_race(cache->bytes); /* whoever adds more arms the reclaimer */
}

void palloc_buffers_show(struct seq_file *m, struct palloc_heap *heap)
{
	struct palloc_buffer_cache *cache = &palloc_shared(heap->front)->buffers;

	spin_lock_irq(&cache->lock);
	seq_printf(m, "buffer_hits %lu\nbuffer_misses %lu\n", cache->hits, cache->misses);
	spin_unlock_irq(&cache->lock);
}
