/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The fast path behind compat.h: from a kmem_cache to the palloc cache that stands in for it. It is
 * compiled into palloc.ko, and into modules that define PALLOC_COMPAT_INLINE.
 */
#ifndef _LINUX_PALLOC_COMPAT_INLINE_H
#define _LINUX_PALLOC_COMPAT_INLINE_H

#include <linux/hash.h>
#include <linux/palloc/cache.h>

#define __palloc_compat_pairs	PALLOC_VERSIONED(__palloc_compat_pairs)

#define PALLOC_COMPAT_HASH_BITS	11

/*
 * An entry of a hash table that never moves. It is constant for as long as its handle lives, and
 * matches no other handle, so readers need neither a lock nor RCU.
 */
struct palloc_compat_pair {
	struct kmem_cache *handle;
	struct palloc_cache *cache;
};

extern struct palloc_compat_pair __palloc_compat_pairs[];

void *__palloc_compat_alloc_slow(struct kmem_cache *s, gfp_t gfp, int node);
void __palloc_compat_free_slow(struct kmem_cache *s, void *obj);

/* Where the search for @s starts. Inline code looks no further. */
static __always_inline struct palloc_compat_pair *__palloc_compat_first(const struct kmem_cache *s)
{
	return &__palloc_compat_pairs[hash_ptr(s, PALLOC_COMPAT_HASH_BITS)];
}

static __always_inline void *__palloc_compat_alloc(struct kmem_cache *s, gfp_t gfp, int node)
{
	struct palloc_compat_pair *pair = __palloc_compat_first(s);

	if (likely(READ_ONCE(pair->handle) == s) && likely(!(gfp & __GFP_ACCOUNT)))
		return palloc_cache_alloc_node(pair->cache, gfp, node);
	return __palloc_compat_alloc_slow(s, gfp, node);
}

static __always_inline void __palloc_compat_free(struct kmem_cache *s, void *obj)
{
	struct palloc_compat_pair *pair = __palloc_compat_first(s);
	bool done = false;

	if (likely(READ_ONCE(pair->handle) == s)) {
		unsigned int context = __palloc_disable_preemption();

		done = __palloc_try_free(__palloc_cache_bucket(pair->cache), obj,
					 __palloc_lookup_slab(obj), context);
		preempt_enable();
	}
	if (unlikely(!done))
		__palloc_compat_free_slow(s, obj);
}

#endif /* _LINUX_PALLOC_COMPAT_INLINE_H */
