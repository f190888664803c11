# SPDX-License-Identifier: GPL-2.0
# Usage: awk -f merge-log.awk KMSG_RECORDS CONSOLE_OUTPUT
#
# Prints a guest's kernel log from the records of /dev/kmsg, which cannot tear. The console supplies
# only what follows the last record that the guest sent, such as a panic. Fails if records were lost.

function report_loss(reason) {
	if (!lost++)
		print "BUG: records of the kernel log were lost: " reason
}

# /dev/kmsg writes each control character and backslash as \xNN.
function unescape(text,    result, high, low) {
	while (match(text, /\\x[0-9a-f][0-9a-f]/)) {
		high = index("123456789abcdef", substr(text, RSTART + 2, 1))
		low = index("123456789abcdef", substr(text, RSTART + 3, 1))
		result = result substr(text, 1, RSTART - 1) sprintf("%c", high * 16 + low)
		text = substr(text, RSTART + RLENGTH)
	}
	return result text
}

function flush_console_line() {
	if (pending != "" && !(pending in printed))
		print pending
	pending = ""
}

{ complete = sub(/\r$/, "") }

# PRIORITY,SEQUENCE,MICROSECONDS,FLAGS;TEXT. A crash may truncate the last record.
FILENAME == ARGV[1] {
	if (!complete || !/^[0-9]+,[0-9]+,[0-9]+,[^;]*;/)
		next
	split($0, header, ",")
	if (header[2] != next_sequence + 0)
		report_loss("sequence number " header[2] " in place of " next_sequence + 0)
	next_sequence = header[2] + 1
	last_time = header[3] + 0
	text = substr($0, index($0, ";") + 1)
	started = started || text == "guest: start"
	exited = exited || text ~ /^guest: exit /
	timestamp = sprintf("[%5d.%06d] ", last_time / 1000000, last_time % 1000000)
	line_count = split(unescape(text), lines, "\n")
	for (i = 1; i <= line_count; i++) {
		printed[timestamp lines[i]]
		# Informational boot messages name options such as the RCU stall timeout.
		if (started || header[1] % 8 <= 4)
			print timestamp lines[i]
	}
	next
}

/guest: log reader ended/ && !exited { report_loss("the reader of /dev/kmsg ended early") }

!in_tail && match($0, /^\[ *[0-9]+\.[0-9]+\]/) {
	time = substr($0, 2, RLENGTH - 2)
	sub(/\./, "", time)
	in_tail = time + 0 >= last_time
}

!in_tail && next_sequence { next }

# The preceding line was interrupted, and is printed again in full.
/\*\* replaying previous printk message \*\*/ { pending = ""; next }
/\*\* [0-9]+ printk messages dropped \*\*/ { report_loss("the console dropped messages") }

{
	flush_console_line()
	pending = $0
}

END {
	flush_console_line()
	exit lost > 0
}
