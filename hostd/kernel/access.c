// Why the kernel refuses us a process.
#include "hostd/kernel/access.h"

#include <elf.h>
#include <fcntl.h>

#include "hostd/arch/arch.h"
#include "hostd/kernel/task.h"
#include "hostd/kernel/users.h"

struct error *access_check_architecture(pid_t pid)
{
	cleanup_free char *path = xasprintf("/proc/%d/task/%d/exe", pid, task_find_alive(pid));
	cleanup_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	Elf32_Ehdr header; // the fields that matter here lie at the same place in Elf64_Ehdr
	if (fd < 0 || read(fd, &header, sizeof(header)) != sizeof(header))
		return NULL;
	const char *foreign = arch_foreign_name(header.e_ident[EI_CLASS], header.e_machine);
	if (!foreign)
		return NULL;
	return error_new("pid %d runs a program for %s, which expsh does not support", pid,
			 foreign);
}

struct error *access_check(pid_t pid)
{
	pid_t tid = task_find_alive(pid);
	cleanup_free char *path = xasprintf("/proc/%d/task/%d/maps", pid, tid);
	cleanup_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct task_status status;
	if (fd >= 0)
		return access_check_architecture(pid);
	if (!task_status(pid, tid, &status))
		return error_new("no process %d", pid);
	if (status.uid == geteuid())
		return error_new(
			"cannot attach to pid %d: it is not dumpable (it changed its user, "
			"has extra privileges, or asked for that)\n  Connect as root, or have "
			"the program call prctl(PR_SET_DUMPABLE, 1).",
			pid);
	cleanup_free char *owner = users_name(status.uid);
	return error_new("cannot attach to pid %d: it belongs to another user, %s\n"
			 "  Connect as that user or as root: -h %s@HOST.",
			 pid, owner, owner);
}

struct error *access_explain_ptrace(pid_t pid, pid_t tid, int code)
{
	TRY(access_check(pid));
	const char *sampling = "Sampling by perf events needs no ptrace: use -v running.";
	struct task_status status;
	char name[16] = "unknown";
	if (task_status(pid, tid, &status) && status.tracer) {
		task_name(status.tracer, status.tracer, name);
		return error_new("cannot attach to pid %d: it is already traced by pid %d (%s)\n"
				 "  Detach that tracer first. %s",
				 pid, status.tracer, name, sampling);
	}
	long scope = sysctl_number("kernel/yama/ptrace_scope", 0);
	if (scope)
		return error_new("cannot attach to pid %d: kernel.yama.ptrace_scope is %ld\n"
				 "  %s an administrator to set it to 0.\n  %s",
				 pid, scope,
				 scope == 1 ? "Launch the program with expCreate -f, or ask"
					    : "Ask",
				 sampling);
	return error_new("cannot attach to pid %d: ptrace is refused (%s)\n"
			 "  A seccomp filter or a security module may forbid it. %s",
			 pid, strerror(code), sampling);
}

char *access_explain_perf(int code)
{
	long paranoid = sysctl_number("kernel/perf_event_paranoid", 0);
	if (code == EACCES && paranoid > 2)
		return xasprintf("perf events are refused: kernel.perf_event_paranoid is %ld",
				 paranoid);
	if (code == EMFILE)
		return xstrdup("perf events are over the limit of open files");
	if (code == ENOMEM)
		return xstrdup("perf events are over the limit of locked memory");
	return xasprintf("perf events are refused: %s", strerror(code));
}
