// SPDX-License-Identifier: GPL-2.0
/* Each thread of a group is a work item on a CPU of its own. */
#include <linux/cpumask.h>
#include <linux/workqueue.h>

#include "thread_group.h"

struct group_thread {
	struct work_struct work;
	struct thread_group *group;
	unsigned int index;
};

/* A barrier: returns once all threads have called it, and orders their memory accesses. */
void wait_for_group(struct thread_group *group)
{
	int arrival = atomic_inc_return(&group->nr_arrivals);
	int last_arrival = roundup(arrival, group->nr_threads);

	/* Pairs with the atomic_inc_return() of the other threads. */
	while (atomic_read_acquire(&group->nr_arrivals) < last_arrival)
		relax_cpu();
}

/* All threads call this. No thread continues before the clock runs. */
void start_group_clock(struct thread_group *group, unsigned int thread)
{
	wait_for_group(group);
	if (!thread)
		start_clock(group->ctx);
	wait_for_group(group);
}

/* All threads call this. The clock stops when the slowest arrives. */
void stop_group_clock(struct thread_group *group, unsigned int thread)
{
	wait_for_group(group);
	if (!thread)
		stop_clock(group->ctx);
}

static void run_thread(struct work_struct *work)
{
	struct group_thread *thread = container_of(work, struct group_thread, work);

	thread->group->run(thread->group, thread->index);
}

/* Returns when all threads have finished, or false if there are too few CPUs or no memory. */
bool run_thread_group(struct thread_group *group)
{
	struct group_thread *threads;

	if (group->nr_threads > num_online_cpus())
		return false;
	threads = kcalloc(group->nr_threads, sizeof(*threads), GFP_KERNEL);
	if (!threads) {
		group->ctx->failed = true;
		return false;
	}
	for (unsigned int i = 0; i < group->nr_threads; i++) {
		threads[i].group = group;
		threads[i].index = i;
		INIT_WORK(&threads[i].work, run_thread);
	}
	/* A thread that preempted the caller would spin until the others were queued. */
	preempt_disable();
	for (unsigned int i = 0; i < group->nr_threads; i++)
		queue_work_on(cpumask_local_spread(i, NUMA_NO_NODE), system_highpri_wq,
			      &threads[i].work);
	preempt_enable();
	for (unsigned int i = 0; i < group->nr_threads; i++)
		flush_work(&threads[i].work);
	kfree(threads);
	return true;
}
