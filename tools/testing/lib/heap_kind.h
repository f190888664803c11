/* SPDX-License-Identifier: GPL-2.0 */
/* The kinds of struct test_heap. User space includes this header too. */
#ifndef PALLOC_HEAP_KIND_H
#define PALLOC_HEAP_KIND_H

/* ARENA, BUFFER and KVALLOC allocate from a partition. The SLUB kinds are baselines. */
enum heap_kind { CACHE, PARTITION, LOCAL, POOL, ARENA, BUFFER, KVALLOC, SLUB_CACHE, SLUB_KMALLOC };

#define NR_FRONT_ENDS	(BUFFER + 1)

#endif /* PALLOC_HEAP_KIND_H */
