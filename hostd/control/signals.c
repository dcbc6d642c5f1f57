// The application's own signals: breakpoints on them, and crashes.
#include "hostd/control/signals.h"

#include <signal.h>

#include "base/signals.h"
#include "hostd/control/hits.h"
#include "hostd/control/plan.h"
#include "hostd/kernel/task.h"

static bool plan_wants_signals(const Wire__Plan *plan)
{
	array_each(breakpoint, plan->breakpoints, plan->n_breakpoints)
		if ((*breakpoint)->signals || (*breakpoint)->fatal_signals)
			return true;
	return plan->crashes;
}

static bool wants_signals(const struct target *target)
{
	for (const struct interest *interest = target->interests; interest;
	     interest = interest->next)
		if (plan_wants_signals(interest->plan))
			return true;
	return false;
}

// The first process of a pid namespace is not ended by a signal that is only sent to it.
static bool is_fatal(const struct task_status *status, const siginfo_t *info)
{
	bool is_default = !((status->caught | status->ignored) & signal_bit(info->si_signo));
	bool is_spared = status->inner_pid == 1 && info->si_code <= 0;
	return is_default && signal_ends_by_default(info->si_signo) && !is_spared;
}

static void drop_fault(struct thread_signals *signals, size_t index)
{
	message_free(signals->faults[index]);
	array_remove(signals->faults, signals->fault_count, index);
}

// A handler leaves the stack of the code that it has interrupted as it is, so only the registers
// need to be kept.
static void remember(struct tracee *tracee, const struct registers *registers,
		     const siginfo_t *info, pid_t inner_pid)
{
	struct thread_signals *signals = &tracee->signals;
	if (signals->fault_count == REMEMBERED_FAULTS)
		drop_fault(signals, 0);
	bool is_raised = info->si_code > 0 && signal_is_fault(info->si_signo);
	bool has_address = is_raised && info->si_code != SI_KERNEL;
	array_push(signals->faults, signals->fault_count,
		   NEW_BODY(Fault, fault, .signal = info->si_signo, .has_address = has_address,
			    .address = has_address ? (uintptr_t)info->si_addr : 0,
			    .is_raised = is_raised,
			    .is_own = is_raised || info->si_pid == inner_pid,
			    .snapshot = tracee_snapshot_in_place(tracee, registers)));
	signals->is_reexecuted = is_raised && info->si_signo != SIGTRAP && info->si_signo != SIGSYS;
}

static bool stops_at(const Wire__Breakpoint *breakpoint, int signal, bool ends_process)
{
	return breakpoint->signals & signal_bit(signal) ||
	       (breakpoint->fatal_signals && ends_process);
}

// Acts for every experiment, and returns whether the thread must stay.
static bool arrive(struct tracee *tracee, const struct registers *registers, int signal,
		   bool ends_process)
{
	struct target *target = tracee->target;
	bool stays = false;
	for (struct interest *interest = target->interests; interest; interest = interest->next) {
		const Wire__Plan *plan = interest->plan;
		for (size_t i = 0; i < plan->n_breakpoints; i++) {
			Wire__Hit *hit = BODY(Hit, hit, .faults = tracee->signals.faults,
					      .n_faults = tracee->signals.fault_count);
			if (stops_at(plan->breakpoints[i], signal, ends_process))
				stays |= hits_on_event(tracee, interest, i, 0, registers, hit);
		}
		if (plan->crashes && ends_process) {
			if (!target->crash.tracee)
				target->crash = (struct crash){ .tracee = tracee };
			stays = true;
		}
	}
	return stays;
}

bool signals_on_delivery(struct tracee *tracee, int signal)
{
	struct target *target = tracee->target;
	struct registers registers;
	struct task_status status;
	siginfo_t info;
	if (tracee->shares_memory || !wants_signals(target) ||
	    !trace(PTRACE_GETSIGINFO, tracee->tid, 0, (uintptr_t)&info) ||
	    !tracee_get_registers(tracee, &registers) ||
	    !task_status(target->pid, tracee->tid, &status))
		return false;
	remember(tracee, &registers, &info, status.inner_pid);
	tracee->signals.held = signal;
	target->tracer->held_at_signals++;
	if (!arrive(tracee, &registers, signal, is_fatal(&status, &info))) {
		signals_take_held(tracee);
		return false;
	}
	tracee_set_state(tracee, TRACEE_STOPPED);
	target_unsettle(target);
	return true;
}

int signals_take_held(struct tracee *tracee)
{
	struct thread_signals *signals = &tracee->signals;
	int signal = signals->held;
	if (!signal)
		return 0;
	signals->held = 0;
	tracee->target->tracer->held_at_signals--;
	if (!signal_is_fault(signal))
		drop_fault(signals, signals->fault_count - 1);
	if (tracee->target->crash.tracee == tracee) {
		tracee->target->crash.tracee = NULL;
		target_unsettle(tracee->target);
	}
	return signal;
}

void signals_report_crash(struct target *target)
{
	struct tracee *crashed = target->crash.tracee;
	if (!crashed || target->crash.is_reported)
		return;
	target->crash.is_reported = true;
	cleanup_message Wire__Consult *consult =
		NEW_BODY(Consult, consult, .pid = target->pid, .tid = crashed->tid,
			 .why = WIRE__CONSULT__WHY__CRASH);
	array_each(fault, crashed->signals.faults, crashed->signals.fault_count)
		array_push(consult->faults, consult->n_faults, message_copy(*fault));
	for (struct tracee *other = target->tracees; other; other = other->next) {
		struct registers registers;
		if (other != crashed && other->state == TRACEE_STOPPED && !other->exiting &&
		    tracee_get_registers(other, &registers))
			array_push(consult->threads, consult->n_threads,
				   tracee_snapshot_in_place(other, &registers));
	}

	for (struct interest *interest = target->interests; interest; interest = interest->next) {
		if (!interest->plan->crashes)
			continue;
		crashed->awaited_answers++;
		channel_send(&target->tracer->agent, MESSAGE(CONSULT, consult, consult,
							     .experiment = interest->experiment));
	}
}

void signals_on_answer(struct tracee *tracee)
{
	struct target *target = tracee->target;
	if (target->crash.tracee != tracee || !target->crash.is_reported)
		return;
	target->crash.tracee = NULL;
	target_unsettle(target);
}

void signals_forget(struct tracee *tracee)
{
	signals_take_held(tracee);
	array_each(fault, tracee->signals.faults, tracee->signals.fault_count)
		message_free(*fault);
	free(tracee->signals.faults);
}
