// The perf events that expsh opens. Each function returns a descriptor, or -1 with errno set.
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

// The errno for a breakpoint or a watchpoint, unless ARCH_TRUSTS_PERF_BREAKPOINTS.
#define PERF_UNTRUSTED EPROTONOSUPPORT

// The largest record that there can be. The kernel fills it with as much of the stack as fits.
enum {
	PERF_STACK_SAMPLE_SIZE = 65536
};

struct sampling {
	int64_t period; // in nanoseconds of CPU time
	bool stacks;
	bool kernel;   // with stacks: sample in the kernel too
	bool chain;    // with stacks: have the kernel follow the thread's frame pointers too
	bool switches; // record context switches and no samples; the period only sizes the rings
};

// Samples a thread's user-mode code every period of its CPU time, and reports its mappings, its
// names and the threads that it creates. With a given CPU, those threads inherit the event. With a
// cpu of -1, for all CPUs, the kernel does not allow that.
int perf_open_sampling(pid_t tid, int cpu, const struct sampling *how);

struct counted_event {
	uint32_t type;
	uint64_t config[3];
	bool excludes_user, excludes_kernel;
	uint64_t hertz, period; // a period of 0 lets the kernel choose one for that rate
	bool stacks;
};

// Counts and samples an event in one thread. Reading it gives a struct counter_reading.
int perf_open_counter(pid_t tid, const struct counted_event *event);
// An event that does nothing but own the ring that a CPU's sampling events write to.
int perf_open_ring_owner(int cpu);
// Whether the kernel gives this user a hardware breakpoint as a perf event.
bool perf_allows_breakpoints(void);
// A hardware breakpoint that records nothing, and can signal the thread at each hit.
int perf_open_breakpoint(pid_t tid, uint64_t address);
// The same for writes to so many bytes, and perhaps for reads too.
int perf_open_watchpoint(pid_t tid, uint64_t address, size_t length, bool sees_reads);

// Records each call of a function by one thread, with its arguments: by a uprobe at an offset in a
// file, or by a hardware breakpoint. Unless `semaphore_offset` is 0, the kernel keeps the counter
// at that offset in the file raised for as long as the uprobe is in the process.
int perf_open_uprobe(pid_t tid, const char *path, uint64_t offset, uint32_t semaphore_offset,
		     bool all_registers);
int perf_open_call_breakpoint(pid_t tid, uint64_t address, bool all_registers);
