// SPDX-License-Identifier: GPL-2.0
/* A caller of palloc that does what a test in user space tells it to; driver.h says how. */
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/uaccess.h>
#include <linux/xarray.h>

#include "../../lib/test_heap.h"
#include "driver.h"

struct heap {
	struct driver_heap spec;
	struct test_heap base;
	struct xarray objs;	/* or buffers */
	unsigned long count, unzeroed;
};

/* The tests make one call at a time. */
static struct heap heaps[32];
static struct palloc_buffer *latest_buffer;
static bool exited;

static bool forget;
module_param(forget, bool, 0);
MODULE_PARM_DESC(forget, "Unload without destroying any heap");

static void pool_fini(void *obj, void *data)
{
	WARN(exited, "palloc called a module that had left");
}

static long create(const struct driver_heap __user *from)
{
	struct palloc_pool_args pool = { .fini = pool_fini };
	struct driver_heap *spec;
	struct heap *h = heaps;
	palloc_flags_t flags;

	while (h->base.handle) {
		if (++h == heaps + ARRAY_SIZE(heaps))
			return -ENOSPC;
	}
	memset(h, 0, sizeof(*h));
	spec = &h->spec;
	if (copy_from_user(spec, from, sizeof(*spec)))
		return -EFAULT;
	spec->name[sizeof(spec->name) - 1] = '\0';
	flags = (spec->flags & HEAP_ACCOUNT ? PALLOC_ACCOUNT : 0) |
		(spec->flags & HEAP_RECLAIMABLE ? PALLOC_RECLAIM_ACCOUNT : 0) |
		(spec->flags & HEAP_SEALED ? PALLOC_SEALED : 0) |
		(spec->flags & HEAP_QUARANTINE ? PALLOC_QUARANTINE : 0) |
		(spec->flags & HEAP_DEBUG ? PALLOC_DEBUG : 0);
	h->base = (struct test_heap){ spec->kind, spec->size, flags, spec->name, spec->limit,
				      .pool_args = &pool };
	xa_init(&h->objs);
	return spec->kind < SLUB_CACHE && test_heap_create(&h->base) ? h - heaps : -EINVAL;
}

static void *alloc_one(struct heap *h, gfp_t gfp)
{
	void *obj = test_heap_alloc(&h->base, gfp);

	if (h->spec.kind == BUFFER)
		latest_buffer = obj;
	return obj;
}

/* An arena is reset at once, so that free_all() can inspect each object after its free. */
static void free_one(struct heap *h, void *obj)
{
	if (obj == latest_buffer)
		latest_buffer = NULL;
	if (h->spec.kind == ARENA)
		palloc_arena_reset(&h->base.arena);
	else
		test_heap_free(&h->base, obj);
}

/* A control group at its limit is to fail the call, and not to kill the caller. */
static long alloc_many(struct heap *h, const struct driver_call *call)
{
	gfp_t gfp = GFP_KERNEL | (call->options & CALL_ACCOUNT ? __GFP_ACCOUNT : 0) |
		    (call->options & CALL_NOFAIL ? __GFP_NOFAIL : __GFP_NORETRY | __GFP_NOWARN);
	long done;
	void *obj;

	for (done = 0; done < call->count && (obj = alloc_one(h, gfp)); done++) {
		h->unzeroed += !!memchr_inv(test_heap_get_address(&h->base, obj), 0, h->spec.size);
		memset(test_heap_get_address(&h->base, obj), DRIVER_FILL, h->spec.size);
		xa_store(&h->objs, h->count++, obj, GFP_KERNEL | __GFP_NOFAIL);
		cond_resched();
	}
	return done;
}

static long free_all(struct heap *h, unsigned long nr_to_inspect)
{
	unsigned long index;
	long unwiped = 0;
	u8 *bytes, last;
	void *obj;

	xa_for_each(&h->objs, index, obj) {
		bytes = test_heap_get_address(&h->base, obj);
		free_one(h, obj);
		if (index < nr_to_inspect &&
		    !copy_from_kernel_nofault(&last, bytes + h->spec.size - 1, 1))
			unwiped += last == DRIVER_FILL;
		cond_resched();
	}
	xa_destroy(&h->objs);
	h->count = 0;
	return unwiped;
}

static long double_free(struct heap *h)
{
	void *obj = alloc_one(h, GFP_KERNEL);

	free_one(h, obj);
	free_one(h, obj);
	return 0;
}

static long destroy(struct heap *h)
{
	free_all(h, 0);
	if (h->spec.kind == ARENA)
		palloc_arena_release(&h->base.arena);
	test_heap_destroy(&h->base);
	return 0;
}

static long driver_ioctl(struct file *file, unsigned int command, unsigned long arg)
{
	struct driver_call call;
	struct heap *h;

	if (command == DRIVER_CREATE)
		return create((void __user *)arg);
	if (copy_from_user(&call, (void __user *)arg, sizeof(call)))
		return -EFAULT;
	if (call.heap >= ARRAY_SIZE(heaps) || !heaps[call.heap].base.handle)
		return -ENOENT;
	h = &heaps[call.heap];

	switch (command) {
	case DRIVER_ALLOC:
		return alloc_many(h, &call);
	case DRIVER_COUNT_UNZEROED:
		return h->unzeroed;
	case DRIVER_FREE:
		return free_all(h, call.count);
	case DRIVER_DOUBLE_FREE:
		return double_free(h);
	case DRIVER_DESTROY:
		return destroy(h);
	default:
		return -ENOTTY;
	}
}

static int driver_mmap(struct file *file, struct vm_area_struct *vma)
{
	return latest_buffer ? palloc_buffer_mmap(latest_buffer, vma) : -ENODATA;
}

static const struct file_operations driver_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = driver_ioctl,
	.mmap = driver_mmap,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = KBUILD_MODNAME,
	.fops = &driver_fops,
};

static int __init start(void)
{
	return misc_register(&device);
}

static void __exit stop(void)
{
	misc_deregister(&device);
	for (struct heap *h = heaps; h < heaps + ARRAY_SIZE(heaps); h++) {
		if (h->base.handle && !forget)
			destroy(h);
		else if (h->base.handle)
			xa_destroy(&h->objs);
	}
	exited = true;
}

module_init(start);
module_exit(stop);

MODULE_DESCRIPTION("Uses palloc on behalf of its kselftests");
MODULE_LICENSE("GPL");
