// Keeps signals that a process ignores from ending its threads' waits.
#include "hostd/control/shield.h"

#include <signal.h>
#include <utlist.h>

#include "hostd/control/plan.h"
#include "hostd/kernel/task.h"

#define REVIEW_INTERVAL SECOND
#define SIGNALS_EXPECTED_FOR (10 * SECOND)
#define TRACING_EXPECTED_FOR SECOND

enum {
	STOPS_A_REVIEW = 5000,	   // for all of a process's waiters together
	STOPS_TO_BE_A_WAITER = 64, // a thread that has not waited by then leaves the shield
};

// Whether the process ignores the signal, and has a second thread that the signal could wake.
static bool can_disturb(pid_t pid, pid_t tid, int signal)
{
	struct task_status status;
	if (!task_status(pid, tid, &status) || status.threads < 2)
		return false;
	uint64_t bit = UINT64_C(1) << (signal - 1);
	bool is_ignored_by_default =
		signal == SIGCHLD || signal == SIGURG || signal == SIGWINCH || signal == SIGCONT;
	return (status.ignored & bit) || (is_ignored_by_default && !(status.caught & bit));
}

static bool expects_sigchld(pid_t pid, pid_t tid)
{
	return task_has_children(pid, tid) && can_disturb(pid, tid, SIGCHLD);
}

static bool any_thread_expects_sigchld(const struct target *target)
{
	for (const struct tracee *tracee = target->tracees; tracee; tracee = tracee->next)
		if (expects_sigchld(target->pid, tracee->tid))
			return true;
	return false;
}

// Whether something other than the shield or a pause has threads of the process traced.
static bool has_other_tracing(const struct target *target)
{
	if (!target->interests)
		return false;
	if (plan_watches(target) || clock_now() < target->shield.tracing_expected_until)
		return true;
	for (const struct tracee *tracee = target->tracees; tracee; tracee = tracee->next)
		if (tracee->following.is_on)
			return true;
	return false;
}

static bool is_wanted(struct target *target)
{
	struct shield *shield = &target->shield;
	if (!has_other_tracing(target))
		return false;
	int64_t now = clock_now();
	if (now >= shield->signals_expected_until && any_thread_expects_sigchld(target))
		shield->signals_expected_until = now + SIGNALS_EXPECTED_FOR;
	return now < shield->signals_expected_until;
}

static void raise_shield(struct target *target)
{
	target->shield.is_up = true;
	target->shield.stops_left = STOPS_A_REVIEW;
	target->shield.next_review = clock_now() + REVIEW_INTERVAL;
	for (struct tracee *tracee = target->tracees; tracee; tracee = tracee->next) {
		tracee->shielded.has_left = false;
		tracee->shielded.stops = 0;
	}
}

static void expect_signals(struct target *target)
{
	target->shield.signals_expected_until = clock_now() + SIGNALS_EXPECTED_FOR;
	if (target->shield.is_up || !has_other_tracing(target))
		return;
	raise_shield(target);
	target->replan = true;
	target_unsettle(target);
	// A thread is safe from the moment of its interrupt, and a child can end at any moment.
	target_interrupt_all(target);
}

void shield_consider_children(struct target *target, pid_t tid)
{
	int64_t expected_for = target->shield.signals_expected_until - clock_now();
	if (target->shield.is_up && expected_for > SIGNALS_EXPECTED_FOR / 2)
		return;
	if (expects_sigchld(target->pid, tid))
		expect_signals(target);
}

// A thread that has no child now may start one just before it is seized, and that child may end
// before anyone has looked again. Children that have come and gone foretell this.
static void consider_past_children(struct target *target, pid_t tid)
{
	struct task_stat stat;
	if (!task_stat(target->pid, tid, &stat) ||
	    stat.reaped_faults == target->shield.reaped_faults)
		return;
	target->shield.reaped_faults = stat.reaped_faults;
	if (can_disturb(target->pid, tid, SIGCHLD))
		expect_signals(target);
}

void shield_before_tracing(struct target *target, pid_t tid)
{
	target->shield.tracing_expected_until = clock_now() + TRACING_EXPECTED_FOR;
	consider_past_children(target, tid);
	shield_consider_children(target, tid);
}

void shield_consider_signal(const struct tracee *tracee, int signal)
{
	if (can_disturb(tracee->target->pid, tracee->tid, signal))
		expect_signals(tracee->target);
}

void shield_decide(struct target *target)
{
	if (!is_wanted(target))
		target->shield.is_up = false;
	else if (!target->shield.is_up)
		raise_shield(target);
}

void shield_review(struct target *target)
{
	struct shield *shield = &target->shield;
	if (!tracer_is_due(target->tracer, shield->next_review))
		return;
	shield->stops_left = STOPS_A_REVIEW;
	shield->next_review = clock_now() + REVIEW_INTERVAL;
	tracer_wake_at(target->tracer, shield->next_review);
	if (!is_wanted(target)) {
		shield->is_up = false;
		target->replan = true;
		target_unsettle(target);
		return;
	}
	for (struct tracee *tracee = target->tracees; tracee; tracee = tracee->next) {
		if (tracee->shielded.is_waiter && tracee->shielded.has_left) {
			tracee->shielded.has_left = false;
			tracee_interrupt(tracee); // PTRACE_SYSCALL is turned on at a stop
		}
	}
}

bool shield_covers(const struct tracee *tracee)
{
	return tracee->target->shield.is_up && !tracee->shielded.has_left && !tracee->shares_memory;
}

// A read or a write is a wait only on a socket with a timeout, which shows at its first interrupt.
static bool is_always_a_wait(const struct fragile_call *call)
{
	return call && !call->uses_restart_syscall && call->timeout != TIMEOUT_RECEIVE &&
	       call->timeout != TIMEOUT_SEND;
}

void shield_on_call(struct tracee *tracee, const struct registers *registers)
{
	struct shielded_thread *thread = &tracee->shielded;
	if (!shield_covers(tracee))
		return;
	if (is_always_a_wait(arch_fragile_call(arch_call_number(registers))))
		thread->is_waiter = true;
	if (thread->is_waiter) {
		struct shield *shield = &tracee->target->shield;
		shield->stops_left--;
		thread->has_left = shield->stops_left < 0;
	} else {
		thread->stops++;
		thread->has_left = thread->stops > STOPS_TO_BE_A_WAITER;
	}
}

static void detach_parents_among(struct target *target, bool waiters)
{
	struct tracee *tracee, *next;
	DL_FOREACH_SAFE(target->tracees, tracee, next)
		if (tracee->state == TRACEE_STOPPED && tracee->shielded.is_waiter == waiters &&
		    task_has_children(target->pid, tracee->tid))
			tracee_let_go(tracee);
}

void shield_detach_parents(struct target *target)
{
	if (target->count[TRACEE_STOPPED] < 2)
		return;
	detach_parents_among(target, false);
	detach_parents_among(target, true);
}
