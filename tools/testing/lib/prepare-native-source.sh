#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: prepare-native-source.sh KERNEL_SOURCE OUTPUT_DIRECTORY
#
# Makes a hard-linked copy of a kernel tree (7.3) whose SMP User-Mode Linux has the cost model of
# native x86-64, so that an allocator can be timed on several real cores without KVM:
#   - per-CPU data, preempt_count and the CPU number are %gs-relative, from arch/x86's own headers;
#   - masking interrupts sets a flag and defers IPIs, in place of two sigprocmask() system calls;
#   - struct page is aligned, so SLUB uses cmpxchg16b;
#   - each guest CPU is pinned to a host CPU.
# Only arch/um changes. This is a measurement kernel: palloc itself needs no kernel change.
set -euo pipefail
cp -al "$1" "$2"
cd "$2/arch/um"

# edit FILE SED_SCRIPT: fail if the script matches nothing. sed -i breaks the hard link.
edit() {
	local before
	before=$(cksum <"$1")
	sed -i -E "$2" "$1"
	[[ $(cksum <"$1") != "$before" ]] || { echo "error: no match in arch/um/$1 for: $2" >&2; exit 1; }
}
append() { cat "$1" - >"$1.new" && mv "$1.new" "$1"; }

edit Kconfig 's/^\tselect SPARSE_IRQ$/&\n\tselect HAVE_ALIGNED_STRUCT_PAGE\n\tselect HAS_SEPARATE_PREEMPT_RESCHED_BITS/'

edit include/asm/Kbuild '/ (percpu|preempt)\.h$/d'
cat >include/asm/percpu.h <<'C'
#define __percpu_seg_override
#include "../../../x86/include/asm/percpu.h"
C
cat >include/asm/preempt.h <<'C'
#ifndef __UM_PREEMPT_H
#define __UM_PREEMPT_H
#include "../../../x86/include/asm/preempt.h"
#undef __preempt_schedule
#undef __preempt_schedule_notrace
#define __preempt_schedule() preempt_schedule()
#define __preempt_schedule_notrace() preempt_schedule_notrace()
#endif
C
edit include/asm/current.h 's/^#include <shared\/smp.h>/&\n#include <asm\/percpu.h>\nDECLARE_PER_CPU(int, um_cpu_number);/
	s/uml_curr_cpu\(\)/this_cpu_read(um_cpu_number)/'
edit include/asm/smp.h 's/^(#define raw_smp_processor_id\(\)).*/#include <asm\/current.h>\n\1 this_cpu_read(um_cpu_number)/'
edit kernel/smp.c '/^void uml_start_secondary/,/^}/s/int cpu = raw_smp_processor_id\(\);/int cpu = load_percpu_base(uml_curr_cpu());/
	s/^static int cpu_states.*/&\nstatic int load_percpu_base(int cpu);/'
append kernel/smp.c <<'C'

DEFINE_PER_CPU(int, um_cpu_number);
EXPORT_PER_CPU_SYMBOL(um_cpu_number);
DEFINE_PER_CPU_CACHE_HOT(unsigned long, this_cpu_off);
EXPORT_PER_CPU_SYMBOL(this_cpu_off);
DEFINE_PER_CPU_CACHE_HOT(typeof(__preempt_count), __preempt_count) = INIT_PREEMPT_COUNT;
EXPORT_PER_CPU_SYMBOL(__preempt_count);

static int load_percpu_base(int cpu)
{
	asm volatile("wrgsbase %0" :: "r"(per_cpu_offset(cpu)) : "memory");
	return cpu;
}

void __init smp_prepare_boot_cpu(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		per_cpu(this_cpu_off, cpu) = per_cpu_offset(cpu);
		per_cpu(um_cpu_number, cpu) = cpu;
	}
	load_percpu_base(0);
}
C

# Bits 8 to 11 of signals_pending hold the deferred IPI vectors.
edit os-Linux/signal.c '/os_local_ipi_(en|dis)able\(\);/d
	s/^#include <os.h>/&\n#include <smp.h>/
	s/\(signals_pending & SIGALRM_MASK\);$/(signals_pending \& (SIGALRM_MASK | 0xf00));/
	s/^\t\tif \(save_pending & SIGCHLD_MASK\) \{/\t\tfor (int vector = 0; vector < 4; vector++)\n\t\t\tif (save_pending \& 0x100 << vector)\n\t\t\t\tuml_ipi_handler(vector);\n&/'
append os-Linux/signal.c <<'C'

void defer_ipi(int vector);
void defer_ipi(int vector)
{
	__atomic_or_fetch(&signals_pending, 0x100 << vector, __ATOMIC_RELAXED);
}
C
edit os-Linux/smp.c '/sigaddset\(&data->sigset, IPI_SIGNAL\);/d
	s/^static void ipi_sig_handler.*/void defer_ipi(int vector);\n&/
	s/^\tsignals_enabled = 0;/\tif (!signals_enabled)\n\t\treturn defer_ipi(si->si_value.sival_int);\n&/'
edit os-Linux/time.c '/^void os_idle_sleep/,/^}/s/^\tsigaddset\(&set, SIGALRM\);/&\n\tsigaddset(\&set, IPI_SIGNAL);/'

edit os-Linux/smp.c 's/^static void \*cpu_thread.*/static void pin_to_host_cpu(int cpu);\n&/
	s/^\t__curr_cpu = data->cpu;/&\n\tpin_to_host_cpu(data->cpu);/
	s/^\tcpu_threads\[0\] = pthread_self\(\);/&\n\tpin_to_host_cpu(0);/'
append os-Linux/smp.c <<'C'

#include <sched.h>
#include <unistd.h>
static void pin_to_host_cpu(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu % sysconf(_SC_NPROCESSORS_ONLN), &set);
	sched_setaffinity(0, sizeof(set), &set);
}
C
