// SPDX-License-Identifier: GPL-2.0
/*
 * Measures one case and prints its row. After the warm-up, each context runs the job once a round,
 * in an order that reverses each round. Where SLUB has sheaves, a second SLUB context has larger
 * ones, and the faster of the two is the peer. Documentation/performance.rst explains the columns.
 */
#include <linux/interrupt.h>
#include <linux/sched/signal.h>
#include <linux/seq_file.h>
#include <linux/sort.h>

#include "bench.h"
#include "footprint.h"

#define WARM_UP_ROUNDS	2
/* As many objects as one of palloc's magazines holds. */
#define LARGE_SHEAF	128

/*
 * Memory is measured once, in this order. palloc is last, as its worker would release pages during
 * a later run.
 */
enum role { ROLE_SLUB, ROLE_PALLOC, ROLE_LARGE_SHEAF, ROLE_EMPTY, NR_ROLES };

struct measurement {
	struct bench_case bench_case;
	struct bench_context contexts[NR_ROLES];
	bool enabled[NR_ROLES];
	bool instructions;
	unsigned int rounds;
	u64 costs[NR_ROLES][MAX_ROUNDS];	/* in thousandths of the unit */
	unsigned long nr_objects;		/* in the measured runs of ROLE_PALLOC */
	cpumask_t caller_cpus;
};

struct job_run {
	struct tasklet_struct tasklet;
	struct completion done;
	const struct bench_job *job;
	struct bench_context *ctx;
	unsigned long nr_objects;
};

static struct measurement *last_measurement;

static void time_job(struct job_run *run)
{
	start_clock(run->ctx);
	run->nr_objects = run->job->run[run->ctx->allocator](run->ctx);
	stop_clock(run->ctx);
}

static void time_job_in_softirq(struct tasklet_struct *tasklet)
{
	struct job_run *run = from_tasklet(run, tasklet, tasklet);

	time_job(run);
	complete(&run->done);
}

/* Set ctx->cost, and return the job's number of objects. */
static unsigned long run_job(const struct bench_job *job, struct bench_context *ctx)
{
	struct job_run run = { .job = job, .ctx = ctx };

	cond_resched();
	ctx->cost = 0;
	if (ctx->flags & MEASURES_MEMORY) {
		/* The cost includes the heaps' own structures. */
		settle_memory();
		ctx->initial_free_bytes = footprint_get_free_bytes();
		if (create_heaps(ctx))
			return 0;
	}
	/* These jobs set ctx->cost themselves. */
	if (ctx->flags & (MEASURES_MEMORY | REPORTS_TOTAL | MULTICORE))
		return job->run[ctx->allocator](ctx);

	if (ctx->flags & SOFTIRQ) {
		init_completion(&run.done);
		tasklet_setup(&run.tasklet, time_job_in_softirq);
		tasklet_schedule(&run.tasklet);
		wait_for_completion(&run.done);
		tasklet_kill(&run.tasklet);
	} else {
		time_job(&run);
	}
	return run.nr_objects;
}

/* A negative @round is a warm-up. */
static int run_round(struct measurement *ms, int round)
{
	for (unsigned int i = 0; i < NR_ROLES; i++) {
		enum role role = round & 1 ? NR_ROLES - 1 - i : i;
		struct bench_context *ctx = &ms->contexts[role];
		unsigned long nr_objects, divisor;

		if (!ms->enabled[role])
			continue;
		nr_objects = run_job(ms->bench_case.job, ctx);
		if (ctx->failed || !nr_objects)
			return ctx->failed ? -ENOMEM : -ENODATA;
		if (round < 0)
			continue;
		divisor = nr_objects;
		if (ctx->flags & REPORTS_TOTAL)
			divisor = ctx->flags & MEASURES_MEMORY ? SZ_1K : 1;
		ms->costs[role][round] = max_t(s64, ctx->cost, 0) * 1000 / divisor;
		if (role == ROLE_PALLOC)
			ms->nr_objects += nr_objects;
	}
	return 0;
}

static int create_contexts(struct measurement *ms, const struct bench_options *options)
{
	struct bench_context *contexts = ms->contexts;
	unsigned int flags = ms->bench_case.flags;
	int err = init_context(contexts, &ms->bench_case, options);

	for (enum role role = 1; role < NR_ROLES; role++)
		contexts[role] = contexts[0];
	contexts[ROLE_PALLOC].allocator = flags & CONTROL ? SLUB : PALLOC;
	contexts[ROLE_SLUB].allocator = SLUB;
	contexts[ROLE_LARGE_SHEAF].allocator = SLUB;
	contexts[ROLE_LARGE_SHEAF].sheaf_capacity = LARGE_SHEAF;
	contexts[ROLE_EMPTY].allocator = EMPTY;

	ms->enabled[ROLE_PALLOC] = true;
	ms->enabled[ROLE_SLUB] = true;
	ms->enabled[ROLE_LARGE_SHEAF] = __is_defined(HAVE_SHEAVES) &&
					!(flags & (CONTROL | MEASURES_MEMORY | REPORTS_TOTAL)) &&
					flags & (NEEDS_CACHE | NEEDS_HEAPS | NEEDS_REPLAY);
	ms->enabled[ROLE_EMPTY] = ms->instructions && !(flags & (MEASURES_MEMORY | NO_EMPTY_LOOP));

	/* A partition starts empty, so kmalloc() must not start with the last case's objects. */
	if (flags & MULTICORE)
		shrink_kmalloc(1, ms->bench_case.size);
	for (enum role role = 0; role < NR_ROLES && !err; role++) {
		if (ms->enabled[role] && !(flags & MEASURES_MEMORY))
			err = create_heaps(&contexts[role]);
	}
	return err;
}

static int compare_u64(const void *a, const void *b)
{
	return (*(const u64 *)a > *(const u64 *)b) - (*(const u64 *)a < *(const u64 *)b);
}

/* The median of the rounds; for instructions their minimum, and for a latency their maximum. */
static u64 get_cost(const struct measurement *ms, enum role role)
{
	u64 sorted[MAX_ROUNDS];

	memcpy(sorted, ms->costs[role], sizeof(sorted));
	sort(sorted, ms->rounds, sizeof(*sorted), compare_u64, NULL);
	if (ms->bench_case.flags & REPORTS_TOTAL && role != ROLE_EMPTY)
		return sorted[ms->rounds - 1];
	return sorted[ms->instructions ? 0 : ms->rounds / 2];
}

/* At least 0.01, so that the printed value can be a divisor. */
static u64 get_net_cost(const struct measurement *ms, enum role role)
{
	return max_t(s64, get_cost(ms, role) - get_cost(ms, ROLE_EMPTY), 10);
}

static const char *get_unit(const struct measurement *ms)
{
	if (ms->bench_case.flags & MEASURES_MEMORY)
		return ms->bench_case.flags & REPORTS_TOTAL ? "KiB" : "bytes";
	return ms->instructions ? "instr" : "ns";
}

static void show_number(struct seq_file *m, int width, u64 thousandths)
{
	thousandths += 5;
	seq_printf(m, " %*llu.%02llu", width - 3, thousandths / 1000, thousandths % 1000 / 10);
}

void show_heading(struct seq_file *m)
{
	seq_printf(m, "%-12s %-13s %-14s %8s %6s %-5s %11s %11s %11s %7s %6s %10s %9s\n", "#group",
		   "pattern", "call", "size", "count", "unit", "palloc", "slub", "slub_stock",
		   "ratio", "spread", "cached_kib", "locks_1k");
}

static void show_row(struct seq_file *m, const struct measurement *ms,
		     const struct palloc_stats *stats)
{
	const struct bench_case *bench_case = &ms->bench_case;
	u64 ratios[MAX_ROUNDS], ratio;	/* in thousandths */
	unsigned int n = ms->rounds;
	enum role peer = ROLE_SLUB;

	if (ms->enabled[ROLE_LARGE_SHEAF] && get_cost(ms, ROLE_LARGE_SHEAF) < get_cost(ms, peer))
		peer = ROLE_LARGE_SHEAF;
	for (unsigned int i = 0; i < n; i++)
		ratios[i] = ms->costs[peer][i] * 1000 / max(ms->costs[ROLE_PALLOC][i], 10ULL);
	sort(ratios, n, sizeof(*ratios), compare_u64, NULL);
	ratio = ms->instructions ? get_net_cost(ms, peer) * 1000 / get_net_cost(ms, ROLE_PALLOC) :
				   ratios[n / 2];

	seq_printf(m, "%-12s %-13s %-14s %8s %6u %-5s", bench_case->group, bench_case->pattern,
		   bench_case->job->call, bench_case->size_label, bench_case->count, get_unit(ms));
	show_number(m, 11, get_net_cost(ms, ROLE_PALLOC));
	show_number(m, 11, get_net_cost(ms, peer));
	show_number(m, 11, get_net_cost(ms, ROLE_SLUB));
	show_number(m, 7, ratio);
	seq_printf(m, " %6llu %10lu",
		   (ratios[n * 3 / 4] - ratios[n / 4]) * 100 / max(ratios[n / 2], 1ULL),
		   stats->cached_bytes / SZ_1K);
	show_number(m, 9, stats->locks * 1000 * 1000 / ms->nr_objects);
	seq_putc(m, '\n');
}

static int run_rounds(struct seq_file *m, struct measurement *ms)
{
	bool starts_cold = ms->bench_case.flags & (MEASURES_MEMORY | REPORTS_TOTAL);
	struct palloc_stats before = {}, after;
	int err;

	for (int round = starts_cold ? 0 : -WARM_UP_ROUNDS; round < (int)ms->rounds; round++) {
		if (!round)
			sum_heap_stats(&ms->contexts[ROLE_PALLOC], &before);
		err = fatal_signal_pending(current) ? -EINTR : run_round(ms, round);
		if (err)
			return err;
	}
	sum_heap_stats(&ms->contexts[ROLE_PALLOC], &after);
	after.locks -= before.locks;
	show_row(m, ms, &after);
	return 0;
}

/* The case's heaps stay until release_last_case(), which must precede the next call. */
int measure_case(struct seq_file *m, const struct bench_case *bench_case,
		 const struct bench_options *options)
{
	struct measurement *ms = kzalloc(sizeof(*ms), GFP_KERNEL);
	int err;

	if (!ms)
		return -ENOMEM;
	last_measurement = ms;
	ms->bench_case = *bench_case;
	ms->instructions = options->instructions;
	ms->rounds = bench_case->flags & MEASURES_MEMORY ? 1 : options->rounds;

	/* A migration would move a run away from its warm per-CPU caches. */
	cpumask_copy(&ms->caller_cpus, current->cpus_ptr);
	set_cpus_allowed_ptr(current,
			     cpumask_of(cpumask_first_and(&ms->caller_cpus, cpu_online_mask)));
	err = create_contexts(ms, options) ?: run_rounds(m, ms);
	set_cpus_allowed_ptr(current, &ms->caller_cpus);

	/* A case that lacks CPUs, a trace or the module of call sites is skipped. */
	return err == -ENODATA ? 0 : err;
}

void release_last_case(void)
{
	if (!last_measurement)
		return;
	for (enum role role = 0; role < NR_ROLES; role++)
		destroy_heaps(&last_measurement->contexts[role]);
	free_tables(last_measurement->contexts);
	kfree(last_measurement);
	last_measurement = NULL;
}
