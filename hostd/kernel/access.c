// Why the kernel refuses us a process.
#include "hostd/kernel/access.h"

#include <ctype.h>
#include <elf.h>
#include <fcntl.h>

#include "base/buffer.h"
#include "base/strings.h"
#include "hostd/arch/arch.h"
#include "hostd/kernel/perf.h"
#include "hostd/kernel/task.h"
#include "hostd/kernel/users.h"
#include "protocol/machines.h"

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

static struct error *check_once(pid_t pid)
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
			 "  Connect as that user or as root: -h %s@HOST, or sudo=1.",
			 pid, owner, owner);
}

// The thread that is looked at may end just then. In an exec, two can do so in a row: the first
// thread, and the one that takes over its id.
struct error *access_check(pid_t pid)
{
	struct error *err = check_once(pid);
	for (int retry = 0; err && retry < 2; retry++) {
		error_free(err);
		err = check_once(pid);
	}
	return err;
}

long access_ptrace_scope(void)
{
	return sysctl_number("kernel/yama/ptrace_scope", YAMA_OFF);
}

const char *access_yama_remedy(long scope)
{
	if (scope == YAMA_NOBODY) // which cannot be lowered while the kernel runs
		return "Have an administrator set kernel.yama.ptrace_scope to 0 in /etc/sysctl.d, "
		       "and reboot.";
	return "Have an administrator run: sysctl kernel.yama.ptrace_scope=0";
}

static bool is_paranoia(int perf_code)
{
	return perf_code == EACCES && sysctl_number("kernel/perf_event_paranoid", 0) > 2;
}

const char *access_paranoia_remedy(int code)
{
	if (!is_paranoia(code))
		return NULL;
	return "Have an administrator run: sysctl kernel.perf_event_paranoid=2";
}

static bool is_in_container(void)
{
	return access("/.dockerenv", F_OK) == 0 || access("/run/.containerenv", F_OK) == 0 ||
	       getenv("KUBERNETES_SERVICE_HOST");
}

static void suggest_root(struct strings *remedies)
{
	if (geteuid() != 0 && access("/usr/bin/sudo", X_OK) == 0)
		strings_add_once(remedies, "Set sudo=1, if you may use sudo without a password.");
}

static void suggest_for_yama(long scope, struct strings *remedies)
{
	if (scope == YAMA_NOBODY) {
		strings_add(remedies, access_yama_remedy(scope));
		return;
	}
	if (scope == YAMA_DESCENDANTS) {
		strings_add(remedies, "Launch the program with expCreate -f.");
		strings_add(remedies,
			    "Have the program call prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY).");
	}
	suggest_root(remedies);
	if (is_in_container())
		strings_add(remedies, "Give the container the capability SYS_PTRACE.");
	strings_add(remedies, access_yama_remedy(scope));
}

// Returns why ptrace is refused, and adds the remedies that work on this host.
static char *diagnose_ptrace(pid_t pid, pid_t tid, int code, struct strings *remedies)
{
	struct task_status status;
	if (task_status(pid, tid, &status) && status.tracer) {
		char name[16] = "unknown";
		task_name(status.tracer, status.tracer, name);
		strings_add(remedies, "Detach that tracer first.");
		return xasprintf("it is already traced by pid %d (%s)", status.tracer, name);
	}
	long scope = access_ptrace_scope();
	if (scope != YAMA_OFF) {
		suggest_for_yama(scope, remedies);
		return xasprintf("kernel.yama.ptrace_scope is %ld", scope);
	}
	if (is_in_container())
		strings_add(remedies, "Give the container the capability SYS_PTRACE.");
	else
		strings_add(remedies, "Allow ptrace in the seccomp filter or security module.");
	return xasprintf("ptrace is refused (%s)", strerror(code));
}

// Returns a line for each remedy. Any one of them is enough.
static char *format_remedies(const struct strings *remedies)
{
	struct buffer text = { 0 };
	for (size_t i = 0; i < remedies->count; i++) {
		const char *remedy = remedies->items[i];
		if (i == 0)
			buffer_printf(&text, "\n  %s", remedy);
		else
			buffer_printf(&text, "\n  Or %c%s", tolower(remedy[0]), remedy + 1);
	}
	return buffer_take(&text);
}

static bool has_perf_events(void)
{
	cleanup_close int trial = perf_open_sampling(0, -1, &(struct sampling){ .period = SECOND });
	return trial >= 0;
}

struct error *access_explain_ptrace(pid_t pid, pid_t tid, int code)
{
	TRY(access_check(pid));
	cleanup_strings struct strings remedies = { 0 };
	cleanup_free char *cause = diagnose_ptrace(pid, tid, code, &remedies);
	cleanup_free char *advice = format_remedies(&remedies);
	const char *what_works = "";
	if (has_perf_events())
		what_works = "\n  Sampling by perf events needs no ptrace: use -v running.";
	return error_new("cannot attach to pid %d: %s%s%s", pid, cause, advice, what_works);
}

char *access_explain_sampling(pid_t pid, pid_t tid, int perf_code, int ptrace_code)
{
	cleanup_strings struct strings remedies = { 0 };
	cleanup_free char *ptrace_cause = diagnose_ptrace(pid, tid, ptrace_code, &remedies);
	cleanup_free char *perf_cause = access_explain_perf(perf_code);
	const char *paranoia_remedy = access_paranoia_remedy(perf_code);
	if (paranoia_remedy) {
		suggest_root(&remedies);
		strings_add(&remedies, paranoia_remedy);
	}
	cleanup_free char *advice = format_remedies(&remedies);
	return xasprintf("%s, and %s%s", perf_cause, ptrace_cause, advice);
}

char *access_explain_perf(int code)
{
	if (is_paranoia(code))
		return xasprintf("perf events are refused: kernel.perf_event_paranoid is %ld",
				 sysctl_number("kernel/perf_event_paranoid", 0));
	if (code == PERF_UNTRUSTED)
		return xasprintf("on %s, perf's breakpoints can fail unnoticed under ptrace",
				 machine_name(machine_own()));
	if (code == EMFILE)
		return xstrdup("perf events are over the limit of open files");
	if (code == ENOMEM)
		return xstrdup("perf events are over the limit of locked memory");
	return xasprintf("perf events are refused: %s", strerror(code));
}
