// SPDX-License-Identifier: GPL-2.0
/* Catches what palloc logs, and compares it and the counts of misuse with what a test expects. */
#include <linux/ctype.h>
#include <linux/glob.h>

#include "fixture.h"

#define PREFIX		"palloc: "
/* A pointer in hexadecimal is longer than this, and no number in a report is. */
#define MAX_DIGITS	11

long count_errors(struct kunit *test)
{
	char *text = read_file(test, DEBUGFS "errors"), *line;
	long sum = 0, count;

	while ((line = strsep(&text, "\n")) && *line) {
		KUNIT_ASSERT_EQ(test, kstrtol(strchrnul(line, ' ') + 1, 10, &count), 0);
		sum += count;
	}
	return sum;
}

void log_watch(struct kunit *test)
{
	struct fixture *f = test->priv;

	kmsg_dump_rewind(&f->log);
	f->log.cur_seq = f->log.next_seq;
}

/* palloc's lines since log_watch(), without their prefix. Also counts its warnings. */
char *log_read(struct kunit *test)
{
	struct fixture *f = test->priv;
	char *line = f->path, *ours;
	size_t length;

	f->text[0] = '\0';
	f->warnings = 0;
	while (kmsg_dump_get_line(&f->log, false, line, sizeof(f->path) - 1, &length)) {
		line[length] = '\0';
		ours = strstr(line, PREFIX);
		if (ours)
			strlcat(f->text, ours + strlen(PREFIX), TEXT_SIZE);
		else if (strstr(line, "WARNING:") && strstr(line, "[palloc]"))
			f->warnings++;
	}
	return f->text;
}

static void compare(struct kunit *test, const char *file, int line, const char *text)
{
	struct fixture *f = test->priv;

	if (!glob_match(f->pattern, text))
		KUNIT_FAIL(test, "%s:%d expected:\n%sbut got:\n%s", kbasename(file), line,
			   f->pattern,
			   text);
}

void expect_text(struct kunit *test, const char *file, int line, const char *text,
		 const char *glob, ...)
{
	struct fixture *f = test->priv;
	va_list args;

	va_start(args, glob);
	vsnprintf(f->pattern, sizeof(f->pattern), glob, args);
	va_end(args);
	compare(test, file, line, text);
}

/* The report's first words name its kind. */
static long errors_of_kind(struct kunit *test)
{
	struct fixture *f = test->priv;
	char kind[32];

	snprintf(kind, sizeof(kind), "%.*s", (int)strcspn(f->pattern, ":"), f->pattern);
	strreplace(kind, ' ', '_');
	return parse_value(test, read_file(test, DEBUGFS "errors"), kind);
}

static bool has_raw_address(const char *text)
{
	unsigned int digits = 0;

	for (; *text && digits <= MAX_DIGITS; text++)
		digits = isxdigit(*text) ? digits + 1 : 0;
	return digits > MAX_DIGITS;
}

/* The lines with "guest:" are for tools/testing/lib/check-log.awk. */
void report_begin(struct kunit *test, struct test_heap *h, const char *glob, ...)
{
	struct fixture *f = test->priv;
	va_list args;

	va_start(args, glob);
	vsnprintf(f->pattern, sizeof(f->pattern), glob, args);
	va_end(args);
	f->errors_of_kind = errors_of_kind(test);
	f->reporter = h;
	f->errors_of_heap = h ? test_heap_get_stats(h).errors : 0;
	pr_info("guest: expect palloc_report\n");
	log_watch(test);
}

void report_end(struct kunit *test, const char *file, int line)
{
	struct fixture *f = test->priv;
	const char *text = log_read(test);

	pr_info("guest: expect nothing\n");
	f->errors++;
	compare(test, file, line, text);
	KUNIT_EXPECT_EQ(test, f->warnings, 1);
	KUNIT_EXPECT_FALSE(test, has_raw_address(text));
	KUNIT_EXPECT_EQ(test, errors_of_kind(test), f->errors_of_kind + 1);
	if (f->reporter)
		KUNIT_EXPECT_EQ(test, (long)test_heap_get_stats(f->reporter).errors,
				f->errors_of_heap + 1);
}
