// Births, execs and deaths among traced threads.
#include "hostd/control/family.h"

#include <sched.h>
#include <utlist.h>

#include "hostd/control/dying.h"
#include "hostd/control/plan.h"
#include "hostd/control/software.h"
#include "hostd/control/watchpoints.h"
#include "hostd/kernel/task.h"

#define ORPHAN_WAIT SECOND

static bool cares_about(const Wire__Plan *plan, const struct tracee *tracee, Wire__Consult__Why why)
{
	switch (why) {
	case WIRE__CONSULT__WHY__EXIT:
		return plan->follow || tracee->has_reported;
	case WIRE__CONSULT__WHY__LIBRARIES:
		return plan->n_loaders > 0 || (plan->jumps && plan->jumps->consults);
	case WIRE__CONSULT__WHY__EXEC:
		return plan_needs_watch(plan) || plan->jumps;
	default:
		return plan_needs_watch(plan);
	}
}

void family_consult(struct tracee *tracee, Wire__Consult__Why why)
{
	const struct target *target = tracee->target;
	for (struct interest *interest = target->interests; interest; interest = interest->next) {
		if (!cares_about(interest->plan, tracee, why) || interest->awaits_setup)
			continue;
		tracee->awaited_answers++;
		channel_send(&target->tracer->agent,
			     MESSAGE(CONSULT, consult,
				     BODY(Consult, consult, .pid = target->pid, .tid = tracee->tid,
					  .why = why),
				     .experiment = interest->experiment));
	}
}

struct target *family_new_target(struct tracer *tracer, pid_t pid)
{
	struct target *stale = target_find(tracer, pid);
	if (stale)
		target_free(stale);
	struct task_stat stat = { 0 };
	task_stat(pid, pid, &stat);
	return target_new(tracer, pid, stat.start);
}

void family_adopt(struct tracer *tracer, struct tracee *tracee, uint32_t experiment)
{
	if (!tracee->target)
		tracee_join(tracee, family_new_target(tracer, tracee->tid));
	struct interest *interest = target_add_interest(tracee->target, experiment);
	interest->plan->follow = true;
	interest->awaits_setup = true;
	tracee->target->watched = true;
}

// A new process joins the experiments that follow its parent. If there is none, it gets a target
// that nobody has an interest in, and so is detached at its first stop.
static void separate(struct target *parent, struct tracee *child)
{
	struct tracer *tracer = parent->tracer;
	for (struct interest *interest = parent->interests; interest; interest = interest->next) {
		if (!interest->plan->follow || interest->plan->stands_aside)
			continue;
		family_adopt(tracer, child, interest->experiment);
		Wire__Process *process = BODY(Process, process, .pid = child->tid);
		channel_send(&tracer->agent,
			     MESSAGE(FORKED, forked,
				     BODY(Forked, forked, .parent = parent->pid, .child = process),
				     .experiment = interest->experiment));
	}
	if (!child->target)
		tracee_join(child, family_new_target(tracer, child->tid));
}

static uint64_t clone_flags(const struct tracee *creator, int event)
{
	// The kind of event is only a guess at the flags, for when the registers cannot be read.
	uint64_t flags = 0;
	if (event == PTRACE_EVENT_CLONE)
		flags = CLONE_VM | CLONE_THREAD;
	if (event == PTRACE_EVENT_VFORK)
		flags = CLONE_VM | CLONE_VFORK;
	struct registers registers;
	uint64_t address = 0;
	if (tracee_get_registers(creator, &registers) &&
	    !tracee_in_foreign_call(creator, &registers))
		flags = arch_clone_flags(arch_call_number(&registers),
					 arch_call_argument(&registers, 0), &address);
	if (address)
		tracee_read(creator, address, &flags, sizeof(flags));
	return flags;
}

// The new task may have stopped already, and then has a record. Returns NULL if it has died.
static struct tracee *get_new_task(struct tracer *tracer, pid_t tid)
{
	struct tracee *tracee = tracee_find(tracer, tid);
	if (tracee && !tracee->target)
		return tracee;
	if (!task_is_alive(tid, tid))
		return NULL;
	return tracee_new(tracer, tid, TRACEE_STOPPING);
}

void family_on_created(struct tracee *creator, int event)
{
	struct target *target = creator->target;
	unsigned long tid;
	if (!trace(PTRACE_GETEVENTMSG, creator->tid, 0, (uintptr_t)&tid))
		return;
	uint64_t flags = clone_flags(creator, event);
	struct tracee *child = get_new_task(target->tracer, (pid_t)tid);
	if (child && flags & CLONE_VM) {
		child->shares_memory = creator->shares_memory || !(flags & CLONE_THREAD);
		tracee_join(child, target);
		if (!child->shares_memory)
			family_consult(child, WIRE__CONSULT__WHY__BORN);
	} else if (child) {
		software_clean_copy(target, child->tid);
		jumps_clean_copy(target, child->tid);
		separate(target, child);
	}
	shield_consider_children(target, creator->tid);
	if (child)
		tracee_let_go(child);
	tracee_pass(creator, 0);
	creator->vfork_child = event == PTRACE_EVENT_VFORK ? (pid_t)tid : 0;
}

void family_on_exec(struct tracer *tracer, pid_t pid)
{
	// A thread that execs takes over the process's id.
	unsigned long former = pid;
	trace(PTRACE_GETEVENTMSG, pid, 0, (uintptr_t)&former);
	struct tracee *before = tracee_find(tracer, (pid_t)former);
	if (!before || !before->target) {
		family_on_unknown_task(tracer, pid, false);
		return;
	}
	struct target *target = before->target;
	bool shared_memory = before->shares_memory;
	struct following following = { .is_on = before->following.is_on,
				       .of_all = before->following.of_all,
				       .of_stacks = before->following.of_stacks };
	tracee_free(tracer, before);
	struct tracee *tracee = tracee_new(tracer, pid, TRACEE_STOPPING);
	if ((pid_t)former == pid)
		tracee->following = following;
	if (shared_memory) {
		separate(target, tracee);
	} else {
		// The other threads are dead. Children that shared the memory keep the old image,
		// which must be left without traps.
		software_lift_all(target);
		struct tracee *other, *next;
		DL_FOREACH_SAFE(target->tracees, other, next)
			if (!other->shares_memory)
				tracee_free(tracer, other);
		plan_drop_sites(target);
		target->jumps.has_planted = false;
		target->jumps.is_checked = false;
		tracee_join(tracee, target);
		family_consult(tracee, WIRE__CONSULT__WHY__EXEC);
		target->replan = target->watched;
		target_unsettle(target);
	}
	tracee_pass(tracee, 0);
}

static bool is_last_thread(const struct tracee *tracee)
{
	if (tracee->shares_memory)
		return false;
	for (const struct tracee *other = tracee->target->tracees; other; other = other->next)
		if (other != tracee && !other->shares_memory && !other->exiting &&
		    other->state != TRACEE_UNTRACED)
			return false;
	return true;
}

static void report_end(const struct tracee *tracee, int status)
{
	const struct target *target = tracee->target;
	if (!target->watched)
		return;
	Wire__Ended *ended = BODY(Ended, ended, .pid = target->pid, .status = status,
				  .cpu_time = tracee->cpu_time, .is_guest = tracee->shares_memory);
	channel_send(&target->tracer->agent, MESSAGE(ENDED, ended, ended));
}

void family_on_exiting(struct tracee *tracee)
{
	unsigned long status = 0;
	trace(PTRACE_GETEVENTMSG, tracee->tid, 0, (uintptr_t)&status);
	if (tracee->sample_wanted) {
		struct registers registers;
		bool known = tracee_get_registers(tracee, &registers);
		tracee_send_sample(tracee, known ? &registers : NULL, false);
	}
	signals_take_held(tracee);
	watchpoints_on_thread_end(tracee);
	tracee->exiting = true;
	tracee->group_stopped = false;
	tracee->step_over.stage = STEP_OVER_NONE;
	tracee_set_state(tracee, TRACEE_STOPPED);
	if (!tracee->shares_memory)
		family_consult(tracee, WIRE__CONSULT__WHY__EXIT);
	if (tracee->awaited_answers)
		dying_note_consult(tracee->target);
	// Wait for a launched process's death before reading its CPU time. The kernel has yet to
	// free its memory, which is much of a brief child's time.
	bool is_last = is_last_thread(tracee);
	tracee->awaits_death = plan_follows(tracee->target) && (is_last || tracee->shares_memory);
	if (is_last && !tracee->awaits_death)
		report_end(tracee, (int)status);
	tracee_let_go(tracee);
}

void family_on_zombie(struct tracee *tracee)
{
	pid_t pid = tracee->shares_memory ? tracee->tid : tracee->target->pid;
	clockid_t clock;
	if (!clock_getcpuclockid(pid, &clock))
		tracee->cpu_time = MAX(clock_read(clock), 0);
}

void family_on_gone(struct tracee *tracee, int status)
{
	if (tracee->awaits_death || (!tracee->exiting && is_last_thread(tracee)))
		report_end(tracee, status);
	tracee_free(tracee->target->tracer, tracee);
}

void family_on_unknown_task(struct tracer *tracer, pid_t tid, bool is_first_stop)
{
	struct tracee *known = tracee_find(tracer, tid);
	if (is_first_stop) {
		tracee_new(tracer, tid, TRACEE_STOPPED);
		return;
	}
	trace(PTRACE_DETACH, tid, 0, 0); // it is dying, or dead
	if (known)
		tracee_free(tracer, known);
}

void family_release_orphans(struct tracer *tracer)
{
	size_t members = 0;
	hash_each(target, tracer->targets)
		for (int state = 0; state < TRACEE_STATES; state++)
			members += target->count[state];
	if (members == HASH_COUNT(tracer->tracees))
		return;
	hash_each(tracee, tracer->tracees) {
		if (tracee->target || !tracer_is_due(tracer, tracee->since + ORPHAN_WAIT))
			continue;
		pid_t tid = tracee->tid;
		hash_each(target, tracer->targets)
			if (!tracee->target && task_is_alive(target->pid, tid))
				tracee_join(tracee, target);
		if (tracee->target) {
			family_consult(tracee, WIRE__CONSULT__WHY__BORN);
			tracee_let_go(tracee);
			continue;
		}
		hash_each(target, tracer->targets)
			software_clean_copy(target, tid);
		trace(PTRACE_DETACH, tid, 0, 0);
		tracee_free(tracer, tracee);
	}
}
