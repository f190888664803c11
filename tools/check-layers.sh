#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: check-layers.sh DIRECTORY, in which palloc.ko has been built.
# Fails if a source file calls or includes a higher layer, or if source files form a cycle.

set -euo pipefail
cd "$1"

# From the bottom up.
LAYERS=(core/ page/ 'slab/|palloc_slab' object/ heap/ 'api/|palloc_partition' palloc_main)

# Prints "USER DEFINER SYMBOL" for each reference from one object file to another.
list_references() {
	xargs nm --print-file-name --extern-only --portability <palloc.mod | awk '
		{ sub(/\.o:$/, ".c", $1); sub(/^\.\//, "", $1); sub(directory, "", $1) }
		$3 == "U" { uses[$1, $2]; next }
		$3 != "W" && $3 != "V" { definer[$2] = $1 }
		END {
			for (use in uses) {
				split(use, part, SUBSEP)
				if (part[2] in definer)
					print part[1], definer[part[2]], part[2]
			}
		}' directory="^$PWD/"
}

list_includes() {
	grep -H '^#include "' palloc_*.c {core,page,slab,object,heap,api}/*.[ch] |
		sed -E 's/:#include "(.*)"/ \1 #include/'
}

edges=$(list_references && list_includes)
grep -qv '#include$' <<<"$edges" || { echo "error: no references found in $1" >&2; exit 1; }
awk -v layers="${LAYERS[*]}" '
	function get_layer(file,    i) {
		for (i = split(layers, patterns); i && file !~ "^(" patterns[i] ")"; i--)
			;
		return i
	}
	!get_layer($1) || !get_layer($2) || get_layer($1) < get_layer($2) {
		print "error: " $1 " reaches up to " $2 ", by " $3
		failed = 1
	}
	END { exit failed }' <<<"$edges" >&2
cut -d' ' -f1,2 <<<"$edges" | tsort >/dev/null
