/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Copies between objects and user space. The kernel's check has no result, so behind it a copy
 * that leaves its object can only be aborted. In files that include this header, the common
 * copies are checked first, and are refused instead.
 */
#ifndef _LINUX_PALLOC_USERCOPY_H
#define _LINUX_PALLOC_USERCOPY_H

#include <linux/palloc/usercopy_hooks.h>
#include <linux/uaccess.h>
#include <linux/uio.h>

unsigned long __must_check palloc_copy_to_user(void __user *to, const void *from, unsigned long n);
unsigned long __must_check palloc_copy_from_user(void *to, const void __user *from,
						 unsigned long n);
bool __palloc_check_copy(const void *addr, size_t bytes);

#ifndef __PALLOC_IMPLEMENTATION

/* The kernel's copies refuse what overruns an object whose size the compiler knows. */
static __always_inline bool __palloc_copy_allowed(const void *addr, size_t bytes)
{
	return __builtin_object_size(addr, 0) != SIZE_MAX || __palloc_check_copy(addr, bytes);
}

static __always_inline unsigned long __must_check
__palloc_copy_to_user(void __user *to, const void *from, unsigned long n)
{
	return __palloc_copy_allowed(from, n) ? copy_to_user(to, from, n) : n;
}

static __always_inline unsigned long __must_check
__palloc_copy_from_user(void *to, const void __user *from, unsigned long n)
{
	return __palloc_copy_allowed(to, n) ? copy_from_user(to, from, n) : n;
}

static __always_inline size_t __must_check
__palloc_copy_to_iter(const void *from, size_t n, struct iov_iter *iter)
{
	return __palloc_copy_allowed(from, n) ? copy_to_iter(from, n, iter) : 0;
}

static __always_inline size_t __must_check
__palloc_copy_from_iter(void *to, size_t n, struct iov_iter *iter)
{
	return __palloc_copy_allowed(to, n) ? copy_from_iter(to, n, iter) : 0;
}

static __always_inline bool __must_check
__palloc_copy_from_iter_full(void *to, size_t n, struct iov_iter *iter)
{
	return __palloc_copy_allowed(to, n) && copy_from_iter_full(to, n, iter);
}

#define copy_to_user(...)		__palloc_copy_to_user(__VA_ARGS__)
#define copy_from_user(...)		__palloc_copy_from_user(__VA_ARGS__)
#define copy_to_iter(...)		__palloc_copy_to_iter(__VA_ARGS__)
#define copy_from_iter(...)		__palloc_copy_from_iter(__VA_ARGS__)
#define copy_from_iter_full(...)	__palloc_copy_from_iter_full(__VA_ARGS__)

#endif /* !__PALLOC_IMPLEMENTATION */
#endif /* _LINUX_PALLOC_USERCOPY_H */
