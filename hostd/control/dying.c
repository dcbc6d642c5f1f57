// Lets dying threads go out of turn, so that an exec can end.
#include "hostd/control/dying.h"

#include <sys/wait.h>

#include "hostd/control/family.h"
#include "hostd/kernel/exec_lock.h"
#include "hostd/kernel/task.h"

#define AGENT_PATIENCE (50 * MILLISECOND)

static void note_end(struct tracer *tracer, pid_t tid, int status)
{
	array_push(tracer->early_ends, tracer->early_end_count, { tid, status });
	tracer->alarm = 0;
}

static bool is_at_exit_stop(pid_t tid)
{
	siginfo_t info;
	return trace(PTRACE_GETSIGINFO, tid, 0, (uintptr_t)&info) &&
	       info.si_code == (SIGTRAP | PTRACE_EVENT_EXIT << 8);
}

static bool is_dead(pid_t tid)
{
	siginfo_t report = { 0 };
	waitid(P_PID, tid, &report, WEXITED | __WALL | WNOHANG | WNOWAIT);
	return report.si_pid && report.si_code != CLD_TRAPPED;
}

static void release_if_dying(struct tracer *tracer, pid_t tid)
{
	if (is_at_exit_stop(tid)) {
		unsigned long status = 0;
		trace(PTRACE_GETEVENTMSG, tid, 0, (uintptr_t)&status);
		if (trace(PTRACE_DETACH, tid, 0, 0))
			note_end(tracer, tid, (int)status);
		return;
	}
	int status;
	if (is_dead(tid) && waitpid(tid, &status, __WALL | WNOHANG) == tid)
		note_end(tracer, tid, status);
}

// The threads are listed, since the tracer may not yet have heard of the newest.
static void release_all_dying(struct tracer *tracer, pid_t pid)
{
	cleanup_free pid_t *tids = NULL;
	size_t count = task_list(pid, &tids);
	array_each(tid, tids, count)
		release_if_dying(tracer, *tid);
}

static void on_wait(void *context, pid_t tid)
{
	struct tracer *tracer = context;
	// The first thread's id outlasts the others, and leads to all of them.
	const struct tracee *tracee = tracee_find(tracer, tid);
	if (tracee && tracee->target && !tracee->shares_memory)
		tid = tracee->target->pid;
	release_all_dying(tracer, tid);
}

static bool has_ended_early(void *context, pid_t tid)
{
	const struct tracer *tracer = context;
	array_each(end, tracer->early_ends, tracer->early_end_count)
		if (end->tid == tid)
			return true;
	return false;
}

void dying_init(struct tracer *tracer)
{
	tracer->has_coarse_exec_lock = exec_lock_is_coarse();
	if (tracer->has_coarse_exec_lock)
		exec_lock_start_helper(
			&(struct exec_lock_user){ tracer, on_wait, has_ended_early });
}

void dying_note_consult(struct target *target)
{
	if (target->tracer->has_coarse_exec_lock && !target->agent_check_due)
		target->agent_check_due = clock_now() + AGENT_PATIENCE;
}

static bool has_exit_waiting(const struct target *target)
{
	for (const struct tracee *tracee = target->tracees; tracee; tracee = tracee->next)
		if (tracee->exiting && tracee->awaited_answers)
			return true;
	return false;
}

// The agent is the tracer's parent. One that is busy or stopped does not wait for an exec.
static bool agent_is_blocked(void)
{
	struct task_stat stat;
	return task_stat(getppid(), getppid(), &stat) && (stat.state == 'D' || stat.state == 'S');
}

void dying_check_agent(struct target *target)
{
	struct tracer *tracer = target->tracer;
	if (!target->agent_check_due || !tracer_is_due(tracer, target->agent_check_due))
		return;
	target->agent_check_due = 0;
	if (!has_exit_waiting(target))
		return;
	if (agent_is_blocked())
		release_all_dying(tracer, target->pid);
	dying_note_consult(target);
	tracer_wake_at(tracer, target->agent_check_due);
}

void dying_report_ends(struct tracer *tracer)
{
	array_each(end, tracer->early_ends, tracer->early_end_count) {
		struct tracee *tracee = tracee_find(tracer, end->tid);
		if (!tracee)
			continue;
		if (!tracee->target) {
			tracee_free(tracer, tracee);
			continue;
		}
		if (tracee->tid == tracee->target->pid)
			tracee->target->void_answers += tracee->awaited_answers;
		family_on_gone(tracee, end->status);
	}
	if (tracer->early_end_count)
		tracer->alarm = 0; // for the reports that had to wait
	free(take_ptr(tracer->early_ends));
	tracer->early_end_count = 0;
}
