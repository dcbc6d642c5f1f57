// Why the kernel refuses us a process, in words that say what to do about it.
#pragma once

#include "base/error.h"

// The values of kernel.yama.ptrace_scope: who may be traced, or by whom.
enum {
	YAMA_OFF,
	YAMA_DESCENDANTS,
	YAMA_ROOT_ONLY,
	YAMA_NOBODY
};

long access_ptrace_scope(void);
// What an administrator can do about a ptrace_scope other than YAMA_OFF.
const char *access_yama_remedy(long scope);
// What an administrator can do about the errno of a refused perf_event_open. Returns NULL unless
// kernel.perf_event_paranoid is the cause.
const char *access_paranoia_remedy(int code);
// Returns NULL if the process's /proc files can be read, which is all that sampling by perf events
// needs.
struct error *access_check(pid_t pid);
// Returns an error if the process runs a program for another architecture than the agent's.
struct error *access_check_architecture(pid_t pid);
// Explains the errno of a refused PTRACE_SEIZE.
struct error *access_explain_ptrace(pid_t pid, pid_t tid, int code);
// Explains the errno of a refused perf_event_open, in a few words.
char *access_explain_perf(int code);
// Explains why a thread can be sampled neither by perf events nor by ptrace, from their errnos.
char *access_explain_sampling(pid_t pid, pid_t tid, int perf_code, int ptrace_code);
