// SPDX-License-Identifier: GPL-2.0
/* The same module without compat.h, to compare checksums with. */
#include "../prelude.c"
