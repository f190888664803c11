// SPDX-License-Identifier: GPL-2.0
/* Loading and unloading: parameters, stale and forgetful callers, and what is left behind. */
#include <fcntl.h>
#include <sys/syscall.h>

#include "../lib/user.h"
#include "kselftest_harness.h"

PALLOC_FIXTURE(loading)

TEST_F(loading, default_parameters)
{
	long share = read_meminfo_bytes("MemTotal") / 64;
	long cache_limit = strtol(read_file(PARAMETERS "cache_limit"), nullptr, 10);

	EXPECT_STREQ("N\n", read_file(PARAMETERS "passthrough"));
	EXPECT_STREQ("1048576\n", read_file(PARAMETERS "quarantine"));
	EXPECT_STREQ("10\n", read_file(PARAMETERS "report_burst"));
	EXPECT_STREQ("\n", read_file(PARAMETERS "debug"));
	EXPECT_LE(labs(cache_limit - (share < 32 * MiB ? share : 32 * MiB)), MiB);
}

TEST_F(loading, parameters_at_load)
{
	reload_modules("cache_limit=64M quarantine=8k passthrough=Y debug=net*,fs", "");
	EXPECT_STREQ("67108864\n", read_file(PARAMETERS "cache_limit"));
	EXPECT_STREQ("8192\n", read_file(PARAMETERS "quarantine"));
	DRIVE(ALLOC, CREATE(CACHE, 64, .name = "network"), 3);
	CREATE(CACHE, 64, .name = "fsck");
	EXPECT_EQ(3, read_stat("network", "delegated"));
	EXPECT_MATCH("*flags debug\n*", read_file(HEAPS "network/stats"));
	EXPECT_MATCH("*flags none\n*", read_file(HEAPS "fsck/stats"));
	EXPECT_EQ(-1, open(PARAMETERS "passthrough", O_WRONLY));
}

TEST_F(loading, bad_parameters_fail_the_load)
{
	unload_all();
	watch_log();
	EXPECT_EQ(EINVAL, try_load("palloc", "cache_limit=lots"));
	EXPECT_MATCH("*lots*cache_limit*", read_log());
	EXPECT_EQ(EINVAL, try_load("palloc", "passthrough=maybe"));
	EXPECT_EQ(ERANGE, try_load("palloc", "quarantine=1T"));
	EXPECT_EQ(-1, access(DEBUGFS, F_OK));
}

TEST_F(loading, parameters_at_run_time)
{
	static const char *const bad[] = { "-1", "64MB", "M", "1 2", "\n", "1T", "15E" };
	const char *path = PARAMETERS "cache_limit";

	EXPECT_EQ(0, write_file(path, "4096"));
	EXPECT_STREQ("4096\n", read_file(path));
	EXPECT_EQ(0, write_file(path, "64M\n"));
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		EXPECT_NE(0, write_file(path, bad[i]))
			TH_LOG("it took %s", bad[i]);
	}
	EXPECT_STREQ("67108864\n", read_file(path));
	EXPECT_EQ(0, write_file(PARAMETERS "report_burst", "0\n"));
	EXPECT_NE(0, write_file(PARAMETERS "report_burst", "-1\n"));

	EXPECT_EQ(0, write_file(PARAMETERS "debug", "late\n"));
	CREATE(POOL, 64, .name = "late");
	EXPECT_MATCH("*flags debug\n*", read_file(HEAPS "late/stats"));
}

TEST_F(loading, cache_limit_takes_effect)
{
	int heap = CREATE(CACHE, 256, .name = "c");

	move_to_cpu(0);
	EXPECT_EQ(0, write_file(PARAMETERS "cache_limit", "1M"));
	DRIVE(ALLOC, heap, 32 * MiB / 256);
	DRIVE(FREE, heap);
	EXPECT_LE(read_stat("c", "cached_bytes"), 4 * MiB);
	EXPECT_EQ(0, write_file(PARAMETERS "cache_limit", "64M"));
	/* Frees that meet a pass of the reclaimer are not cached. */
	for (int tries = 0; tries < 5 && read_stat("c", "cached_bytes") < 16 * MiB; tries++) {
		DRIVE(ALLOC, heap, 32 * MiB / 256);
		DRIVE(FREE, heap);
	}
	EXPECT_GE(read_stat("c", "cached_bytes"), 16 * MiB);
}

/* The driver, as it would be if it had been built against headers of layout 0. */
TEST_F(loading, a_stale_caller_fails_to_load)
{
	static const char suffix[] = "_layout";
	size_t length;
	char *image = read_all(open_or_die("driver.ko", O_RDONLY), &length);

	unload("driver");
	for (char *at = image; (at = memmem(at, image + length - at, suffix, strlen(suffix)));) {
		at += strlen(suffix);
		if (isdigit(*at))
			*at = '0';
	}
	watch_log();
	EXPECT_EQ(-1, syscall(SYS_init_module, image, length, ""));
	EXPECT_MATCH("*driver: Unknown symbol *palloc_*_layout0*", read_log());
}

TEST_F(loading, palloc_stays_while_it_has_a_caller)
{
	EXPECT_EQ(-1, syscall(SYS_delete_module, "palloc", O_NONBLOCK));
	EXPECT_EQ(EWOULDBLOCK, errno);
}

/* The driver warns if the pool's fini runs after its exit. */
TEST_F(loading, a_caller_that_forgets_to_destroy)
{
	char *log;
	int pool;

	reload_modules("", "forget=1");
	DRIVE(ALLOC, CREATE(CACHE, 128, .name = "c"), 3);
	DRIVE(ALLOC, CREATE(PARTITION, 128, HEAP_ACCOUNT, .name = "p"), 2);
	DRIVE(ALLOC, CREATE(PARTITION, 128, HEAP_SEALED | HEAP_DEBUG, .name = "s"), 1);
	pool = CREATE(POOL, 128, .name = "o");
	DRIVE(ALLOC, pool, 20);
	DRIVE(FREE, pool);

	expect_reports(true);
	watch_log();
	unload("driver");
	log = read_log();
	expect_reports(false);
	EXPECT_MATCH("*leak: driver left behind heap c with 3 live*384 bytes of c\n*", log);
	EXPECT_MATCH("*heap p with 2 live*heap s with 1 live*heap o with 0 live*", log);
	EXPECT_EQ(4, parse_value(read_file(DEBUGFS "errors"), "leak"));
	EXPECT_EQ(-1, access(HEAPS "c", F_OK));
	EXPECT_MATCH("*<sharedavail>\n", read_file(DEBUGFS "slabinfo"));
	EXPECT_EQ(0, write_file(DEBUGFS "reclaim", "1"));

	reload_modules("", "");
	EXPECT_EQ(1000, DRIVE(ALLOC, CREATE(PARTITION, 128, HEAP_ACCOUNT, .name = "p"), 1000));
	EXPECT_MATCH("*palloc-p-*", read_file("/proc/slabinfo"));
}

/* MemFree leaves out the pages on each CPU's lists. */
static long free_bytes(void)
{
	long bytes = read_meminfo_bytes("MemFree");

	for (char *at = read_file("/proc/zoneinfo"); (at = strstr(at, "count:"));)
		bytes += strtol(at + strlen("count:"), &at, 10) * sysconf(_SC_PAGESIZE);
	return bytes;
}

struct memory {
	long unreclaimable, reclaimable, vmalloc, percpu, free;
};

static struct memory measure(void)
{
	write_file("/proc/sys/vm/drop_caches", "2");
	return (struct memory){ read_meminfo_bytes("SUnreclaim"),
				read_meminfo_bytes("SReclaimable"),
				read_meminfo_bytes("VmallocUsed"), read_meminfo_bytes("Percpu"),
				free_bytes() };
}

/* The kernel's own slabs come and go by this much. A leak of 1% of the test's memory is more. */
static bool is_near(struct memory a, struct memory b)
{
	constexpr long slack = MiB;

	return labs(a.unreclaimable - b.unreclaimable) < slack &&
	       labs(a.reclaimable - b.reclaimable) < slack && labs(a.vmalloc - b.vmalloc) < slack &&
	       labs(a.percpu - b.percpu) < slack && labs(a.free - b.free) < 2 * slack;
}

static void use_every_kind(long bytes_each)
{
	static const struct driver_heap specs[] = {
		{ CACHE, 512 }, { CACHE, 512, HEAP_RECLAIMABLE }, { CACHE, 512, HEAP_ACCOUNT },
		{ PARTITION, 3000, HEAP_SEALED }, { PARTITION, 3000, HEAP_QUARANTINE | HEAP_DEBUG },
		{ PARTITION, 100000 }, { KVALLOC, 5 * MiB }, { LOCAL, 512 }, { POOL, 4096 },
		{ ARENA, 512 }, { BUFFER, 20000 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(specs); i++) {
		struct driver_heap spec = specs[i];

		spec.name[0] = (char)('a' + i);
		DRIVE(ALLOC, create_heap(&spec), 1 + bytes_each / spec.size);
	}
}

TEST_F_TIMEOUT(loading, meminfo_returns_to_its_baseline, 120)
{
	struct memory before, during, after;

	use_every_kind(0);
	unload_all();
	before = measure();

	reload_modules("", "");
	use_every_kind(20 * MiB);
	during = measure();
	EXPECT_GT(during.unreclaimable - before.unreclaimable, 176 * MiB);
	EXPECT_GT(during.reclaimable - before.reclaimable, 18 * MiB);
	unload_all();

	/* Some of the kernel's frees wait for RCU. */
	for (int tries = 0; !is_near(before, after = measure()) && tries < 100; tries++)
		usleep(200000);
	EXPECT_TRUE(is_near(before, after))
		TH_LOG("slabs %+ld and %+ld, vmalloc %+ld, per-CPU %+ld, free %+ld",
		       after.unreclaimable - before.unreclaimable,
		       after.reclaimable - before.reclaimable, after.vmalloc - before.vmalloc,
		       after.percpu - before.percpu, after.free - before.free);
	EXPECT_FALSE(strstr(read_file("/proc/slabinfo"), "palloc_"));
}

TEST_HARNESS_MAIN
