# SPDX-License-Identifier: GPL-2.0
# Geometric means of the rows in the files METRIC.txt, and the cases where palloc is slower by more
# than SLUB differs from itself in the control group.

FNR == 1 {
	metric = FILENAME
	gsub(/.*\/|\.txt$/, "", metric)
}

# The cpus group is for its locks and cached bytes; its times are emulated.
/^#/ || $1 == "cpus" { next }

function add_case(key, ratio, stock_ratio) {
	if (!(key in case_count)) {
		keys[key_count++] = key
		worst[key] = ratio
	}
	case_count[key]++
	log_sum[key] += log(ratio)
	stock_log_sum[key] += log(stock_ratio)
	if (ratio < worst[key])
		worst[key] = ratio
}

{
	# The ratio is rounded, and may be to 0.
	ratio = $10 > 0.1 ? $10 : $8 / $7
	pattern = $1 ~ /^(core|pair|workloads|memory|latency)$/ ? $2 : "all"
	sub(/_random/, "", pattern)
	add_case(metric " " $1 " " pattern, ratio, ratio * $9 / $8)
	if ($1 == "core" || $1 == "pair")
		add_case(metric " " $1 " cells", ratio, ratio * $9 / $8)

	control = metric " " ($1 ~ /^pair/ || $1 == "workloads" && $2 != "words" ? 2 : 1)
	if ($1 ~ /control$/) {
		if ((ratio > 1 ? ratio : 1 / ratio) > noise[control])
			noise[control] = ratio > 1 ? ratio : 1 / ratio
	} else if (ratio < 1) {
		loss_control[++loss_count] = control
		loss_ratio[loss_count] = ratio
		loss_name[loss_count] = sprintf("%s %s/%s/%s/%s/%s", metric, $1, $2, $3, $4, $5)
	}
}

function show_mean(key, count, mean_log, stock_mean_log, min_ratio, part) {
	split(key, part)
	printf "%-18s %-12s %-13s %5d %7.2f %8.2f %7.2f\n", part[1], part[2], part[3], count,
		exp(mean_log), exp(stock_mean_log), min_ratio
}

END {
	printf "%-18s %-12s %-13s %5s %7s %8s %7s\n", "#ruler", "group", "pattern", "cells", "ratio",
		"to_stock", "worst"
	for (i = 0; i < key_count; i++) {
		key = keys[i]
		count = case_count[key]
		show_mean(key, count, log_sum[key] / count, stock_log_sum[key] / count, worst[key])
		split(key, part)
		if (part[3] != "cells") {
			set = part[1] " " part[2]
			pattern_count[set]++
			mean_sum[set] += log_sum[key] / count
			stock_mean_sum[set] += stock_log_sum[key] / count
		}
	}
	# The core sets, with each pattern weighted equally.
	for (i = 0; i < key_count; i++) {
		split(keys[i], part)
		set = part[1] " " part[2]
		if (part[3] == "cells")
			show_mean(set " all", case_count[keys[i]], mean_sum[set] / pattern_count[set],
				stock_mean_sum[set] / pattern_count[set], worst[keys[i]])
	}
	for (i = 1; i <= loss_count; i++) {
		if (loss_ratio[i] * (noise[loss_control[i]] ? noise[loss_control[i]] : 1) < 1)
			printf "#loses %s %.2f\n", loss_name[i], loss_ratio[i]
	}
}
