// Why the kernel refuses us a process, in words that say what to do about it.
#pragma once

#include "base/error.h"

// Returns NULL if the process's /proc files can be read, which is all that sampling by perf events
// needs.
struct error *access_check(pid_t pid);
// Returns an error if the process runs a program for another architecture than the agent's.
struct error *access_check_architecture(pid_t pid);
// Explains the errno of a refused PTRACE_SEIZE.
struct error *access_explain_ptrace(pid_t pid, pid_t tid, int code);
// Explains the errno of a refused perf_event_open, in a few words.
char *access_explain_perf(int code);
