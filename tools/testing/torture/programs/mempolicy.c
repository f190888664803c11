// SPDX-License-Identifier: GPL-2.0
/* Runs a command under a NUMA memory policy. */
#include <err.h>
#include <linux/mempolicy.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		int mode;
		unsigned long nodes;
	} policies[] = {
		{ "bind", MPOL_BIND, 0b10 },
		{ "preferred", MPOL_PREFERRED, 0b10 },
		{ "interleave", MPOL_INTERLEAVE, 0b11 },
	};

	for (size_t i = 0; argc > 2 && i < sizeof(policies) / sizeof(*policies); i++) {
		if (strcmp(argv[1], policies[i].name) != 0)
			continue;
		if (syscall(SYS_set_mempolicy, policies[i].mode, &policies[i].nodes, 64))
			err(EXIT_FAILURE, "set_mempolicy");
		execvp(argv[2], argv + 2);
		err(EXIT_FAILURE, "%s", argv[2]);
	}
	errx(EXIT_FAILURE, "usage: mempolicy bind|preferred|interleave COMMAND...");
}
