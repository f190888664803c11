# SPDX-License-Identifier: GPL-2.0
# Tables with a heading line that starts with "#", as one JSON object: an array of rows for each file.

BEGIN { printf "{" }

FNR == 1 {
	table = FILENAME
	gsub(/.*\/|\.[a-z]*$/, "", table)
	printf "%s\n \"%s\": [", tables++ ? "\n ]," : "", table
	rows = 0
	split(substr($0, 2), columns)
}

/^#/ { next }

{
	printf "%s\n  {", rows++ ? "," : ""
	for (i = 1; i <= NF; i++) {
		quote = $i ~ /^-?[0-9.]+$/ && columns[i] != "size" ? "" : "\""
		printf "%s\"%s\": %s%s%s", (i > 1 ? ", " : ""), columns[i], quote, $i, quote
	}
	printf "}"
}

END { print (tables ? "\n ]" : "") "\n}" }
