/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's user copies. Include this last: palloc's headers redefine them for that file. */
#ifndef _MISUSE_USER_COPIES_H
#define _MISUSE_USER_COPIES_H

#include <linux/fs.h>
#include <linux/uaccess.h>
#include <linux/uio.h>

static inline ssize_t call_simple_read(void __user *to, const void *from, size_t bytes)
{
	loff_t pos = 0;

	return simple_read_from_buffer(to, bytes, &pos, from, bytes);
}

static inline size_t call_copy_to_iter(const void *from, size_t bytes, struct iov_iter *iter)
{
	return copy_to_iter(from, bytes, iter);
}

static inline unsigned long call_copy_to_user(void __user *to, const void *from, unsigned long n)
{
	return copy_to_user(to, from, n);
}

static inline unsigned long call_copy_from_user(void *to, const void __user *from, unsigned long n)
{
	return copy_from_user(to, from, n);
}

#endif /* _MISUSE_USER_COPIES_H */
