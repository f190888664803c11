/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Helpers for tests in user space. Each test runs in a process of its own, which a helper ends,
 * saying why, if it cannot do its job; and whose memory is never worth freeing.
 */
#ifndef PALLOC_TEST_USER_H
#define PALLOC_TEST_USER_H

#include <stddef.h>

#include "../selftests/driver/driver.h"

#define DEBUGFS		"/sys/kernel/debug/palloc/"
#define HEAPS		DEBUGFS "heaps/"
#define PARAMETERS	"/sys/module/palloc/parameters/"

constexpr long KiB = 1024;
constexpr long MiB = 1024 * KiB;

/* A kselftest fixture whose tests start with palloc and the driver newly loaded. */
#define PALLOC_FIXTURE(name)	\
	FIXTURE(name) {};	\
	FIXTURE_TEARDOWN(name) {}	\
	FIXTURE_SETUP(name) { reload_modules("", ""); }

/* The pattern is fnmatch()'s, without escapes. */
#define EXPECT_MATCH(pattern, text)	EXPECT_TRUE(matches(pattern, text))

[[gnu::format(printf, 1, 2)]] char *format(const char *fmt, ...);
bool matches(const char *pattern, const char *text);
int open_or_die(const char *path, int flags);
char *read_all(int fd, size_t *length);
char *read_file(const char *path);
int write_file(const char *path, const char *text);
long parse_value(const char *text, const char *key);
long read_stat(const char *label, const char *key);
long read_meminfo_bytes(const char *key);
void move_to_cpu(int cpu);

int try_load(const char *module, const char *parameters);
void load(const char *module, const char *parameters);
void unload(const char *module);
void unload_all(void);
void reload_modules(const char *parameters, const char *driver_parameters);

void watch_log(void);
char *read_log(void);
void expect_reports(bool expected);

int open_driver(void);
int create_heap(const struct driver_heap *spec);
int call_heap(unsigned long command, struct driver_call call);

#define CREATE(...)		create_heap(&(struct driver_heap){ __VA_ARGS__ })
#define DRIVE(command, ...)	call_heap(DRIVER_##command, (struct driver_call){ __VA_ARGS__ })

#endif
