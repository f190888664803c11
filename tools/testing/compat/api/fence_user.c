// SPDX-License-Identifier: GPL-2.0
/* The hazard, in another file of the module than the cache. */
#include "fence.h"

void fence_use(struct dma_fence *fence)
{
	fence_make_and_drop(fence);
}
