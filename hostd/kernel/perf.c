// The perf events that expsh opens.
#include "hostd/kernel/perf.h"

#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/file.h"
#include "hostd/arch/arch.h"
#include "hostd/kernel/exec_lock.h"

enum {
	SAMPLE_TYPE = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID
};

static int open_in_any_mode(struct perf_event_attr *attributes, pid_t tid, int cpu)
{
	if (attributes->type == PERF_TYPE_BREAKPOINT && !ARCH_TRUSTS_PERF_BREAKPOINTS) {
		errno = PERF_UNTRUSTED;
		return -1;
	}
	attributes->size = sizeof(*attributes);
	attributes->exclude_hv = true;
	attributes->use_clockid = true;
	attributes->clockid = CLOCK_MONOTONIC;
	const long arguments[6] = { (long)attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC };
	return (int)exec_lock_syscall(tid, SYS_perf_event_open, arguments);
}

static int open_event(struct perf_event_attr *attributes, pid_t tid, int cpu)
{
	attributes->exclude_kernel = !(attributes->sample_type & PERF_SAMPLE_CALLCHAIN) ||
				     attributes->exclude_callchain_kernel;
	return open_in_any_mode(attributes, tid, cpu);
}

int perf_open_counter(pid_t tid, const struct counted_event *event)
{
	struct perf_event_attr attributes = {
		.type = event->type,
		.config = event->config[0],
		.config1 = event->config[1],
		.config2 = event->config[2],
		.exclude_user = event->excludes_user,
		.exclude_kernel = event->excludes_kernel,
		.sample_period = event->period,
		.sample_type = SAMPLE_TYPE | PERF_SAMPLE_REGS_USER,
		.sample_regs_user = ARCH_UNWIND_REGISTERS,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
		.sample_id_all = true,
	};
	// With a fixed period, asking for each sample's would have every software event sampled.
	if (!event->period) {
		attributes.freq = true;
		attributes.sample_freq = event->hertz;
		attributes.sample_type |= PERF_SAMPLE_PERIOD;
	}
	if (event->stacks) {
		attributes.sample_type |= PERF_SAMPLE_STACK_USER;
		attributes.sample_stack_user = PERF_STACK_SAMPLE_SIZE - 8;
	}
	return open_in_any_mode(&attributes, tid, -1);
}

int perf_open_sampling(pid_t tid, int cpu, const struct sampling *how)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = how->period,
		.sample_type = SAMPLE_TYPE,
		.sample_id_all = true,
		.inherit = cpu >= 0,
		.inherit_thread = cpu >= 0,
		.mmap = true,
		.mmap2 = true,
		.comm = true,
		.task = true,
	};
	if (how->switches) {
		attributes.config = PERF_COUNT_SW_DUMMY;
		attributes.context_switch = true;
	}
	if (how->stacks) {
		attributes.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		if (how->kernel || how->chain)
			attributes.sample_type |= PERF_SAMPLE_CALLCHAIN;
		attributes.sample_regs_user = ARCH_UNWIND_REGISTERS;
		attributes.sample_stack_user = PERF_STACK_SAMPLE_SIZE - 8;
		attributes.exclude_callchain_user = !how->chain;
		attributes.exclude_callchain_kernel = !how->kernel;
	}
	int fd = open_event(&attributes, tid, cpu);
	if (fd >= 0 || errno != EINVAL)
		return fd;
	// Before Linux 5.13 child processes inherit too, and their records are passed over.
	attributes.inherit_thread = false;
	return open_event(&attributes, tid, cpu);
}

int perf_open_ring_owner(int cpu)
{
	return open_event(&(struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
						     .config = PERF_COUNT_SW_DUMMY },
			  0, cpu);
}

static struct perf_event_attr breakpoint_at(uint64_t address)
{
	return (struct perf_event_attr){ .type = PERF_TYPE_BREAKPOINT,
					 .bp_type = HW_BREAKPOINT_X,
					 .bp_addr = address,
					 .bp_len = ARCH_BREAKPOINT_LENGTH,
					 .sample_period = 1 };
}

int perf_open_breakpoint(pid_t tid, uint64_t address)
{
	struct perf_event_attr attributes = breakpoint_at(address);
	attributes.wakeup_events = 1;
	return open_event(&attributes, tid, -1);
}

int perf_open_watchpoint(pid_t tid, uint64_t address, size_t length, bool sees_reads)
{
	struct perf_event_attr attributes = breakpoint_at(address);
	attributes.bp_type = sees_reads ? HW_BREAKPOINT_RW : HW_BREAKPOINT_W;
	attributes.bp_len = length;
	attributes.wakeup_events = 1;
	return open_event(&attributes, tid, -1);
}

// These events are never inherited. To copy a uprobe the kernel would look for its path in the
// application's memory, and the creation of the thread would fail.
static int open_for_calls(struct perf_event_attr attributes, pid_t tid, bool all_registers)
{
	attributes.sample_type = SAMPLE_TYPE | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attributes.sample_regs_user = all_registers ? ARCH_UNWIND_REGISTERS : ARCH_ENTRY_REGISTERS;
	attributes.sample_stack_user = sizeof(uint64_t); // which may be the return address
	attributes.sample_id_all = true;
	return open_event(&attributes, tid, -1);
}

int perf_open_call_breakpoint(pid_t tid, uint64_t address, bool all_registers)
{
	return open_for_calls(breakpoint_at(address), tid, all_registers);
}

int perf_open_uprobe(pid_t tid, const char *path, uint64_t offset, uint32_t semaphore_offset,
		     bool all_registers)
{
	cleanup_buffer struct buffer type = { 0 };
	cleanup_error struct error *err =
		file_read(AT_FDCWD, "/sys/bus/event_source/devices/uprobe/type", BUFSIZ, &type);
	if (err) {
		errno = ENOENT;
		return -1;
	}
	struct perf_event_attr attributes = {
		.type = strtoul(buffer_text(&type), NULL, 10),
		.config = (uint64_t)semaphore_offset << 32, // the kernel's ref_ctr_offset
		.uprobe_path = (uintptr_t)path,
		.probe_offset = offset,
		.sample_period = 1,
	};
	return open_for_calls(attributes, tid, all_registers);
}

bool perf_allows_breakpoints(void)
{
	cleanup_close int trial = perf_open_call_breakpoint(0, (uintptr_t)abort, false);
	return trial >= 0;
}
