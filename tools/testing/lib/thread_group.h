/* SPDX-License-Identifier: GPL-2.0 */
/* Groups of kernel threads, migration between CPUs and timers, for all test modules. */
#ifndef _PALLOC_THREAD_GROUP_H
#define _PALLOC_THREAD_GROUP_H

#include <linux/delay.h>
#include <linux/hrtimer.h>
#include <linux/kthread.h>
#include <linux/prandom.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

struct group_thread {
	struct thread_group *group;
	struct task_struct *task;
	unsigned int index;
	struct rnd_state random;
};

/* Each thread calls @step until it returns false or the group is stopped. */
struct thread_group {
	bool (*step)(struct group_thread *thread);
	void *data;
	unsigned int size;
	atomic_t nr_running;
	struct group_thread *threads;
};

/* Returns false if @cpu is offline. */
static inline bool migrate_to_cpu(unsigned int cpu)
{
	return cpu_active(cpu) && !set_cpus_allowed_ptr(current, cpumask_of(cpu));
}

/* Kbuild defines HAVE_HRTIMER_SETUP. */
static inline void setup_hrtimer(struct hrtimer *timer, enum hrtimer_mode mode,
				 enum hrtimer_restart (*function)(struct hrtimer *timer))
{
#ifdef HAVE_HRTIMER_SETUP
	hrtimer_setup(timer, function, CLOCK_MONOTONIC, mode);
#else
	hrtimer_init(timer, CLOCK_MONOTONIC, mode);
	timer->function = function;
#endif
}

static inline void init_random_state(struct rnd_state *random, u64 seed)
{
	prandom_seed_state(random, seed);
	/* The first outputs of adjacent seeds are correlated. */
	for (unsigned int i = 0; i < 16; i++)
		prandom_u32_state(random);
}

static inline int thread_group_run_steps(void *data)
{
	struct group_thread *thread = data;

	while (!kthread_should_stop() && thread->group->step(thread))
		cond_resched();
	atomic_dec(&thread->group->nr_running);
	return 0;
}

/* Thread i is seeded with @seed + i. Stop or join @group even if this returns an error. */
static inline int thread_group_start(struct thread_group *group, unsigned int size,
				     bool (*step)(struct group_thread *thread), void *data,
				     u64 seed)
{
	*group = (struct thread_group){ .step = step, .data = data };
	group->threads = kcalloc(size, sizeof(*group->threads), GFP_KERNEL);
	if (!group->threads)
		return -ENOMEM;
	for (; group->size < size; group->size++) {
		struct group_thread *thread = &group->threads[group->size];

		*thread = (struct group_thread){ .group = group, .index = group->size };
		init_random_state(&thread->random, seed + thread->index);
		thread->task = kthread_create(thread_group_run_steps, thread, "palloc_test/%u",
					      thread->index);
		if (IS_ERR(thread->task))
			return PTR_ERR(thread->task);
		get_task_struct(thread->task);
		atomic_inc(&group->nr_running);
		wake_up_process(thread->task);
	}
	return 0;
}

/* Does nothing to a zeroed @group. */
static inline void thread_group_stop(struct thread_group *group)
{
	for (unsigned int i = 0; i < group->size; i++) {
		kthread_stop(group->threads[i].task);
		put_task_struct(group->threads[i].task);
	}
	kfree(group->threads);
	*group = (struct thread_group){};
}

/* Wait until the step function of every thread has returned false. */
static inline void thread_group_join(struct thread_group *group)
{
	while (atomic_read(&group->nr_running))
		msleep(20);
	thread_group_stop(group);
}

#endif /* _PALLOC_THREAD_GROUP_H */
