// Tries each mechanism, and says what would bring a better one.
#include "hostd/agent/doctor.h"

#include <sys/resource.h>
#include <sys/shm.h>

#include "hostd/arch/runtime.h"
#include "hostd/control/trial.h"
#include "hostd/kernel/access.h"
#include "hostd/kernel/iosums.h"
#include "hostd/kernel/perf.h"
#include "hostd/kernel/task.h"
#include "hostd/sources/jumps/jumps.h"
#include "hostd/symbols/kallsyms.h"
#include "protocol/mechanisms.h"

#define AS_ROOT "Connect as root: -h root@HOST, or sudo=1."

enum {
	ENOUGH_FILES = 4096
};

// Why a mechanism does not work. An empty cause means that it works.
struct obstacle {
	char cause[128];
	const char *remedy;
};

static PRINTF(2, 3) struct obstacle obstacle(const char *remedy, const char *format, ...)
{
	struct obstacle made = { .remedy = remedy };
	va_list args;
	va_start(args, format);
	vsnprintf(made.cause, sizeof(made.cause), format, args);
	va_end(args);
	return made;
}

// Takes the result of opening a perf event, closes the event, and returns 0 or its errno.
static int outcome(int fd)
{
	return fd < 0 ? errno : close(fd);
}

// Each to_ function returns the obstacle to one mechanism.
static struct obstacle to_perf(int code)
{
	if (!code)
		return (struct obstacle){ 0 };
	const char *remedy = access_paranoia_remedy(code);
	if (!remedy)
		remedy = "Allow perf_event_open in the seccomp profile; with Docker, "
			 "--cap-add PERFMON.";
	cleanup_free char *cause = access_explain_perf(code);
	return obstacle(remedy, "%s", cause);
}

static struct obstacle to_ptrace(int code)
{
	long scope = access_ptrace_scope();
	if (!code)
		return (struct obstacle){ 0 };
	if (!scope)
		return obstacle(
			"Allow ptrace in the seccomp profile or security module; with Docker, "
			"--cap-add SYS_PTRACE.",
			"ptrace is refused: %s", strerror(code));
	return obstacle(access_yama_remedy(scope), "kernel.yama.ptrace_scope is %ld", scope);
}

static struct obstacle to_hardware_breakpoints(struct obstacle perf)
{
	int code = outcome(perf_open_breakpoint(0, (uintptr_t)abort));
	cleanup_free char *why = access_explain_perf(code);
	if (code == PERF_UNTRUSTED)
		return obstacle("Nothing is needed where jumps can be used in their place.", "%s",
				why);
	if (!code || *perf.cause)
		return perf;
	return obstacle("Use a kernel and a hypervisor that offer debug registers.",
			"hardware breakpoints are refused: %s", strerror(code));
}

static struct obstacle to_bpf(void)
{
	struct iosums *sums = iosums_open();
	if (sums) {
		iosums_close(sums);
		return (struct obstacle){ 0 };
	}
	if (!iosums_are_built)
		return obstacle("Install clang and libbpf-dev, and build expsh again.",
				"this expsh was built without BPF");
	if (geteuid())
		return obstacle(AS_ROOT, "BPF needs root");
	if (access("/sys/kernel/btf/vmlinux", R_OK))
		return obstacle("Use Linux 5.11 or later, built with CONFIG_DEBUG_INFO_BTF.",
				"the kernel has no BTF");
	return obstacle(
		"It needs Linux 5.11 or later; in a container, --cap-add BPF --cap-add PERFMON.",
		"the kernel refuses the BPF program");
}

// The kernel checks the offset after the permission, so nothing is inserted.
static struct obstacle to_uprobes(struct obstacle perf)
{
	int code = outcome(perf_open_uprobe(0, "/proc/self/exe", INT64_MAX, 0, false));
	if (code == EINVAL || *perf.cause)
		return perf;
	if (geteuid())
		return obstacle(AS_ROOT, "uprobes need root");
	return obstacle("They need CONFIG_UPROBE_EVENTS; in a container, --cap-add SYS_ADMIN.",
			"uprobes are refused: %s", strerror(code));
}

static struct obstacle to_kernel_frames(struct obstacle perf)
{
	struct sampling how = { .period = SECOND, .stacks = true, .kernel = true };
	if (*perf.cause || (!outcome(perf_open_sampling(0, -1, &how)) && kallsyms_is_readable()))
		return perf;
	return obstacle("Connect as root, or have an administrator run: sysctl "
			"kernel.perf_event_paranoid=1 kernel.kptr_restrict=0",
			"the kernel hides its addresses");
}

static struct obstacle to_many_threads(rlim_t files)
{
	if (files >= ENOUGH_FILES)
		return (struct obstacle){ 0 };
	return obstacle("Have an administrator raise nofile in /etc/security/limits.conf.",
			"each sampled thread takes one");
}

// What else rules jumps out depends on the process, and expStatus then tells it.
static struct obstacle to_jumps(struct obstacle attaching)
{
	if (*attaching.cause)
		return attaching;
	int segment = shmget(IPC_PRIVATE, 1, 0600);
	if (segment < 0)
		return obstacle("Have an administrator raise kernel.shmmni, or allow shmget.",
				"no System V memory can be had: %s", strerror(errno));
	shmctl(segment, IPC_RMID, NULL);
	return (struct obstacle){ 0 };
}

static struct obstacle to_plugins(const struct worker_program *worker)
{
	if (!worker || !worker->cause)
		return (struct obstacle){ 0 };
	return obstacle(worker->remedy, "%s", worker->cause);
}

// Reports the best mechanism, or the fallback if there is an obstacle. A fallback of "" means none.
static void add(Wire__Reply *reply, const char *name, const char *best, struct obstacle obstacle,
		const char *fallback)
{
	array_push(reply->checks, reply->n_checks,
		   NEW_BODY(Check, check, .name = xstrdup(name),
			    .mechanism = xstrdup(*obstacle.cause ? fallback : best),
			    .cause = xstrdup(obstacle.cause),
			    .remedy = xstrdup(obstacle.remedy ?: "")));
}

void doctor_run(const struct worker_program *worker, Wire__Reply *reply)
{
	struct sampling how = { .period = SECOND };
	struct obstacle perf = to_perf(outcome(perf_open_sampling(0, -1, &how)));
	struct obstacle attaching = to_ptrace(trial_trace_stranger());
	struct obstacle launching = to_ptrace(trial_trace_child());
	struct obstacle hardware = to_hardware_breakpoints(perf);
	struct obstacle jumps = to_jumps(attaching);
	struct obstacle bpf = to_bpf();
	bool traces = !*attaching.cause;
	const char *without_hardware = *jumps.cause ? "software" : "jump";
	const char *if_launched = *launching.cause ? "" : "ptrace, for launched programs only";
	const char *without_uprobes = "hardware breakpoint events";
	if (*hardware.cause)
		without_uprobes = traces ? "breakpoint stops" : if_launched;
	struct rlimit files;
	getrlimit(RLIMIT_NOFILE, &files);
	cleanup_free char *limit = xasprintf("up to %ju", (uintmax_t)files.rlim_cur);

	add(reply, "sampling", "perf events", perf, traces ? "ptrace interrupts" : if_launched);
	add(reply, "pauses", "ptrace", attaching, if_launched);
	add(reply, "launching", "ptrace", launching, "");
	add(reply, "breakpoints", "hardware", traces ? hardware : attaching,
	    traces ? without_hardware : if_launched);
	if (*jumps.cause) {
		add(reply, "io", "BPF", bpf, traces ? MECHANISM_CALL_STOPS : if_launched);
		add(reply, "probes", MECHANISM_JUMPS, jumps,
		    *to_uprobes(hardware).cause ? without_uprobes : "uprobes");
	} else {
		add(reply, "io", *bpf.cause ? MECHANISM_JUMPS : "BPF", jumps, "");
		add(reply, "probes", MECHANISM_JUMPS, jumps, "");
	}
	struct timespec step;
	clock_getres(CLOCK_MONOTONIC, &step);
	uint64_t hertz = runtime_counter_frequency();
	cleanup_free char *clock =
		xasprintf("in steps of %.3g ns",
			  hertz ? (double)SECOND / (double)hertz : (double)step.tv_nsec);
	add(reply, "durations", clock, (struct obstacle){ .cause = "" }, clock);
	add(reply, "kernel frames", "perf events", to_kernel_frames(perf), "");
	add(reply, "plugins", "a worker process", to_plugins(worker), "");
	add(reply, "open files", limit, to_many_threads(files.rlim_cur), limit);
}
