// SPDX-License-Identifier: GPL-2.0
/* Bounds for copies between objects and user space; <linux/palloc/usercopy.h> has the hooks. */
#include <linux/fs.h>
#include <linux/uaccess.h>

#include "api/api.h"

/* Callers know these by the kernel's prototypes, so a difference has to fail the build. */
extern typeof(simple_read_from_buffer) __palloc_simple_read_from_buffer;
extern typeof(simple_write_to_buffer) __palloc_simple_write_to_buffer;
extern typeof(strncpy_from_user) __palloc_strncpy_from_user;

static bool is_within(size_t start, size_t size, size_t offset, size_t bytes)
{
	return offset - start <= size && bytes <= size - (offset - start);
}

static bool check_bounds(const struct palloc_extent *extent, const void *addr, size_t bytes)
{
	if (likely(is_within(0, extent->size, addr - extent->start, bytes)))
		return true;
	palloc_report(PALLOC_BAD_COPY, extent->slot.slab->bucket->heap, &extent->slot,
		      "%zu bytes at offset %td leave a %zu-byte object", bytes,
		      addr - extent->start, extent->size);
	return false;
}

static bool check_window(const struct palloc_extent *extent, const void *addr, size_t bytes)
{
	struct palloc_heap *heap = extent->slot.slab->bucket->heap;

	if (!IS_ENABLED(CONFIG_HARDENED_USERCOPY) || !heap->has_user_window ||
	    likely(is_within(heap->user_offset, heap->user_size, addr - extent->start, bytes)))
		return true;
	palloc_report(PALLOC_BAD_COPY, heap, &extent->slot,
		      "%zu bytes at offset %td leave the user-copy window of %u bytes at offset %u",
		      bytes, addr - extent->start, heap->user_size, heap->user_offset);
	return false;
}

/* Check a copy from or to any memory. As on SLUB, the object need not be live. */
static bool check_plain_copy(const void *addr, size_t bytes, bool enforce_window)
{
	struct palloc_extent extent;
	bool allowed = true;

	rcu_read_lock_sched();
	/* The record of a free delegated object may describe a page that has another user now. */
	if (bytes && palloc_extent_find(addr, &extent) &&
	    (extent.live || extent.slot.slab->backing != PALLOC_BACKING_DELEGATE))
		allowed = check_bounds(&extent, addr, bytes) &&
			  (!enforce_window || check_window(&extent, addr, bytes));
	rcu_read_unlock_sched();
	return allowed;
}

/* Windows are left to the kernel's hook, which exempts copies of a constant size. */
bool __palloc_check_copy(const void *addr, size_t bytes)
{
	return check_plain_copy(addr, bytes, false);
}
EXPORT_SYMBOL_GPL(__palloc_check_copy);

/* The hooks reach every module of a caller's Kbuild, and so keep the licence of the originals. */

#ifdef CONFIG_HARDENED_USERCOPY
extern typeof(__check_object_size) __palloc_check_object_size;

void __palloc_check_object_size(const void *addr, unsigned long bytes, bool to_user)
{
	/* The copy would follow a return. */
	if (!check_plain_copy(addr, bytes, true))
		BUG();
	__check_object_size(addr, bytes, to_user);
}
EXPORT_SYMBOL(__palloc_check_object_size);
#endif

static bool check_buffer_copy(const void *buffer, size_t available, loff_t pos, size_t count)
{
	return pos < 0 || pos >= available ||
	       check_plain_copy(buffer + pos, min_t(size_t, count, available - pos), true);
}

ssize_t __palloc_simple_read_from_buffer(void __user *to, size_t count, loff_t *pos,
					 const void *from, size_t available)
{
	if (!check_buffer_copy(from, available, *pos, count))
		return -EFAULT;
	return simple_read_from_buffer(to, count, pos, from, available);
}
EXPORT_SYMBOL(__palloc_simple_read_from_buffer);

ssize_t __palloc_simple_write_to_buffer(void *to, size_t available, loff_t *pos,
					const void __user *from, size_t count)
{
	if (!check_buffer_copy(to, available, *pos, count))
		return -EFAULT;
	return simple_write_to_buffer(to, available, pos, from, count);
}
EXPORT_SYMBOL(__palloc_simple_write_to_buffer);

long __palloc_strncpy_from_user(char *to, const char __user *from, long count)
{
	if (count > 0 && !check_plain_copy(to, count, true))
		return -EFAULT;
	return strncpy_from_user(to, from, count);
}
EXPORT_SYMBOL(__palloc_strncpy_from_user);

static bool check_live_copy(const void *addr, size_t bytes)
{
	struct palloc_extent extent;
	bool allowed;

	rcu_read_lock_sched();
	allowed = palloc_extent_find_live(addr, &extent, PALLOC_BAD_COPY) &&
		  check_bounds(&extent, addr, bytes) && check_window(&extent, addr, bytes);
	rcu_read_unlock_sched();
	return allowed;
}

/**
 * palloc_copy_to_user() - copy part of a live object to user space
 * @to: The destination.
 * @from: Anywhere in the object.
 * @n: How many bytes. A copy that would leave the object is reported, and copies nothing.
 *
 * Context: As for copy_to_user().
 * Return: The number of bytes that were not copied.
 */
unsigned long palloc_copy_to_user(void __user *to, const void *from, unsigned long n)
{
	return n && check_live_copy(from, n) ? copy_to_user(to, from, n) : n;
}
EXPORT_SYMBOL_GPL(palloc_copy_to_user);

/**
 * palloc_copy_from_user() - copy from user space into a live object
 * @to: Anywhere in the object.
 * @from: The source.
 * @n: How many bytes. A copy that would leave the object is reported, and copies nothing.
 *
 * Context: As for copy_from_user().
 * Return: The number of bytes that were not copied.
 */
unsigned long palloc_copy_from_user(void *to, const void __user *from, unsigned long n)
{
	return n && check_live_copy(to, n) ? copy_from_user(to, from, n) : n;
}
EXPORT_SYMBOL_GPL(palloc_copy_from_user);
