// Decides whether a process's seccomp filters let code of ours make its system calls there.
#include "hostd/control/jumps/seccomp.h"

#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "hostd/kernel/task.h"

enum {
	LONGEST_TRIAL = 2, // seconds, for a filter whose supervisor does not answer
	DEEPEST_FAMILY = 64
};

struct calls {
	const struct seccomp_call *items;
	size_t count;
};

static struct error *check_program(const struct sock_filter *program, size_t length,
				   struct calls calls)
{
	static const char *const verbs[] = {
		[OUTCOME_FAILS] = "refuses",
		[OUTCOME_SUPERVISED] = "intercepts",
		[OUTCOME_FATAL] = "kills on",
	};
	array_each(call, calls.items, calls.count) {
		enum seccomp_outcome outcome = seccomp_evaluate(program, length, call);
		if (outcome != OUTCOME_ALLOWED)
			return error_new("its seccomp filter %s the system call %s", verbs[outcome],
					 arch_call_name(call->number));
	}
	return NULL;
}

// Sets *is_read unless the kernel refuses to show the filters.
static struct error *read_and_check(pid_t tid, struct calls calls, bool *is_read)
{
	cleanup_free struct sock_filter *program = xcalloc(BPF_MAXINSNS, sizeof(*program));
	for (uintptr_t index = 0;; index++) {
		long length = ptrace(PTRACE_SECCOMP_GET_FILTER, tid, (void *)index, program);
		if (length < 0) {
			*is_read = index > 0 && errno == ENOENT;
			return NULL;
		}
		TRY(check_program(program, length, calls));
	}
}

static _Noreturn void make_call_and_exit(const struct seccomp_call *call)
{
	prctl(PR_SET_DUMPABLE, 0); // no core file if the filter kills
	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	alarm(LONGEST_TRIAL);
	uint64_t args[ARCH_ARGUMENTS];
	for (size_t i = 0; i < LENGTH(args); i++)
		args[i] = call->known & 1U << i ? call->args[i] : UINT64_MAX;
	syscall(call->number, args[0], args[1], args[2], args[3], args[4], args[5]);
	_exit(0);
}

// Makes each call in a child, which has our own filters.
static struct error *try_calls(struct calls calls)
{
	array_each(call, calls.items, calls.count) {
		pid_t child = fork();
		if (!child)
			make_call_and_exit(call);
		int status;
		if (child < 0 || waitpid(child, &status, 0) < 0)
			return error_os(errno, "its seccomp filter cannot be tried");
		if (status)
			return error_new("its seccomp filter kills on the system call %s",
					 arch_call_name(call->number));
	}
	return NULL;
}

static bool is_descendant(pid_t pid, pid_t ancestor)
{
	struct task_stat stat;
	for (int depth = 0; depth < DEEPEST_FAMILY && task_stat(pid, pid, &stat); depth++) {
		if (stat.parent == ancestor)
			return true;
		pid = stat.parent;
	}
	return false;
}

// Filters are inherited and never removed. So two processes have the same ones if a common ancestor
// has as many as each. Before Linux 5.9 their number is not shown.
static bool has_our_filters(pid_t pid, const struct task_status *status,
			    const struct task_status *own)
{
	if (!own->seccomp_filters || status->seccomp_filters != own->seccomp_filters)
		return false;
	struct task_stat stat = { .parent = getpid() };
	struct task_status ancestor;
	for (int depth = 0; depth < DEEPEST_FAMILY; depth++) {
		if (!task_status(stat.parent, stat.parent, &ancestor) ||
		    ancestor.seccomp_filters != own->seccomp_filters)
			return false;
		if (stat.parent == pid || is_descendant(pid, stat.parent))
			return true;
		if (!task_stat(stat.parent, stat.parent, &stat))
			return false;
	}
	return false;
}

struct error *seccomp_check(pid_t pid, const pid_t *tids, size_t tid_count,
			    const struct seccomp_call *calls, size_t call_count, bool is_trusted)
{
	struct calls all = { calls, call_count };
	struct task_status own = { 0 };
	task_status(getpid(), getpid(), &own);
	bool needs_trial = false;
	array_each(tid, tids, tid_count) {
		struct task_status status;
		if (!task_status(pid, *tid, &status) || !status.has_seccomp)
			continue;
		if (status.has_strict_seccomp)
			return error_new("it is in seccomp's strict mode");
		bool is_read = false;
		TRY(read_and_check(*tid, all, &is_read));
		if (is_read)
			continue;
		if (!is_trusted && !has_our_filters(pid, &status, &own))
			return error_new(
				"it has a seccomp filter that cannot be read; if that is a "
				"container's default, set seccomp=trust");
		needs_trial = own.has_seccomp;
	}
	return needs_trial ? try_calls(all) : NULL;
}
