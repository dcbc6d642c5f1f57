// Whether a thread's seccomp filters let it make the system calls that hooks need.
#include "hostd/inject/seccomp.h"

#include "hostd/kernel/task.h"

struct error *seccomp_check(pid_t pid, pid_t tid, const Wire__Plan *plan,
			    const struct seccomp_call *calls, size_t count)
{
	(void)plan;
	(void)calls;
	struct task_status status;
	if (!task_status(pid, tid, &status))
		return error_new("tid %d has ended", tid);
	if (count && status.has_seccomp)
		return error_new("it has a seccomp filter, which might kill it for a system call");
	return NULL;
}
