/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Distributions build their kernels without KUnit. This implements the part of its interface
 * that these tests use, so that they run there too.
 */
#ifndef _PALLOC_KUNIT_SHIM_H
#define _PALLOC_KUNIT_SHIM_H

#include <linux/completion.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/string.h>

#define KUNIT_PARAM_DESC_SIZE	128

struct kunit {
	void *priv;
	const char *name;
	const void *param_value;
	/* The rest is the shim's own. */
	struct kunit_suite *suite;
	struct kunit_case *test_case;
	struct completion done;
	const char *skip_reason;
	bool failed;
};

struct kunit_case {
	void (*run_case)(struct kunit *test);
	const char *name;
	const void *(*generate_params)(const void *previous, char *description);
};

struct kunit_suite {
	const char *name;
	int (*suite_init)(struct kunit_suite *suite);
	void (*suite_exit)(struct kunit_suite *suite);
	int (*init)(struct kunit *test);
	void (*exit)(struct kunit *test);
	struct kunit_case *test_cases;
};

extern struct kunit_suite *const shim_suites[];

__printf(5, 6) void shim_fail(struct kunit *test, bool fatal, const char *file, int line,
			      const char *fmt, ...);

/* Inline, as objtool knows only of the kernel's own functions that they do not return. */
static __always_inline void __noreturn shim_stop(struct kunit *test, const char *skip_reason)
{
	test->skip_reason = test->skip_reason ?: skip_reason;
	kthread_complete_and_exit(&test->done, 0);
}

#define kunit_test_suites(...)	struct kunit_suite *const shim_suites[] = { __VA_ARGS__, NULL }

#define KUNIT_CASE(function)		{ .run_case = function, .name = #function }
#define KUNIT_CASE_PARAM(function, generator) \
	{ .run_case = function, .name = #function, .generate_params = generator }

#define KUNIT_ARRAY_PARAM(name, array, describe)					\
	static const void *name##_gen_params(const void *previous, char *text)		\
	{										\
		__auto_type first = (array);						\
		typeof(first) next = previous ? previous + sizeof(*next) : first;	\
											\
		if (next == first + sizeof(array) / sizeof(*next))			\
			return NULL;							\
		describe(next, text);							\
		return next;								\
	}

#define kunit_skip(test, message)	shim_stop(test, message)
#define KUNIT_FAIL(test, ...)	shim_fail(test, false, __FILE__, __LINE__, __VA_ARGS__)

#define SHIM_CHECK(test, fatal, condition, ...)					\
	do {										\
		if (unlikely(!(condition)))						\
			shim_fail(test, fatal, __FILE__, __LINE__, __VA_ARGS__);	\
	} while (0)

#define SHIM_COMPARE(test, fatal, left, op, right)					\
	do {										\
		const __auto_type __l = (left);						\
		const __auto_type __r = (right);					\
											\
		SHIM_CHECK(test, fatal, __l op __r, "expected %s %s %s: %ld and %ld", \
			      #left, #op, #right, (long)__l, (long)__r);		\
	} while (0)

#define KUNIT_EXPECT_TRUE(test, x)	SHIM_CHECK(test, false, x, "expected %s", #x)
#define KUNIT_ASSERT_TRUE(test, x)	SHIM_CHECK(test, true, x, "expected %s", #x)
#define KUNIT_EXPECT_FALSE(test, x)	KUNIT_EXPECT_TRUE(test, !(x))
#define KUNIT_ASSERT_FALSE(test, x)	KUNIT_ASSERT_TRUE(test, !(x))
#define KUNIT_EXPECT_NULL(test, x)	KUNIT_EXPECT_TRUE(test, !(x))
#define KUNIT_ASSERT_NOT_NULL(test, x)	KUNIT_ASSERT_TRUE(test, x)
#define KUNIT_EXPECT_STREQ(test, a, b)	KUNIT_EXPECT_TRUE(test, !strcmp(a, b))
#define KUNIT_ASSERT_TRUE_MSG(test, x, fmt, ...) \
	SHIM_CHECK(test, true, x, "expected %s: " fmt, #x, ##__VA_ARGS__)

#define KUNIT_EXPECT_EQ(test, a, b)	SHIM_COMPARE(test, false, a, ==, b)
#define KUNIT_EXPECT_NE(test, a, b)	SHIM_COMPARE(test, false, a, !=, b)
#define KUNIT_EXPECT_LT(test, a, b)	SHIM_COMPARE(test, false, a, <, b)
#define KUNIT_EXPECT_LE(test, a, b)	SHIM_COMPARE(test, false, a, <=, b)
#define KUNIT_EXPECT_GT(test, a, b)	SHIM_COMPARE(test, false, a, >, b)
#define KUNIT_EXPECT_GE(test, a, b)	SHIM_COMPARE(test, false, a, >=, b)
#define KUNIT_ASSERT_EQ(test, a, b)	SHIM_COMPARE(test, true, a, ==, b)
#define KUNIT_ASSERT_LE(test, a, b)	SHIM_COMPARE(test, true, a, <=, b)
#define KUNIT_ASSERT_GE(test, a, b)	SHIM_COMPARE(test, true, a, >=, b)
#define KUNIT_EXPECT_PTR_EQ(test, a, b)	KUNIT_EXPECT_TRUE(test, (a) == (b))
#define KUNIT_EXPECT_PTR_NE(test, a, b)	KUNIT_EXPECT_TRUE(test, (a) != (b))

#endif /* _PALLOC_KUNIT_SHIM_H */
