/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PRELUDE_H
#define _PRELUDE_H

struct page;

void prelude_export(struct page *page);

#endif /* _PRELUDE_H */
