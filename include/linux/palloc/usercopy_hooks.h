/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Hardened usercopy knows only SLUB's objects. This header links its check, and the functions of
 * the core kernel that modules use to copy for them, to versions that know palloc's as well.
 * palloc.mk forces it into every file of a caller, so it includes nothing.
 */
#ifndef _LINUX_PALLOC_USERCOPY_HOOKS_H
#define _LINUX_PALLOC_USERCOPY_HOOKS_H

#if defined(MODULE) && !defined(__PALLOC_IMPLEMENTATION) && !defined(__GENKSYMS__) && \
	!defined(__ASSEMBLY__)
#pragma redefine_extname __check_object_size		__palloc_check_object_size
#pragma redefine_extname simple_read_from_buffer	__palloc_simple_read_from_buffer
#pragma redefine_extname simple_write_to_buffer		__palloc_simple_write_to_buffer
#pragma redefine_extname strncpy_from_user		__palloc_strncpy_from_user
#endif

#endif /* _LINUX_PALLOC_USERCOPY_HOOKS_H */
