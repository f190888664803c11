/* SPDX-License-Identifier: GPL-2.0 */
/* Pages: where they come from, and which slab an address belongs to. */
#ifndef _PALLOC_PAGE_H
#define _PALLOC_PAGE_H

#include "core/core.h"

/* page/map.c */
extern struct palloc_leaf palloc_last_leaf;
int palloc_map_reserve(struct palloc_slab *slab, gfp_t gfp);
void palloc_map_publish(struct palloc_slab *slab);
void palloc_map_remove(struct palloc_slab *slab);
void palloc_map_walk(struct palloc_heap *heap, void (*visit)(struct palloc_slab *slab, void *data),
		     void *data);
bool palloc_map_sweep(void);
int palloc_map_init(void);
void palloc_map_exit(void);

#define palloc_map_dereference(p) rcu_dereference_check(p, rcu_read_lock_any_held())

/* The leaf for @addr, or the one that ends every chain. Under RCU. */
static inline struct palloc_leaf *palloc_map_leaf(unsigned long addr)
{
	unsigned long key = palloc_untag((void *)addr) >> PALLOC_LEAF_SHIFT;
	struct palloc_leaf *leaf;

	leaf = palloc_map_dereference(__palloc_map[key % PALLOC_NR_CHAINS]);
	while (unlikely(leaf->key != key) && leaf != &palloc_last_leaf)
		leaf = palloc_map_dereference(leaf->next);
	return leaf;
}

static inline struct palloc_slab __rcu **palloc_map_entry(unsigned long addr)
{
	return &palloc_map_leaf(addr)->slabs[(addr >> PAGE_SHIFT) % PALLOC_LEAF_PAGES];
}

/* The slab or delegate page at @addr, or else the sentinel. Under RCU. */
static inline struct palloc_slab *palloc_map_find(const void *addr)
{
	return palloc_map_dereference(*palloc_map_entry((unsigned long)addr));
}

/* page/buddy.c */
void palloc_count_in_meminfo(const struct palloc_bucket *bucket, struct page *page, long bytes);
int palloc_probe_node(const struct palloc_bucket *bucket, gfp_t gfp);
struct page *palloc_buddy_alloc(gfp_t gfp, int node, unsigned int order);
struct page *palloc_page_alloc(struct palloc_bucket *bucket, gfp_t gfp, int node,
			       unsigned int order);
void palloc_page_free(struct palloc_heap *heap, struct page *page);
enum palloc_depot_id palloc_page_depot_id(const struct page *page);

/* page/sealed.c */
void palloc_seal_top_up(struct palloc_heap *heap);
void *palloc_seal_commit(struct palloc_slab *slab, gfp_t gfp, int node,
			 enum palloc_depot_id *depot_id);
void palloc_seal_decommit(struct palloc_heap *heap, struct llist_node *slabs);
size_t palloc_seal_reserved(const struct palloc_heap *heap);
int palloc_seal_create(struct palloc_heap *heap);
void palloc_seal_destroy(struct palloc_heap *heap, bool leaked);

/* page/backing.c */
unsigned long palloc_released_pages(void);
unsigned long palloc_update_peak(struct palloc_heap *heap, long resident);
bool palloc_charge(struct palloc_heap *heap, size_t bytes, gfp_t gfp);
void palloc_uncharge(struct palloc_heap *heap, size_t bytes);
u64 palloc_current_cgroup(void);
int palloc_pages_get(struct palloc_slab *slab, gfp_t gfp, int node, enum palloc_depot_id *depot_id);
void palloc_pages_put(struct palloc_slab *slab);

#endif /* _PALLOC_PAGE_H */
