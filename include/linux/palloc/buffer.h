/* SPDX-License-Identifier: GPL-2.0 */
/* Direct buffers: whole pages at a fixed address, for I/O and user space without a copy. */
#ifndef _LINUX_PALLOC_BUFFER_H
#define _LINUX_PALLOC_BUFFER_H

#include <linux/gfp.h>
#include <linux/types.h>

struct iov_iter;
struct palloc_buffer;
struct palloc_partition;
struct sg_table;
struct vm_area_struct;

struct palloc_buffer *palloc_buffer_alloc(struct palloc_partition *p, size_t size, gfp_t gfp);
void *palloc_buffer_addr(const struct palloc_buffer *b);
size_t palloc_buffer_size(const struct palloc_buffer *b);
void palloc_buffer_iter(struct palloc_buffer *b, struct iov_iter *it, unsigned int dir, size_t len);
int palloc_buffer_sg(struct palloc_buffer *b, struct sg_table *sgt, gfp_t gfp);
int palloc_buffer_mmap(struct palloc_buffer *b, struct vm_area_struct *vma);
void palloc_buffer_get(struct palloc_buffer *b);
void palloc_buffer_put(struct palloc_buffer *b);

#endif /* _LINUX_PALLOC_BUFFER_H */
