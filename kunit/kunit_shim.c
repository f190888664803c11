// SPDX-License-Identifier: GPL-2.0
/*
 * The shim's runner. As under KUnit, a test and then its exit function each get a thread, which
 * a failed assertion ends; and the results go to the log as KTAP.
 */
#include "kunit_shim.h"

#define INDENT	"    "

void shim_fail(struct kunit *test, bool fatal, const char *file, int line, const char *fmt, ...)
{
	va_list args;
	struct va_format message = { .fmt = fmt, .va = &args };

	va_start(args, fmt);
	pr_err(INDENT "# %s: FAILED at %s:%d: %pV\n", test->name, kbasename(file), line, &message);
	va_end(args);
	WRITE_ONCE(test->failed, true);
	if (fatal)
		shim_stop(test, NULL);
}

static int run_test_body(void *data)
{
	struct kunit *test = data;

	KUNIT_ASSERT_EQ(test, test->suite->init(test), 0);
	test->test_case->run_case(test);
	shim_stop(test, NULL);
}

static int run_test_exit(void *data)
{
	struct kunit *test = data;

	test->suite->exit(test);
	shim_stop(test, NULL);
}

static void run_in_thread(struct kunit *test, int (*function)(void *data))
{
	init_completion(&test->done);
	if (IS_ERR(kthread_run(function, test, "palloc_test")))
		KUNIT_FAIL(test, "no thread");
	else
		wait_for_completion(&test->done);
}

static void print_result(const char *indent, unsigned int number, const char *name, bool failed,
			 const char *skip_reason)
{
	if (!failed && skip_reason)
		pr_info("%sok %u %s # SKIP %s\n", indent, number, name, skip_reason);
	else
		pr_info("%s%s %u %s\n", indent, failed ? "not ok" : "ok", number, name);
}

/* A case is skipped only if it is for each of its parameters. Returns whether it failed. */
static bool run_case(struct kunit_suite *suite, struct kunit_case *test_case, unsigned int number)
{
	const char *skip_reason = NULL;
	char text[KUNIT_PARAM_DESC_SIZE];
	const void *param = NULL;
	unsigned int runs = 0;
	bool failed = false;
	struct kunit test;

	if (test_case->generate_params) {
		param = test_case->generate_params(NULL, text);
		pr_info(INDENT INDENT "# Subtest: %s\n", test_case->name);
	}
	do {
		test = (struct kunit){ .name = test_case->name, .param_value = param,
				       .suite = suite, .test_case = test_case };
		run_in_thread(&test, run_test_body);
		run_in_thread(&test, run_test_exit);
		failed |= test.failed;
		if (!runs++ || !test.skip_reason)
			skip_reason = test.skip_reason;
		if (param)
			print_result(INDENT INDENT, runs, text, test.failed, test.skip_reason);
	} while (param && (param = test_case->generate_params(param, text)));
	print_result(INDENT, number, test_case->name, failed, skip_reason);
	return failed;
}

/* Returns whether it failed. */
static bool run_suite(struct kunit_suite *suite)
{
	unsigned int count = 0;
	bool failed = false;

	if (suite->suite_init(suite))
		return true;
	while (suite->test_cases[count].run_case)
		count++;
	pr_info(INDENT "KTAP version 1\n");
	pr_info(INDENT "# Subtest: %s\n", suite->name);
	pr_info(INDENT "1..%u\n", count);
	for (unsigned int i = 0; i < count; i++)
		failed |= run_case(suite, &suite->test_cases[i], i + 1);
	suite->suite_exit(suite);
	return failed;
}

static int __init run_suites(void)
{
	unsigned int count = 0;

	while (shim_suites[count])
		count++;
	pr_info("KTAP version 1\n");
	pr_info("1..%u\n", count);
	for (unsigned int i = 0; i < count; i++)
		print_result("", i + 1, shim_suites[i]->name, run_suite(shim_suites[i]),
			     NULL);
	return 0;
}

/* Without this, the module could not be unloaded. */
static void __exit shim_exit(void)
{
}

module_init(run_suites);
module_exit(shim_exit);
