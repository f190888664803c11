// SPDX-License-Identifier: GPL-2.0
/* Instantiates the tracepoints. */
#include "core/core.h"

#define CREATE_TRACE_POINTS
#include "core/trace.h"
