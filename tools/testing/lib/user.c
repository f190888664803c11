// SPDX-License-Identifier: GPL-2.0
/* Files, modules, the kernel's log and the driver, for tests in user space. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "user.h"

static int log_fd = -1;

char *format(const char *fmt, ...)
{
	va_list args;
	char *text;

	va_start(args, fmt);
	if (vasprintf(&text, fmt, args) < 0)
		err(EXIT_FAILURE, "vasprintf");
	va_end(args); /* NOLINT: the analyzer does not know the va_start() of C23 */
	return text;
}

bool matches(const char *pattern, const char *text)
{
	if (!fnmatch(pattern, text, FNM_NOESCAPE))
		return true;
	warnx("expected:\n%s\nbut got:\n%s", pattern, text);
	return false;
}

int open_or_die(const char *path, int flags)
{
	int fd = open(path, flags | O_CLOEXEC);

	if (fd < 0)
		err(EXIT_FAILURE, "%s", path);
	return fd;
}

/* Up to the end, or to where a read would block. A NUL follows. */
char *read_all(int fd, size_t *length)
{
	char chunk[8192], *text;
	FILE *all = open_memstream(&text, length);
	ssize_t got;

	if (!all)
		err(EXIT_FAILURE, "open_memstream");
	while ((got = read(fd, chunk, sizeof(chunk))) > 0 && fwrite(chunk, got, 1, all))
		;
	if ((got && errno != EAGAIN) || fclose(all))
		err(EXIT_FAILURE, "read");
	return text;
}

char *read_file(const char *path)
{
	int fd = open_or_die(path, O_RDONLY);
	size_t length;
	char *text = read_all(fd, &length);

	close(fd);
	return text;
}

/* Returns 0 or the error of the write. */
int write_file(const char *path, const char *text)
{
	int fd = open_or_die(path, O_WRONLY);
	int error = write(fd, text, strlen(text)) < 0 ? errno : 0;

	close(fd);
	return error;
}

/* The number on the line "key number". */
long parse_value(const char *text, const char *key)
{
	const char *line = strstr(format("\n%s", text), format("\n%s ", key));

	if (!line)
		errx(EXIT_FAILURE, "no %s in:\n%s", key, text);
	return strtol(line + 1 + strlen(key), nullptr, 10);
}

long read_stat(const char *label, const char *key)
{
	return parse_value(read_file(format(HEAPS "%s/stats", label)), key);
}

/* In bytes, once each CPU's share has been folded into the counts. */
long read_meminfo_bytes(const char *key)
{
	read_file("/proc/sys/vm/stat_refresh");
	return parse_value(read_file("/proc/meminfo"), format("%s:", key)) * KiB;
}

void move_to_cpu(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(EXIT_FAILURE, "cannot move to CPU %d", cpu);
}

/* Modules are in the current directory. Returns 0 or the error. */
int try_load(const char *module, const char *parameters)
{
	int fd = open_or_die(format("%s.ko", module), O_RDONLY);
	int error = syscall(SYS_finit_module, fd, parameters, 0) ? errno : 0;

	close(fd);
	return error;
}

void load(const char *module, const char *parameters)
{
	errno = try_load(module, parameters);
	if (errno)
		err(EXIT_FAILURE, "insmod %s %s", module, parameters);
}

void unload(const char *module)
{
	if (syscall(SYS_delete_module, module, O_NONBLOCK) && errno != ENOENT)
		err(EXIT_FAILURE, "rmmod %s", module);
}

/* Whatever the last test left. */
void unload_all(void)
{
	static const char *const modules[] = { "driver", "wordcount", "blink", "gzip", "palloc" };

	for (size_t i = 0; i < sizeof(modules) / sizeof(*modules); i++)
		unload(modules[i]);
}

void reload_modules(const char *parameters, const char *driver_parameters)
{
	unload_all();
	load("palloc", parameters);
	load("driver", driver_parameters);
}

void watch_log(void)
{
	log_fd = open_or_die("/dev/kmsg", O_RDONLY | O_NONBLOCK);
	lseek(log_fd, 0, SEEK_END);
}

/* The records since watch_log(), each as "prefix;message" on a line. */
char *read_log(void)
{
	size_t length;

	return read_all(log_fd, &length);
}

/* This is for tools/testing/lib/check-log.awk. */
void expect_reports(bool expected)
{
	write_file("/dev/kmsg",
		   format("guest: expect %s\n", expected ? "palloc_report" : "nothing"));
}

int open_driver(void)
{
	return open_or_die("/dev/driver", O_RDWR);
}

static int call_driver(unsigned long command, const void *argument)
{
	int fd = open_driver();
	int result = ioctl(fd, command, argument);

	if (result < 0)
		err(EXIT_FAILURE, "the driver's call %lu", _IOC_NR(command));
	close(fd);
	return result;
}

int create_heap(const struct driver_heap *spec)
{
	return call_driver(DRIVER_CREATE, spec);
}

int call_heap(unsigned long command, struct driver_call call)
{
	return call_driver(command, &call);
}
