// CPUs without a regular tick (nohz_full). While a thread runs alone on one, the kernel brings its
// CPU time up to date only about once a second.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

bool tickless_cpus_exist(void);

struct schedule {
	int64_t runtime; // as the kernel last brought it up to date
	uint64_t runs;	 // how often the thread has been given a CPU
};

bool tickless_read_schedule(pid_t pid, pid_t tid, struct schedule *ret);
// Returns whether the thread is on a CPU, and has been since it was given one for the `runs`th
// time.
bool tickless_is_on_cpu(pid_t pid, pid_t tid, uint64_t runs);
// From Linux 5.16, has the kernel bring the thread's CPU time up to date.
void tickless_refresh(pid_t pid, pid_t tid);
