/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SAMPLE_H
#define _SAMPLE_H

#include <linux/slab.h>

int sample_consume_object(void *obj);

#endif /* _SAMPLE_H */
