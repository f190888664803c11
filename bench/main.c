// SPDX-License-Identifier: GPL-2.0
/*
 * The parameters, and the files in /sys/kernel/debug/palloc_bench. Each read of "results" measures
 * the next case that the filter selects, and returns its row. The heaps of that case stay, so that
 * their debugfs files can be read, until the next read or a write to "release".
 */
#include <linux/debugfs.h>
#include <linux/glob.h>
#include <linux/module.h>
#include <linux/seq_file.h>

#include "bench.h"

static struct bench_options options = { .ops = 65536, .rounds = 9 };

static char filter[1024] = "*";
module_param_string(filter, filter, sizeof(filter), 0444);
MODULE_PARM_DESC(filter, "Comma-separated globs for group/pattern/call/size/count");

module_param_named(ops, options.ops, uint, 0444);
MODULE_PARM_DESC(ops, "The approximate number of objects in a run");

module_param_named(rounds, options.rounds, uint, 0444);
MODULE_PARM_DESC(rounds, "Measured runs of each allocator, from 1 to 31");

module_param_named(seed, options.seed, uint, 0444);
MODULE_PARM_DESC(seed, "If not 0, also shifts every size and count by up to a third");

module_param_named(instructions, options.instructions, bool, 0444);
MODULE_PARM_DESC(instructions, "The clock counts instructions: take minima, less the empty loop");

static struct dentry *debugfs_directory;
/* Serializes measurements, and protects the heaps of the last case. */
static DEFINE_MUTEX(bench_mutex);

static bool is_selected(const struct bench_case *bench_case)
{
	static char globs[sizeof(filter)];
	char name[96], *rest = globs, *glob;

	lockdep_assert_held(&bench_mutex);
	snprintf(name, sizeof(name), "%s/%s/%s/%s/%u", bench_case->group, bench_case->pattern,
		 bench_case->job->call, bench_case->size_label, bench_case->count);
	strscpy(globs, filter, sizeof(globs));
	while ((glob = strsep(&rest, ","))) {
		if (glob_match(glob, name))
			return true;
	}
	return false;
}

/* Position 0 is the heading, and position N is case N - 1. */
static int results_show(struct seq_file *m, void *position)
{
	unsigned int index = *(loff_t *)position;
	struct bench_case bench_case;
	int err = 0;

	mutex_lock(&bench_mutex);
	release_last_case();
	if (!index)
		show_heading(m);
	else if (get_case(index - 1, options.seed, &bench_case) && is_selected(&bench_case))
		err = measure_case(m, &bench_case, &options);
	mutex_unlock(&bench_mutex);
	return err;
}

static void *results_start(struct seq_file *m, loff_t *pos)
{
	struct bench_case bench_case;

	/* The position after the last case only releases that case's heaps. */
	return *pos < 2 || get_case(*pos - 2, options.seed, &bench_case) ? pos : NULL;
}

/* A row that overflowed the buffer would be measured again, so there is only one in it. */
static void *results_next(struct seq_file *m, void *position, loff_t *pos)
{
	++*pos;
	return m->count ? NULL : results_start(m, pos);
}

static void results_stop(struct seq_file *m, void *position)
{
}

static const struct seq_operations results_sops = {
	.start = results_start,
	.next = results_next,
	.stop = results_stop,
	.show = results_show,
};
DEFINE_SEQ_ATTRIBUTE(results);

static int release_write(void *data, u64 value)
{
	mutex_lock(&bench_mutex);
	release_last_case();
	mutex_unlock(&bench_mutex);
	return 0;
}
DEFINE_SIMPLE_ATTRIBUTE(release_fops, NULL, release_write, "%llu\n");

static int __init bench_init(void)
{
	if (!options.rounds || options.rounds > MAX_ROUNDS || !options.ops) {
		pr_err(KBUILD_MODNAME ": rounds is from 1 to %d, and ops at least 1\n", MAX_ROUNDS);
		return -EINVAL;
	}
	debugfs_directory = debugfs_create_dir(KBUILD_MODNAME, NULL);
	debugfs_create_file("results", 0400, debugfs_directory, NULL, &results_fops);
	debugfs_create_file("release", 0200, debugfs_directory, NULL, &release_fops);
	debugfs_create_file("trace1", 0200, debugfs_directory, (void *)0, &replay_fops);
	debugfs_create_file("trace2", 0200, debugfs_directory, (void *)1, &replay_fops);
	return 0;
}

static void __exit bench_exit(void)
{
	debugfs_remove(debugfs_directory);
	release_last_case();
	destroy_retired_caches();
	free_traces();
}

module_init(bench_init);
module_exit(bench_exit);

MODULE_DESCRIPTION("Measures palloc beside SLUB");
MODULE_LICENSE("GPL");
