// SPDX-License-Identifier: GPL-2.0
/* What takes a process or a boot option to see: control groups, zeroing, and mapped buffers. */
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "../lib/user.h"
#include "kselftest_harness.h"

#define GROUP	"/sys/fs/cgroup/palloc/"

PALLOC_FIXTURE(memory)

static const struct driver_heap accounted[] = {
	{ CACHE, 1024, HEAP_ACCOUNT, .name = "flag" },
	{ CACHE, 1024, .name = "cache" },
	{ PARTITION, 1024, .name = "partition" },
	{ PARTITION, 64 * KiB, .name = "large" },
	{ PARTITION, 4096, HEAP_SEALED, .name = "sealed" },
	{ KVALLOC, MiB, .name = "kvalloc" },
	{ LOCAL, 1024, .name = "local" },
	{ POOL, 1024, .name = "pool" },
	{ ARENA, 1024, .name = "arena" },
	{ BUFFER, 64 * KiB, .name = "buffer" },
};

/* A full group has no memory for opening a file, so these are open before. */
static long alloc_in_group(struct driver_call call)
{
	int root = open_or_die("/sys/fs/cgroup/cgroup.procs", O_WRONLY), driver = open_driver();
	long got = -1;

	if (!write_file(GROUP "cgroup.procs", "0"))
		got = ioctl(driver, DRIVER_ALLOC, &call);
	if (write(root, "0", 1) != 1)
		got = -1;
	close(driver);
	close(root);
	return got;
}

/* Each heap has more cached, from callers outside the group, than the group may have. */
TEST_F_TIMEOUT(memory, no_front_end_escapes_a_control_group, 120)
{
	constexpr long limit = 4 * MiB;

	ASSERT_EQ(0, write_file("/sys/fs/cgroup/cgroup.subtree_control", "+memory"));
	for (size_t i = 0; i < ARRAY_SIZE(accounted); i++) {
		const struct driver_heap *spec = &accounted[i];
		int heap = create_heap(spec), expected = (int)(2 * limit / spec->size);
		long got;

		ASSERT_EQ(expected, DRIVE(ALLOC, heap, expected));
		DRIVE(FREE, heap);
		ASSERT_EQ(0, mkdir(GROUP, 0755));
		ASSERT_EQ(0, write_file(GROUP "memory.max", format("%ld", limit)));
		got = alloc_in_group((struct driver_call){
			heap, expected, spec->flags & HEAP_ACCOUNT ? 0 : CALL_ACCOUNT });
		EXPECT_TRUE(got * spec->size > limit / 4 && got * spec->size <= limit)
			TH_LOG("%s gave %ld bytes", spec->name, got * spec->size);
		EXPECT_GE(strtol(read_file(GROUP "memory.current"), nullptr, 10), got * spec->size);
		DRIVE(DESTROY, heap);
		ASSERT_EQ(0, rmdir(GROUP));
	}
}

/* The suite names both options at each boot. */
static bool booted_with(const char *option)
{
	return strstr(read_file("/proc/cmdline"), option);
}

TEST_F(memory, init_on_alloc_and_init_on_free)
{
	bool on_alloc = booted_with("init_on_alloc=1"), on_free = booted_with("init_on_free=1");

	move_to_cpu(0);
	for (enum heap_kind kind = CACHE; kind <= KVALLOC; kind++) {
		int heap = CREATE(kind, 200, .name = "h"), unwiped, unzeroed;
		/* An arena zeroes at the reset for the allocations after it. */
		bool wipes = kind != POOL && (on_free || (kind == ARENA && on_alloc));

		DRIVE(ALLOC, heap, 10);
		unwiped = DRIVE(FREE, heap, 5);
		unzeroed = DRIVE(COUNT_UNZEROED, heap);
		DRIVE(ALLOC, heap, 500);
		unzeroed = DRIVE(COUNT_UNZEROED, heap) - unzeroed;
		/* A pool's objects keep their state, and a buffer never shows old data. */
		EXPECT_EQ(wipes ? 0 : 5, unwiped)
			TH_LOG("for kind %d", kind);
		EXPECT_EQ(kind == POOL || (kind != BUFFER && !on_alloc && !on_free), unzeroed > 0)
			TH_LOG("for kind %d", kind);
		DRIVE(DESTROY, heap);
	}
}

static char *map_latest(size_t length, off_t offset)
{
	int fd = open_driver();
	char *mapping = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset);
	int error = errno;

	close(fd);
	errno = error;
	return mapping == MAP_FAILED ? nullptr : mapping;
}

static bool is_filled_with(const char *bytes, char value, size_t length)
{
	return bytes && bytes[0] == value && !memcmp(bytes, bytes + 1, length - 1);
}

TEST_F(memory, a_buffer_maps_whole_or_in_part)
{
	long page = sysconf(_SC_PAGESIZE), sizes[] = { 3 * page - 100, 9 * MiB - 100 };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		long size = sizes[i], whole = size + 100;
		char *all, *tail;

		ASSERT_EQ(1, DRIVE(ALLOC, CREATE(BUFFER, size, .name = "b"), 1));
		all = map_latest(whole, 0);
		tail = map_latest(page, whole - page);
		ASSERT_TRUE(all && tail);
		EXPECT_TRUE(is_filled_with(all, DRIVER_FILL, size) &&
			    is_filled_with(all + size, 0, 100));
		tail[0] = 't';
		EXPECT_EQ('t', all[whole - page]);

		EXPECT_TRUE(!map_latest(whole + page, 0) && errno == ENXIO);
		EXPECT_TRUE(!map_latest(page, whole) && errno == ENXIO);
		EXPECT_EQ(MAP_FAILED, mremap(tail, page, 2 * page, MREMAP_MAYMOVE));
	}
}

TEST_F(memory, a_mapping_outlives_its_buffer_and_partition)
{
	constexpr long size = 64 * KiB;
	int heap = CREATE(BUFFER, size, .name = "b");
	char *mapping;

	DRIVE(ALLOC, heap, 1);
	mapping = map_latest(size, 0);
	ASSERT_TRUE(mapping);
	DRIVE(FREE, heap);
	memset(mapping, 'm', size);
	DRIVE(ALLOC, heap, 50);
	EXPECT_EQ(0, read_stat("b", "buffer_hits"));
	EXPECT_EQ(0, DRIVE(COUNT_UNZEROED, heap));
	DRIVE(DESTROY, heap);
	DRIVE(ALLOC, CREATE(CACHE, 4096, .name = "c"), 2000);
	EXPECT_TRUE(is_filled_with(mapping, 'm', size));
}

/* vmsplice() leaves the pipe holding the page itself. */
TEST_F(memory, a_pin_outlives_its_mapping)
{
	constexpr long size = 64 * KiB;
	int heap = CREATE(BUFFER, size, .name = "b"), ends[2];
	char *mapping, piped[100];

	DRIVE(ALLOC, heap, 1);
	mapping = map_latest(size, 0);
	ASSERT_TRUE(mapping && !pipe(ends));
	memset(mapping, 'p', size);
	ASSERT_EQ(100, vmsplice(ends[1], &(struct iovec){ mapping + size - 100, 100 }, 1, 0));
	ASSERT_EQ(0, munmap(mapping, size));
	DRIVE(FREE, heap);
	DRIVE(ALLOC, heap, 1);
	EXPECT_EQ(0, read_stat("b", "buffer_hits"));
	ASSERT_EQ(100, read(ends[0], piped, sizeof(piped)));
	EXPECT_TRUE(is_filled_with(piped, 'p', sizeof(piped)));

	/* Once nobody holds it, a buffer that was mapped is reused like any other. */
	ASSERT_EQ(0, munmap(map_latest(size, 0), size));
	DRIVE(FREE, heap);
	DRIVE(ALLOC, heap, 1);
	EXPECT_EQ(1, read_stat("b", "buffer_hits"));
	EXPECT_EQ(0, DRIVE(COUNT_UNZEROED, heap));
}

TEST_HARNESS_MAIN
