# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# In the guest: hooks that print for how long tasks ran, which under -icount is in instructions.

task_time() { awk '$1 == "cpu0" { print $8 }' /proc/schedstat; }

before_work() {
	echo 1 >/proc/sys/kernel/sched_schedstats
	sleep 5
	start=$(task_time)
}

after_work() {
	echo "metric thousands $((($(task_time) - start) / 1000))"
}
