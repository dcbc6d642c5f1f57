// Moves a process towards what is wanted of it: stops all its threads, changes its breakpoints
// while they stand still, and lets them go again.
#include <utlist.h>

#include "hostd/control/dying.h"
#include "hostd/control/loans.h"
#include "hostd/control/plan.h"
#include "hostd/control/requests.h"
#include "hostd/control/software.h"
#include "hostd/control/stops.h"
#include "hostd/kernel/task.h"

#define STOP_TIMEOUT (5 * SECOND)

// Whether an experiment keeps the process stopped: by a pause, or because the process is new or is
// crashing.
static bool is_held(const struct target *target)
{
	for (const struct interest *interest = target->interests; interest;
	     interest = interest->next) {
		if (interest->awaits_setup || (interest->plan->crashes && target->crash.tracee))
			return true;
		if (!interest->plan->stands_aside &&
		    requests_is_paused(target->tracer, interest->experiment))
			return true;
	}
	return false;
}

bool target_wants_stop(const struct target *target)
{
	// Once stopped, threads stay stopped until the breakpoints are back in place.
	if (target->all_stopped)
		return true;
	if (target->refusal)
		return false;
	return target->replan || target->stepping || is_held(target);
}

// Seizes the threads that are not traced yet, and returns how many there were.
static size_t seize_all(struct target *target)
{
	cleanup_free pid_t *tids = NULL;
	size_t count = 0;
	if (task_process_runs(target->pid, target->start))
		count = task_list(target->pid, &tids);
	size_t before = target->count[TRACEE_RUNNING];
	array_each(tid, tids, count) {
		struct tracee *tracee;
		target->refusal = tracee_seize(target, *tid, &tracee);
		if (target->refusal)
			break;
	}
	if (target->in_exec) {
		// An exec is no refusal: try again in the next turn of the loop.
		error_free(take_ptr(target->refusal));
		target->tracer->alarm = 0;
	}
	return target->count[TRACEE_RUNNING] - before;
}

static void interrupt_all(struct target *target)
{
	for (struct tracee *tracee = target->tracees; tracee; tracee = tracee->next)
		if (!tracee->shares_memory)
			tracee_interrupt(tracee);
}

void target_interrupt_all(struct target *target)
{
	if (!target->watched)
		seize_all(target);
	interrupt_all(target);
}

// Whether any thread has yet to stop after its interrupt. Past the deadline such a thread is marked
// as stuck, and counts as stopped: it will stop before it runs any of its own code.
static bool is_anyone_stopping(struct target *target, bool even_in_vfork)
{
	if (!target->deadline)
		target->deadline = clock_now() + STOP_TIMEOUT;
	for (struct tracee *tracee = target->tracees; tracee; tracee = tracee->next) {
		if (tracee->state != TRACEE_STOPPING || tracee->stuck)
			continue;
		// A thread in vfork runs no code, so there is no need to wait for it. But a child
		// that is no longer traced must have left the shared memory before any trap is set.
		if (tracee->vfork_child && !even_in_vfork &&
		    (!target->replan || tracee_waits_for_traced_child(tracee)))
			continue;
		if (!tracer_is_due(target->tracer, target->deadline))
			return true;
		tracee->stuck = true;
	}
	target->deadline = 0;
	return false;
}

// Returns whether all threads are now stopped.
static bool stop_all(struct target *target)
{
	if (target->all_stopped)
		return !target->count[TRACEE_STOPPING] || !is_anyone_stopping(target, false);
	// A thread that was being created while its creator was seized shows only in a later
	// listing. So list until no new thread appears, unless all are traced: then the kernel
	// reports new ones.
	bool all_are_traced = target->watched;
	if (!all_are_traced && !target->deadline)
		seize_all(target);
	for (;;) {
		if (target->refusal || target->in_exec)
			return false;
		if (target->count[TRACEE_RUNNING]) {
			interrupt_all(target);
			stops_gather(target);
		}
		if (is_anyone_stopping(target, false))
			return false;
		if (all_are_traced)
			break;
		size_t new_threads = seize_all(target);
		if (!new_threads && !target->refusal && !target->in_exec)
			break;
	}
	target->all_stopped = true;
	return true;
}

static void let_all_go(struct target *target)
{
	bool detaches_all = target->all_stopped && !target->watched;
	target->all_stopped = false;
	software_plant_all(target);
	hardware_review_fuse(target);
	if (detaches_all && target->is_for_debugger)
		loans_begin(target);
	target->is_for_debugger = false;
	if (detaches_all)
		shield_detach_parents(target);
	struct tracee *tracee, *next;
	// A signal that ends the process must do so before the other threads get any further.
	DL_FOREACH(target->tracees, tracee)
		if (tracee->signals.held)
			tracee_let_go(tracee);
	DL_FOREACH_SAFE(target->tracees, tracee, next) {
		if (tracee->state == TRACEE_STOPPED)
			tracee_let_go(tracee);
		else if (!tracee_is_needed(tracee))
			tracee_interrupt(tracee);
	}
}

// Frees the records of detached threads. Until now they were kept for their history of interrupted
// waits.
static void prune(struct target *target)
{
	struct tracee *tracee, *next;
	DL_FOREACH_SAFE(target->tracees, tracee, next)
		if (tracee->state == TRACEE_UNTRACED && (!target->interests || target->all_stopped))
			tracee_free(target->tracer, tracee);
}

// Does what is possible without waiting, and sets target->settled if nothing is left to do.
static void settle(struct target *target)
{
	// A plan that was withdrawn before it came into force, as after a refusal, needs no stop.
	if (!target->watched && !plan_watches(target) && !plan_involves_jumps(target) &&
	    !target->shield.is_up && !target->is_for_debugger)
		target->replan = false;
	if (target_wants_stop(target)) {
		if (!stop_all(target) && !target->refusal)
			return;
		if (target->all_stopped && target->replan && !plan_apply(target)) {
			tracer_wake_at(target->tracer, clock_now() + MILLISECOND);
			return;
		}
		prune(target);
	}
	if (target->all_stopped && is_held(target)) {
		// No thread runs, so take out the traps, which would harm the process if the tracer
		// died.
		software_lift_all(target);
		for (struct tracee *tracee = target->tracees; tracee; tracee = tracee->next)
			debug_registers_lift(tracee);
		signals_report_crash(target);
		hardware_review_fuse(target);
	} else {
		if (target->all_stopped && software_start_steps(target))
			return;
		let_all_go(target);
		if (!target->watched && is_anyone_stopping(target, target->was_released))
			return;
		prune(target);
	}
	target->settled = true;
	target->was_released = false;
}

void target_advance(struct target *target)
{
	target->in_exec = false;
	dying_check_agent(target);
	if (target->shield.is_up && !target->all_stopped)
		shield_review(target);
	if (!target->settled)
		settle(target);
	if (target->followed_waits)
		waits_check_deadlines(target);
	if (target_has_traps(target) && !target->all_stopped &&
	    tracer_is_due(target->tracer, target->next_review))
		hardware_review(target);
	if (target->settled && !target->interests && !target->tracees)
		target_free(target);
}

void target_warn_of_stuck(const struct target *target, struct strings *warnings)
{
	for (const struct tracee *tracee = target->tracees; tracee; tracee = tracee->next) {
		struct task_stat stat;
		if (tracee->stuck && task_stat(target->pid, tracee->tid, &stat))
			strings_addf(warnings,
				     "pid %d: tid %d (%s) has not stopped: %s\n"
				     "  It will run none of its own code until the pause ends.",
				     target->pid, tracee->tid, stat.name,
				     stat.state == 'D' ? "it is in uninterruptible sleep"
						       : "it is busy in the kernel");
	}
}
