// Whether a thread's seccomp filters let it make the system calls that hooks need. The tracer asks.
#pragma once

#include "hostd/arch/arch.h"
#include "protocol/frame.h"

// A call to get in is one of rt_sigprocmask, prctl(PR_GET_TSC), mmap, madvise, shmat and shmdt, and
// is known in full. Of a call that a body makes, only the number is known.
struct seccomp_call {
	long number;
	bool is_known_in_full;
	uint64_t pc; // the address after the instruction that makes the call
	uint64_t arguments[ARCH_ARGUMENTS];
};

// The thread is traced and stopped. Refuses unless each call is sure to be carried out or merely to
// fail. `plan` is the one that wants the calls, or NULL when the last hook is being taken away.
struct error *seccomp_check(pid_t pid, pid_t tid, const Wire__Plan *plan,
			    const struct seccomp_call *calls, size_t count);
