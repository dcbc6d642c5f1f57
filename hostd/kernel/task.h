// What /proc says of processes and threads. Any of them may vanish at any time: that is no error.
#pragma once

#include "base/clock.h"

struct task_stat {
	char name[64];
	char state;
	pid_t parent;
	bool is_kernel;
	uint64_t reaped_faults; // the page faults of all children that the process has waited for
	uint64_t user_ticks, system_ticks;
	uint32_t threads;
	uint64_t start; // clock ticks after boot
	int cpu;
	uint64_t heap_start; // 0 if the reader may not know it
};

// Reads a small file of a thread into a NUL-terminated buffer.
bool task_read(pid_t pid, pid_t tid, const char *file, char *text, size_t size);
bool task_stat_parse(const char *text, struct task_stat *ret);
bool task_stat(pid_t pid, pid_t tid, struct task_stat *ret);
bool task_is_alive(pid_t pid, pid_t tid);
bool task_name(pid_t pid, pid_t tid, char ret[16]);
// Whether the thread is the parent of a process. Kernels without CONFIG_PROC_CHILDREN say no.
bool task_has_children(pid_t pid, pid_t tid);
// Returns the thread's CPU time so far, or -1.
int64_t task_runtime(pid_t pid, pid_t tid);
// Returns how often a thread has been given a CPU, from the text of its schedstat file.
uint64_t task_runs_in(const char *schedule);

struct task_status {
	uid_t uid;
	pid_t tracer;
	pid_t inner_pid; // as the process itself knows it
	uint32_t threads;
	bool is_runnable;
	uint64_t switches; // how often the thread has left a CPU
	bool has_seccomp, has_strict_seccomp;
	uint32_t seccomp_filters;		    // how many; always 0 before Linux 5.9
	uint64_t pending, blocked, caught, ignored; // sets of signals: bit 0 is signal 1
	uint64_t shared_pending;		    // for any of the process's threads
};

bool task_status(pid_t pid, pid_t tid, struct task_status *ret);

// Lists the threads of a process in order of creation, or with pid 0 the processes of the host.
// Returns their number.
size_t task_list(pid_t pid, pid_t **ret);
// Returns a living thread through which to read the process, whose first thread may have ended; or
// 0.
pid_t task_find_alive(pid_t pid);
// Whether this very process still runs, and not another with its pid.
bool task_process_runs(pid_t pid, uint64_t start);
// Returns the present time, on the scale of task_stat.start.
uint64_t task_ticks_now(void);
// Returns how far the thread's time namespace sets the monotonic clock ahead of the kernel's own,
// which perf events and BPF use. A tid of 0 means the caller.
int64_t task_clock_offset(pid_t tid);
// Returns a number under /proc/sys, or the fallback where the kernel has no such setting.
long sysctl_number(const char *name, long fallback);
