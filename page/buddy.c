// SPDX-License-Identifier: GPL-2.0
/* Pages from the buddy allocator, and how they show in /proc/meminfo. */
#include <linux/kmemleak.h>

#include "page/page.h"

/*
 * Added to the reference count of our pages. Negative, it makes sendpage_ok() false as it is for
 * slab pages. Large, it keeps a stray kfree(), which drops a reference, from freeing the page.
 */
#define REF_BIAS	(-(1 << 30))

static enum node_stat_item get_stat_item(const struct palloc_bucket *bucket)
{
	return bucket->gfp & __GFP_RECLAIMABLE ? NR_SLAB_RECLAIMABLE_B : NR_SLAB_UNRECLAIMABLE_B;
}

void palloc_count_in_meminfo(const struct palloc_bucket *bucket, struct page *page, long bytes)
{
	mod_node_page_state(page_pgdat(page), get_stat_item(bucket), bytes);
}

/* Without a node, the task's memory policy chooses one. */
static struct page *alloc_pages_by_policy(gfp_t gfp, int node, unsigned int order)
{
	return node == NUMA_NO_NODE ? alloc_pages(gfp, order) : alloc_pages_node(node, gfp, order);
}

/*
 * The node that the page allocator chooses for the caller now, by its cpuset, its memory policy and
 * the free memory of each node; NUMA_NO_NODE if it would have to reclaim. Modules have no call for
 * that, so this allocates a page.
 */
int palloc_probe_node(const struct palloc_bucket *bucket, gfp_t gfp)
{
	struct page *page;
	int node;

	gfp = palloc_opportunistic_gfp(palloc_meta_gfp(gfp)) | __GFP_HARDWALL | bucket->gfp;
	page = alloc_pages(gfp, 0);
	if (!page)
		return NUMA_NO_NODE;
	node = page_to_nid(page);
	__free_page(page);
	return node;
}

/*
 * The page allocator will not promise more than order 1, so we do the retrying. As it would in the
 * end, that uses __GFP_HIGH, without which a full control group would refuse the charge forever.
 */
struct page *palloc_buddy_alloc(gfp_t gfp, int node, unsigned int order)
{
	struct page *page;

	if (!(gfp & __GFP_NOFAIL) || order <= 1)
		return alloc_pages_by_policy(gfp, node, order);
	gfp = (gfp & ~(__GFP_NOFAIL | __GFP_NORETRY | __GFP_RETRY_MAYFAIL)) | __GFP_NOWARN;
	/* Below this order the flag would only hold off the OOM killer. */
	if (order > PAGE_ALLOC_COSTLY_ORDER)
		gfp |= __GFP_RETRY_MAYFAIL;
	while (!(page = alloc_pages_by_policy(gfp, node, order))) {
		memalloc_retry_wait(gfp);
		gfp |= __GFP_HIGH;
	}
	return page;
}

struct page *palloc_page_alloc(struct palloc_bucket *bucket, gfp_t gfp, int node,
			       unsigned int order)
{
	struct page *page = palloc_buddy_alloc(gfp | __GFP_COMP, node, order);

	if (page) {
		page_ref_add(page, REF_BIAS);
		set_page_private(page, get_stat_item(bucket));
		palloc_count_in_meminfo(bucket, page, PAGE_SIZE << order);
		/* Otherwise kmemleak reports what only our objects point to as a leak. */
		kmemleak_alloc(page_address(page), PAGE_SIZE << order, 0, palloc_meta_gfp(gfp));
	}
	return page;
}

void palloc_page_free(struct palloc_heap *heap, struct page *page)
{
	int lost = max(REF_BIAS + 1 - page_ref_count(page), 0);
	long bytes = page_size(page);

	if (unlikely(lost)) {
		palloc_report(PALLOC_STRAY_KFREE, heap, NULL, "a slab lost %d page references",
			      lost);
		/* Each kfree() took the page for a large kmalloc() and off the statistics. */
		mod_node_page_state(page_pgdat(page), NR_SLAB_UNRECLAIMABLE_B, lost * bytes);
	}
	kmemleak_free(page_address(page));
	mod_node_page_state(page_pgdat(page), page_private(page), -bytes);
	set_page_private(page, 0);
	page_ref_add(page, lost - REF_BIAS);
	__free_pages(page, compound_order(page));
}

enum palloc_depot_id palloc_page_depot_id(const struct page *page)
{
	return page_is_pfmemalloc(page) ? PALLOC_DEPOT_RESERVE :
					  PALLOC_DEPOT_NODE + page_to_nid(page);
}
