/* SPDX-License-Identifier: GPL-2.0 */
/* A fence without a release function, which the kernel therefore frees by itself. */
#ifndef _FENCE_H
#define _FENCE_H

#include <linux/dma-fence.h>
#include <linux/slab.h>

/* For kfree_rcu(). That came together with the macro. */
#ifdef kmem_cache_create
#define DESTROY_WAITS_FOR_RCU	true
#else
#define DESTROY_WAITS_FOR_RCU	false
#endif

static inline const char *fence_name(struct dma_fence *fence)
{
	return "test";
}

static inline void fence_make_and_drop(struct dma_fence *fence)
{
	static const struct dma_fence_ops ops = {
		.get_driver_name = fence_name,
		.get_timeline_name = fence_name,
	};
	static DEFINE_SPINLOCK(lock);

	if (IS_ENABLED(CONFIG_DMA_SHARED_BUFFER)) {
		dma_fence_init(fence, &ops, &lock, 0, 0);
		dma_fence_put(fence);
	}
}

void fence_use(struct dma_fence *fence);

#endif /* _FENCE_H */
