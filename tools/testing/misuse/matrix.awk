# SPDX-License-Identifier: GPL-2.0
# Reads the expected outcomes, the list of kinds and the test cases' results. By -v mode=, it prints
#   table    the matrix
#   page     the file that -v page= names, with a new matrix
#   compare  where palloc by default did worse than SLUB; fails if there is such a test case
#   crashes  the cells that are expected to crash
#   check    for relay_results, whether each of palloc's cells was as good as expected

BEGIN {
	nr_columns = split("slub slub_debug palloc sealed quarantine debug", columns)
	# Damage that nobody hears of is worse than a crash.
	for (i = split("refused detected harmless crash silent", outcomes); i; i--)
		rank[outcomes[i]] = i
}

FILENAME == ARGV[1] {
	for (i = 2; i <= NF && !/^#/; i++)
		expected[columns[i + 1], $1] = $i
	next
}

FILENAME == ARGV[2] {
	kinds[++nr_kinds] = $1
	sizes[$1] = $2
	what[$1] = substr($0, length($1 $2) + 3)
	next
}

{
	seen[$1, $2, $3] = $4
	evidence[$1, $2, $3] = $0
	ran[$1, $2]
}

# One word if all sizes agree, and else one for each.
function cell(column, kind,    list, count, i, text, differ) {
	count = split(sizes[kind], list, ",")
	text = seen[column, kind, list[1]]
	for (i = 2; i <= count; i++) {
		text = text "/" seen[column, kind, list[i]]
		differ = differ || seen[column, kind, list[i]] != seen[column, kind, list[1]]
	}
	return differ ? text : seen[column, kind, list[1]]
}

function put(row, column, text) {
	grid[row, column] = text
	if (length(text) > width[column])
		width[column] = length(text)
}

# Print rows 0 to @rows of the grid as a table, or a separator for row -1.
function print_row(row, last,    column, line, text) {
	for (column = 0; column <= last; column++) {
		text = sprintf("%-" width[column] "s", row < 0 ? "" : grid[row, column])
		if (row < 0)
			gsub(/ /, "=", text)
		line = line text " "
	}
	sub(/ +$/, "", line)
	print line
}

function print_grid(rows, last,    row) {
	print_row(-1, last)
	print_row(0, last)
	print_row(-1, last)
	for (row = 1; row <= rows; row++)
		print_row(row, last)
	print_row(-1, last)
	split("", width)
}

function print_matrix(    rows, k, c) {
	put(0, 0, "Bug")
	for (c = 1; c <= nr_columns; c++)
		put(0, c, columns[c])
	for (k = 1; k <= nr_kinds; k++) {
		if (!(("palloc", kinds[k]) in ran))
			continue
		put(++rows, 0, kinds[k])
		for (c = 1; c <= nr_columns; c++)
			put(rows, c, cell(columns[c], kinds[k]))
	}
	print_grid(rows, nr_columns)
}

function print_kinds(    k) {
	put(0, 0, "Bug")
	put(0, 1, "What the caller does")
	for (k = 1; k <= nr_kinds; k++) {
		put(k, 0, kinds[k])
		put(k, 1, what[kinds[k]])
	}
	print_grid(nr_kinds, 1)
}

function print_page(    line, generated) {
	while ((getline line <page) > 0) {
		generated = generated && line != ".. End of what make misuse writes."
		if (!generated)
			print line
		if (line != ".. Start of what make misuse writes.")
			continue
		generated = 1
		printf "\nObserved on Debian's Linux %s for x86-64, in QEMU:\n\n", release
		print_matrix()
		print ""
		print_kinds()
		print ""
	}
}

# A new crash is never an improvement, and the control has to be exactly harmless.
function worse(kind, outcome, other) {
	if (kind == "no_bug")
		return outcome != "harmless" || other != "harmless"
	return !(outcome in rank) || rank[outcome] > rank[other] ||
	       (outcome == "crash" && other != "crash")
}

function compare(    k, kind, list, i, ours, theirs) {
	for (k = 1; k <= nr_kinds; k++) {
		kind = kinds[k]
		if (!(("palloc", kind) in ran))
			continue
		for (i = split(sizes[kind], list, ","); i; i--) {
			ours = seen["palloc", kind, list[i]]
			theirs = seen["slub", kind, list[i]]
			if (worse(kind, ours, theirs)) {
				printf "worse than SLUB: %s, size %d: %s against %s\n", kind, list[i], ours, theirs
				failures++
			}
		}
	}
	if (!failures)
		print "By default palloc did no worse than SLUB."
}

function test(column, kind,    list, count, said, many, i, notes) {
	count = split(sizes[kind], list, ",")
	many = split((column, kind) in expected ? expected[column, kind] : "refused", said, "/") > 1
	for (i = 1; i <= count; i++) {
		if (worse(kind, seen[column, kind, list[i]], said[many ? i : 1]))
			notes = notes sprintf("# expected %s: %s\n", said[many ? i : 1],
					      evidence[column, kind, list[i]])
	}
	printf "%s %s.%s\n%s", notes ? "not ok" : "ok", kind, column, notes
}

function check_cells(    k, c) {
	for (k = 1; k <= nr_kinds; k++) {
		for (c = 1; c <= nr_columns; c++) {
			if ((columns[c], kinds[k]) in ran)
				test(columns[c], kinds[k])
		}
	}
}

function print_crashes(    key) {
	for (key in expected) {
		if (expected[key] ~ /crash/) {
			sub(SUBSEP, " ", key)
			print key
		}
	}
}

END {
	if (mode == "table")
		print_matrix()
	else if (mode == "page")
		print_page()
	else if (mode == "compare")
		compare()
	else if (mode == "crashes")
		print_crashes()
	else
		check_cells()
	exit failures > 0
}
