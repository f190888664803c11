// SPDX-License-Identifier: GPL-2.0
/* The free, and with SAMPLE_HAZARD a hazard, in another file of the module than the cache. */
#include "sample.h"

int sample_consume_object(void *obj)
{
	int err = 0;

#ifdef SAMPLE_HAZARD
	if (!kmem_cache_charge(obj, GFP_KERNEL))
		err = -ENOMEM;
#endif
	kfree(obj);
	return err;
}
