# SPDX-License-Identifier: GPL-2.0
# The core set of a summary, as an SVG bar chart.

BEGIN {
	nr_metrics = split("time-zeroing time instructions", metrics)
	split("time, init_on_alloc=1;time, init_on_alloc=0;instructions", legends, ";")
	split("#0b5394 #6fa8dc #e69138", colours)
	nr_patterns = split("one burst queue replace cold replay all", patterns)
	split("one object;bursts;queue;replace;cold growth;replay;mean", labels, ";")
	left = 50; step = 92; bar = 25; baseline = 270; height = 200
}

$2 == "core" {
	ratios[$1, $3] = $5
	if ($5 > max_ratio)
		max_ratio = $5
}

function draw_text(x, y, anchor, label) {
	printf "<text x=\"%d\" y=\"%d\" text-anchor=\"%s\">%s</text>\n", x, y, anchor, label
}

function draw_box(x, y, box_width, box_height, colour) {
	printf "<rect x=\"%d\" y=\"%.1f\" width=\"%d\" height=\"%.1f\" fill=\"%s\"/>\n", x, y, box_width, box_height,
		colour
}

END {
	width = left + nr_patterns * step + 10
	unit = height / (int(max_ratio) + 1)
	printf "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"300\"", width
	print " font-family=\"sans-serif\" font-size=\"12\">"
	draw_box(0, 0, width, 300, "white")
	draw_text(left, 20, "start", "palloc's speed as a multiple of SLUB's; the dark line is SLUB")
	for (level = 0; level <= int(max_ratio) + 1; level++) {
		draw_box(left, baseline - level * unit, nr_patterns * step, 1, level == 1 ? "#333" : "#ddd")
		draw_text(left - 8, baseline - level * unit + 4, "end", level "x")
	}
	for (r = 1; r <= nr_metrics; r++) {
		draw_box(left + (r - 1) * 190, 34, 12, 12, colours[r])
		draw_text(left + (r - 1) * 190 + 18, 44, "start", legends[r])
		for (p = 1; p <= nr_patterns; p++) {
			if (!((metrics[r], patterns[p]) in ratios))
				continue
			ratio = ratios[metrics[r], patterns[p]]
			x = left + (p - 1) * step + 8 + (r - 1) * bar
			draw_box(x, baseline - ratio * unit, bar - 2, ratio * unit, colours[r])
			draw_text(x + bar / 2, baseline - ratio * unit - 4, "middle", sprintf("%.1f", ratio))
		}
	}
	for (p = 1; p <= nr_patterns; p++)
		draw_text(left + (p - 0.5) * step, baseline + 18, "middle", labels[p])
	print "</svg>"
}
