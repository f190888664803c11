// SPDX-License-Identifier: GPL-2.0
/* Owns a pool with a slow fini, and leaves it for another module to destroy. */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/palloc.h>

static unsigned long pool;
module_param(pool, ulong, 0400);
MODULE_PARM_DESC(pool, "The address of the pool");

static bool in_fini;
module_param(in_fini, bool, 0400);
MODULE_PARM_DESC(in_fini, "Whether the pool's fini has begun");

/* If the module does not wait for this, it returns into code that has been freed. */
static void finish_slowly(void *obj, void *data)
{
	WRITE_ONCE(in_fini, true);
	ssleep(3);
	WRITE_ONCE(in_fini, false);
}

static int __init owner_init(void)
{
	struct palloc_pool_args args = { .fini = finish_slowly };

	pool = (unsigned long)palloc_pool_create("foreign", 64, &args, 0);
	return pool ? 0 : -ENOMEM;
}

static void __exit owner_exit(void)
{
}

module_init(owner_init);
module_exit(owner_exit);

MODULE_DESCRIPTION("Creates a pool that another module destroys");
MODULE_LICENSE("GPL");
