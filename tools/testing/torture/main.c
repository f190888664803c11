// SPDX-License-Identifier: GPL-2.0
/*
 * Runs one scenario for each time that the module is loaded, in the task that writes its name to
 * /sys/kernel/debug/palloc_torture/run. Measurements and failures go to the kernel's log.
 *
 * A scenario pauses where scenarios.sh has to read palloc's files or add load of its own. Reading
 * "pause" waits for that; writing to it resumes; and writing to "finish" lets it run to its end.
 */
#include <linux/completion.h>
#include <linux/debugfs.h>
#include <linux/uaccess.h>

#include "torture.h"

#define FAILURES_LOGGED	8
#define SEED_STRIDE	1000003ULL

static bool full;
module_param(full, bool, 0444);
MODULE_PARM_DESC(full, "Run the full form of a scenario, not the short one");

static unsigned int seed = 1;
module_param(seed, uint, 0444);
MODULE_PARM_DESC(seed, "Of the random choices");

static SCENARIO_ENTRY(scenarios_end) = {};

static struct dentry *dir;
static atomic_t started, failures;
static bool ended;
static DECLARE_COMPLETION(paused);
static DECLARE_COMPLETION(resumed);

void fail(const char *fmt, ...)
{
	va_list args;
	struct va_format message = { .fmt = fmt, .va = &args };

	va_start(args, fmt);
	if (atomic_inc_return(&failures) <= FAILURES_LOGGED)
		pr_err("failed: %pV\n", &message);
	va_end(args);
}

bool has_failed(void)
{
	return atomic_read(&failures);
}

unsigned long get_scaled_count(unsigned long full_count, unsigned long short_count)
{
	return full ? full_count : short_count;
}

void seed_random(struct rnd_state *random, unsigned int stream)
{
	init_random_state(random, seed * SEED_STRIDE + stream);
}

/* As thread_group_start(), with new random streams. An error fails the scenario. */
void start_threads(struct thread_group *group, unsigned int size,
		   bool (*step)(struct group_thread *thread), void *data)
{
	static atomic_t nr_streams;
	u64 first_seed = seed * SEED_STRIDE + atomic_fetch_add(size, &nr_streams) + 1;
	int err = thread_group_start(group, size, step, data, first_seed);

	expect(!err, "cannot start %u threads: %d", size, err);
}

void pause_for_script(void)
{
	complete(&paused);
	/* A long pause is no hung task, and no obstacle to suspend, though write() holds a lock. */
	wait_for_completion_state(&resumed, TASK_IDLE | TASK_FREEZABLE | TASK_FREEZABLE_UNSAFE);
}

static const struct scenario *find_scenario(const char *name)
{
	const struct scenario *s = &scenarios_begin;

	OPTIMIZER_HIDE_VAR(s);
	while ((++s)->name) {
		if (sysfs_streq(s->name, name))
			return s;
	}
	return NULL;
}

static ssize_t run_write(struct file *file, const char __user *from, size_t count, loff_t *pos)
{
	const struct scenario *scenario;
	char name[32] = "";

	if (copy_from_user(name, from, min(count, sizeof(name) - 1)))
		return -EFAULT;
	if (atomic_xchg(&started, true))
		return -EBUSY;
	scenario = find_scenario(name);
	if (expect(scenario, "no scenario is called %s", strim(name)))
		scenario->run();
	WRITE_ONCE(ended, true);
	complete_all(&paused);
	return has_failed() ? -EIO : count;
}

static ssize_t pause_read(struct file *file, char __user *to, size_t count, loff_t *pos)
{
	return wait_for_completion_interruptible(&paused) ?: READ_ONCE(ended) ? -ESRCH : 0;
}

static ssize_t pause_write(struct file *file, const char __user *from, size_t count, loff_t *pos)
{
	complete(&resumed);
	return count;
}

static ssize_t finish_write(struct file *file, const char __user *from, size_t count, loff_t *pos)
{
	complete_all(&resumed);
	return count;
}

static const struct file_operations run_fops = { .owner = THIS_MODULE, .write = run_write };
static const struct file_operations finish_fops = { .owner = THIS_MODULE, .write = finish_write };
static const struct file_operations pause_fops = {
	.owner = THIS_MODULE,
	.read = pause_read,
	.write = pause_write,
};

static int __init torture_init(void)
{
	dir = debugfs_create_dir(KBUILD_MODNAME, NULL);
	debugfs_create_file("run", 0200, dir, NULL, &run_fops);
	debugfs_create_file("pause", 0600, dir, NULL, &pause_fops);
	debugfs_create_file("finish", 0200, dir, NULL, &finish_fops);
	return PTR_ERR_OR_ZERO(dir);
}

static void __exit torture_exit(void)
{
	debugfs_remove(dir);
}

module_init(torture_init);
module_exit(torture_exit);

MODULE_DESCRIPTION("Stress tests for palloc; only for a guest, which it may exhaust");
MODULE_AUTHOR("The palloc developers");
MODULE_LICENSE("GPL");
