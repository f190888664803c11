// SPDX-License-Identifier: GPL-2.0
/*
 * Fuzzes palloc's parameters and writable files, in a guest: fuzz write|load SEED COUNT.
 *
 * Half of the inputs are numbers that were built from a known value, often at the edge of a range
 * or of an integer type. Such a number has to be taken, and read back, exactly if it is in range.
 * The rest is junk. Whatever is refused has to leave the old value, and whatever is taken has to
 * leave one in range.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../../lib/user.h"

#define PARAMETER(name)	(PARAMETERS name)
#define FAIL_NTH(heap)	(HEAPS heap "/fail_nth")
#define COUNT_OF(array)	(sizeof(array) / sizeof(*(array)))

static constexpr size_t text_max = 600;
static constexpr size_t globs_max = 255;

enum syntax { NUMBER, BYTES, GLOBS, SWITCH };

static const struct target {
	const char *path;
	unsigned long max;
	enum syntax syntax;
	bool at_load, at_run;
} targets[] = {
	{ PARAMETER("cache_limit"), 32ULL << 30, BYTES, true, true },
	{ PARAMETER("quarantine"), 32ULL << 30, BYTES, true, true },
	{ PARAMETER("report_burst"), INT_MAX, NUMBER, true, true },
	{ PARAMETER("debug"), 0, GLOBS, true, true },
	{ PARAMETER("compat_exclude"), 0, GLOBS, true, true },
	{ PARAMETER("passthrough"), 0, SWITCH, true, false },
	{ "/sys/kernel/debug/palloc/reclaim", 0, SWITCH, false, true },
	{ FAIL_NTH("cache"), INT_MAX, NUMBER, false, true },
	{ FAIL_NTH("partition"), INT_MAX, NUMBER, false, true },
	{ FAIL_NTH("pool"), INT_MAX, NUMBER, false, true },
	{ FAIL_NTH("buffer"), INT_MAX, NUMBER, false, true },
};

enum expected_result { EITHER, ACCEPT, REFUSE };

struct input {
	char text[text_max];
	size_t length;
	enum expected_result expected_result;
	unsigned long value;		/* of a number that has to be taken */
};

static unsigned long state;

static unsigned int below(unsigned int bound)
{
	state = state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (state >> 32) * bound >> 32;
}

static void append(struct input *in, char c)
{
	in->text[in->length++] = c;
}

static void append_number(struct input *in, __uint128_t value, unsigned int base)
{
	char digits[128];
	size_t count = 0;

	do {
		digits[count++] = "0123456789abcdef"[value % base];
		value /= base;
	} while (value);
	while (count)
		append(in, digits[--count]);
}

static void make_number(struct input *in, const struct target *target)
{
	static const unsigned int bases[] = { 10, 10, 8, 16 };
	unsigned int base = bases[below(COUNT_OF(bases))];
	unsigned int suffix = target->syntax == BYTES ? below(5) : 0;
	__uint128_t value = below(100);

	if (below(2))
		value = below(3) + (below(4) ? (__uint128_t)1 << below(67) :
					       target->max >> 10 * suffix);
	if (value && below(2))
		value--;
	if (base != 10)
		append(in, '0');
	if (base == 16)
		append(in, 'x');
	append_number(in, value, base);
	if (suffix)
		append(in, (below(2) ? " KMGT" : " kmgt")[suffix]);
	value <<= 10 * suffix;
	/* What does not fit in 64 bits is up to memparse(), which wraps on older kernels. */
	if (target->syntax != BYTES || value <= ULONG_MAX)
		in->expected_result = value <= target->max ? ACCEPT : REFUSE;
	in->value = value;
}

static void make_from(struct input *in, const char *alphabet)
{
	for (size_t length = 1 + below(below(8) ? 12 : text_max - 2); in->length < length;)
		append(in, alphabet ? alphabet[below(strlen(alphabet))] : (char)below(256));
}

static struct input make_input(const struct target *target)
{
	struct input in = {};

	if (below(2)) {
		make_from(&in, below(2) ? "0123456789-+xKMGE .,\nyYnNoOfF" : nullptr);
	} else if (target->syntax == GLOBS) {
		make_from(&in, "*?[]!-\\,,acehp");
		in.expected_result = in.length <= globs_max ? ACCEPT : REFUSE;
	} else if (target->syntax == SWITCH) {
		append(&in, "01yYnN2x"[below(8)]);
		in.expected_result = strchr("2x", in.text[0]) ? REFUSE : ACCEPT;
	} else {
		make_number(&in, target);
	}
	return in;
}

[[noreturn]] static void fail(const struct target *target, const struct input *in, const char *why)
{
	printf("# failed: %s %s: \"", target->path, why);
	for (size_t i = 0; i < in->length; i++)
		printf(in->text[i] >= ' ' && in->text[i] <= '~' ? "%c" : "\\%03o",
		       (unsigned char)in->text[i]);
	puts("\"");
	exit(EXIT_FAILURE);
}

static struct input read_back(const struct target *target)
{
	struct input now = {};
	ssize_t length;
	int fd;

	if (target->syntax == SWITCH)
		return now;
	fd = open_or_die(target->path, O_RDONLY);
	length = read(fd, now.text, sizeof(now.text) - 1);
	if (length <= 0)
		err(EXIT_FAILURE, "reading %s", target->path);
	close(fd);
	now.length = length - 1;
	now.value = strtoull(now.text, nullptr, 10);
	return now;
}

/* fail_nth counts down while the heaps are in use. */
static bool reads_as(const struct target *target, const struct input *now, const struct input *in)
{
	if (target->syntax == GLOBS)
		return now->length == in->length && !memcmp(now->text, in->text, in->length);
	return target->at_load ? now->value == in->value : now->value <= in->value;
}

/* @error is 0 if the input was taken. */
static void check_result(const struct target *target, const struct input *in, int error)
{
	struct input now;

	if (error && error != EINVAL && error != ERANGE && error != ENOSPC)
		fail(target, in, strerror(error));
	if (in->expected_result == (error ? ACCEPT : REFUSE))
		fail(target, in, error ? "refused" : "took");
	if (error || target->syntax == SWITCH)
		return;
	now = read_back(target);
	if (in->expected_result == ACCEPT && !reads_as(target, &now, in))
		fail(target, in, "does not read back");
	if (target->syntax == GLOBS ? now.length > globs_max : now.value > target->max)
		fail(target, in, "is out of range after");
}

static bool try_write(const struct target *target, const struct input *in)
{
	struct input before = read_back(target), after;
	int fd = open_or_die(target->path, O_WRONLY);
	int error = write(fd, in->text, in->length) < 0 ? errno : 0;

	close(fd);
	check_result(target, in, error);
	after = read_back(target);
	if (error && !reads_as(target, &after, &before))
		fail(target, in, "changed, though it refused");
	return !error;
}

static bool try_parameter(const struct target *target, const struct input *in)
{
	int error = try_load("palloc", format("%s=%s", strrchr(target->path, '/') + 1, in->text));

	check_result(target, in, error);
	if (!error)
		unload("palloc");
	return !error;
}

int main(int argc, char **argv)
{
	unsigned long count, taken = 0;
	bool loading;

	if (argc != 4 || (strcmp(argv[1], "write") != 0 && strcmp(argv[1], "load") != 0))
		errx(EXIT_FAILURE, "usage: fuzz write|load SEED COUNT");
	loading = !strcmp(argv[1], "load");
	state = strtoull(argv[2], nullptr, 10);
	count = strtoul(argv[3], nullptr, 10);

	for (unsigned long done = 0; done < count;) {
		const struct target *target = &targets[below(COUNT_OF(targets))];
		struct input in = make_input(target);

		if (!(loading ? target->at_load : target->at_run))
			continue;
		taken += loading ? try_parameter(target, &in) : try_write(target, &in);
		done++;
	}
	printf("# seed %s: %lu inputs, of which %lu were taken\n", argv[2], count, taken);
	return taken && taken < count ? EXIT_SUCCESS : EXIT_FAILURE;
}
