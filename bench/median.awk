# SPDX-License-Identifier: GPL-2.0
# Merges the tables of several boots: each number of a case becomes the median of its boots.

/^#/ {
	if (!has_heading++)
		print
	next
}

{
	# SEED= may give two cases the same name.
	key = $1 " " $2 " " $3 " " $4 " " $5 " " $6
	key = key " " occurrences[FILENAME, key]++
	if (!(key in boot_count))
		keys[++key_count] = key
	n = ++boot_count[key]
	column_count = NF
	for (column = 7; column <= NF; column++) {
		for (i = n; i > 1 && values[key, column, i - 1] > $column + 0; i--)
			values[key, column, i] = values[key, column, i - 1]
		values[key, column, i] = $column + 0
	}
}

END {
	split("%11.2f %11.2f %11.2f %7.2f %6d %10d %9.2f %8d", formats)
	for (k = 1; k <= key_count; k++) {
		key = keys[k]
		n = boot_count[key]
		split(key, name)
		printf "%-12s %-13s %-14s %8s %6s %-5s", name[1], name[2], name[3], name[4], name[5], name[6]
		for (column = 7; column <= column_count; column++) {
			sum = values[key, column, int((n + 1) / 2)] + values[key, column, int(n / 2) + 1]
			printf " " formats[column - 6], sum / 2
		}
		print ""
	}
}
