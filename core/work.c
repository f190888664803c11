// SPDX-License-Identifier: GPL-2.0
/*
 * Deferred work. A free is legal under the locks of the scheduler, the timers and the workqueues,
 * as in a tracepoint probe, so it must not wake a task or start a timer there. Those locks are held
 * with interrupts disabled; such a caller raises an irq_work, whose handler queues the work.
 */
#include "core/core.h"

/* Free memory takes four periods to reach the page allocator, and is promised within 10 s. */
#define RECLAIM_PERIOD	(3 * HZ / 2)
/* How far a CPU's share of the count of cached bytes may drift. */
#define CACHED_BATCH	SZ_1M

/* In stocks and empty slabs, which is what the shrinker can free by itself. */
static struct percpu_counter cached_bytes;
DECLARE_DELAYED_WORK(palloc_reclaim_work, NULL);
struct workqueue_struct *palloc_reclaim_wq __ro_after_init;
struct workqueue_struct *palloc_blocking_wq __ro_after_init;
struct workqueue_struct *palloc_oom_wq __ro_after_init;

static void queue_from_irq(struct irq_work *irq_work)
{
	struct palloc_work *work = container_of(irq_work, struct palloc_work, irq_work);

	queue_work(work->wq, &work->work);
}

/* The caller initializes @work->work, so that each user has a lockdep class of its own. */
void palloc_work_init(struct palloc_work *work, struct workqueue_struct *wq)
{
	work->wq = wq;
	work->irq_work = IRQ_WORK_INIT_HARD(queue_from_irq);
}

/* Any context but NMI. */
void palloc_work_queue(struct palloc_work *work)
{
	if (irqs_disabled()) {
		WRITE_ONCE(work->used_irq_work, true);
		irq_work_queue(&work->irq_work);
	} else {
		queue_work(work->wq, &work->work);
	}
}

/* Without a self-interrupt, as on User-Mode Linux, irq_work_sync() takes a grace period. */
static void sync_irq_work(struct palloc_work *work)
{
	if (READ_ONCE(work->used_irq_work))
		irq_work_sync(&work->irq_work);
}

void palloc_work_flush(struct palloc_work *work)
{
	sync_irq_work(work);
	flush_work(&work->work);
}

void palloc_work_cancel(struct palloc_work *work)
{
	sync_irq_work(work);
	cancel_work_sync(&work->work);
}

static void start_period(struct irq_work *unused)
{
	queue_delayed_work(palloc_reclaim_wq, &palloc_reclaim_work, RECLAIM_PERIOD);
}

static struct irq_work start_period_work = IRQ_WORK_INIT_HARD(start_period);

/* Any context but NMI. */
void palloc_reclaim_start(void)
{
	if (irqs_disabled())
		irq_work_queue(&start_period_work);
	else
		start_period(NULL);
}

void __init palloc_reclaim_install(work_func_t reclaim_idle)
{
	INIT_DELAYED_WORK(&palloc_reclaim_work, reclaim_idle);
}

/* Interrupts are off, or on PREEMPT_RT not a concern. */
void palloc_count_cached(long bytes)
{
	percpu_counter_add_batch(&cached_bytes, bytes, CACHED_BATCH);
}

unsigned long palloc_get_cached_bytes(void)
{
	return percpu_counter_read_positive(&cached_bytes);
}

/* Unbound work does not starve behind one CPU's real-time task, and avoids nohz_full CPUs. */
int __init palloc_workqueues_init(void)
{
	palloc_reclaim_wq = alloc_workqueue("palloc_reclaim", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	palloc_blocking_wq = alloc_workqueue("palloc", WQ_UNBOUND | WQ_FREEZABLE, 0);
	palloc_oom_wq =
		alloc_workqueue("palloc_oom", WQ_UNBOUND | WQ_FREEZABLE | WQ_MEM_RECLAIM, 0);
	if (!palloc_reclaim_wq || !palloc_blocking_wq || !palloc_oom_wq)
		return -ENOMEM;
	return percpu_counter_init(&cached_bytes, 0, GFP_KERNEL);
}

/* There are no heaps, so nothing arms the reclaimer again. */
void palloc_workqueues_exit(void)
{
	irq_work_sync(&start_period_work);
	cancel_delayed_work_sync(&palloc_reclaim_work);
	percpu_counter_destroy(&cached_bytes);
	if (palloc_oom_wq)
		destroy_workqueue(palloc_oom_wq);
	if (palloc_blocking_wq)
		destroy_workqueue(palloc_blocking_wq);
	if (palloc_reclaim_wq)
		destroy_workqueue(palloc_reclaim_wq);
}
