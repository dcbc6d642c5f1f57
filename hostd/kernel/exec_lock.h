// Calls that wait for a process's exec to end: reading or writing its memory, opening its `mem` or
// `maps`, reading its `syscall`, and opening a perf event on it.
//
// Before Linux 5.7 these take the lock (cred_guard_mutex) that an exec holds while it waits for the
// process's other threads to die. A traced thread cannot die without its tracer, so a tracer that
// made such a call would wait for ever, and the application with it. No signal handler can end the
// wait. There the tracer therefore has a helper thread make the calls, and lets dying threads go
// meanwhile. Everywhere else the calls are made directly.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

bool exec_lock_is_coarse(void);

struct exec_lock_user {
	void *context;
	// Called again and again while a call about this thread waits.
	void (*on_wait)(void *context, pid_t tid);
	// Whether the id may have passed to another thread. Calls about it then fail with ESRCH.
	bool (*is_void)(void *context, pid_t tid);
};

// Starts the helper, for the calling thread's use. Without one, calls are made directly.
void exec_lock_start_helper(const struct exec_lock_user *user);
bool exec_lock_is_void(pid_t tid);

// Runs `work`, which is about the thread `tid`, and returns its result and errno. `work` cannot use
// the caller's descriptors.
long exec_lock_run(pid_t tid, long (*work)(void *data), void *data);
// Makes a system call about the thread `tid`. openat and perf_event_open give the caller a
// descriptor.
long exec_lock_syscall(pid_t tid, long number, const long arguments[6]);
int exec_lock_open(pid_t tid, const char *path, int flags);
