// Decides whether a process's seccomp filters let code of ours make its system calls there.
//
// The answer is yes only for one of these reasons:
// - The thread has no filter.
// - Its filters could be read, and allow the calls. Reading needs CAP_SYS_ADMIN, and that the
//   reader has no filter itself.
// - It has the very filters that we have, and a child of ours has survived the calls. The kernel
//   shows only how many filters a thread has, so this is known only through a common ancestor. A
//   process that merely shares our container may have as many filters, but other ones.
// - The user vouches for the filters, which could not be read, and our own filters allow the calls.
#pragma once

#include "base/error.h"
#include "hostd/kernel/seccomp_filter.h"

// Returns NULL if the calls are safe in all of the threads, and otherwise the reason why not. Call
// it from the tracer, while the threads are in a ptrace stop: only then can filters be read, and
// can no thread add one. The calls must do nothing when their unknown arguments are all -1.
struct error *seccomp_check(pid_t pid, const pid_t *tids, size_t tid_count,
			    const struct seccomp_call *calls, size_t call_count, bool is_trusted);
