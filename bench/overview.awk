# SPDX-License-Identifier: GPL-2.0
# The headline figures, from summary.table followed by the files METRIC.txt. Each row has the mean
# and range of one measure over its cases, and names the worst. Ratios have geometric means.

FNR == 1 {
	metric = FILENAME
	gsub(/.*\/|\.txt$/, "", metric)
	cpu_count = metric ~ /^memory-/ ? substr(metric, 8) : 1
}

/^#/ { next }

# The means of the core sets weight each pattern equally.
metric == "summary.table" {
	if ($3 == "all" && ($2 == "core" || $2 == "pair"))
		weighted_mean[$1 " " ($2 == "core" ? "one_core" : "two_cores")] = $5
	next
}

# Higher is better only if the unit is slub/palloc.
function add_value(measure, unit, value, key) {
	key = metric " " measure
	if (!(key in case_count))
		keys[++key_count] = key
	if (!case_count[key]++ || value < min[key]) {
		min[key] = value
		min_case[key] = name
	}
	if (case_count[key] == 1 || value > max[key]) {
		max[key] = value
		max_case[key] = name
	}
	units[key] = unit
	sum[key] += unit ~ /slub/ ? log(value) : value
}

function add_speedup(measure) { add_value(measure, "slub/palloc", $10 > 0.1 ? $10 : $8 / $7) }
function add_multiple(measure) { add_value(measure, "palloc/slub", $7 / $8) }

{ name = $1 "/" $2 "/" $3 "/" $4 "/" $5 }

metric ~ /^time/ {
	if ($1 == "core" || $1 == "pair") {
		add_speedup($1 == "core" ? "one_core" : "two_cores")
		add_speedup("both_core_sets")
	} else if ($1 ~ /control$/) {
		add_value($1 == "control" ? "one_core_control" : "two_cores_control", "slub/slub", $10)
	} else if ($1 == "workloads") {
		add_speedup("workload_" $2)
	} else if ($1 == "accounted" || $1 == "rcu") {
		add_speedup($1)
	} else if ($2 == "bulk" || $3 == "realloc") {
		add_speedup($2 == "bulk" ? "bulk" : "realloc")
	} else if ($2 == "robin_sites" && $5 == 1000) {
		add_speedup("1000_call_sites")
	} else if ($1 == "large" && $4 >= 1000000) {
		add_speedup("megabyte_objects")
	}
}

$1 == "memory" {
	if ($2 == "small" || $2 == "replace") {
		add_multiple("small_heaps")
		add_value("small_heaps_over_1.25x", "KiB/cpu", ($7 - 1.25 * $8) / cpu_count)
	}
	if ($2 == "replace")
		add_multiple("replaced_mixed")
	if ($2 == "live" && $3 == "alloc")
		add_multiple("200000_mixed")
	if ($2 == "drift") {
		add_multiple("drift_peak")
		add_value("drift_peak_over_2x", "KiB", $7 - 2 * $8)
	}
	if ($2 ~ /^survive/)
		add_multiple($2)
	add_value("cpu_cache", "KiB", $14)
}

$1 == "latency" {
	measure = $2 == "alloc" ? "longest_alloc" : "longest_free"
	add_multiple(measure)
	add_value(measure "_palloc", $6, $7)
	add_value(measure "_slub", $6, $8)
}

$1 == "cpus" {
	add_value("locks_" $5 "_cpus", "per_1000", $13)
	add_value("cpu_cache_" $5 "_cpus", "KiB", $14)
}

END {
	printf "%-17s %-22s %-11s %5s %9s %9s %9s %s\n", "#ruler", "measure", "unit", "cells", "mean",
		"min", "max", "worst_case"
	for (i = 1; i <= key_count; i++) {
		key = keys[i]
		mean = sum[key] / case_count[key]
		if (units[key] ~ /slub/)
			mean = key in weighted_mean ? weighted_mean[key] : exp(mean)
		split(key, part)
		printf "%-17s %-22s %-11s %5d %9.2f %9.2f %9.2f %s\n", part[1], part[2], units[key],
			case_count[key], mean, min[key], max[key],
			units[key] ~ /^slub/ ? min_case[key] : max_case[key]
	}
}
