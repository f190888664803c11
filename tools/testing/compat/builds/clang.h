/* SPDX-License-Identifier: GPL-2.0 */
/* Options of a kernel configured for GCC that clang cannot compile. They do not change its ABI. */
#include <linux/kconfig.h>

#undef CONFIG_CC_HAS_NAMED_AS
#undef CONFIG_USE_X86_SEG_SUPPORT
