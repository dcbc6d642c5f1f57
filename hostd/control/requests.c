// What the agent asks of the tracer, and when it gets its answers.
#include "hostd/control/requests.h"

#include <signal.h>

#include "hostd/control/launch.h"
#include "hostd/control/loans.h"
#include "hostd/control/plan.h"
#include "hostd/control/target.h"
#include "hostd/kernel/task.h"

// The shell ends a timed pause on all hosts together. If it fails to, the tracer does, this much
// later.
#define PAUSE_GRACE (500 * MILLISECOND)

// A request that waits for processes to settle.
struct waiter {
	uint64_t id;
	uint32_t experiment;
	pid_t pid;	    // or 0 for all of the experiment's processes
	bool needs_control; // the reply must tell of refusals and stuck threads
};

static struct pause *find_pause(const struct tracer *tracer, uint32_t experiment)
{
	array_each(pause, tracer->pauses, tracer->pause_count)
		if (pause->experiment == experiment)
			return pause;
	return NULL;
}

bool requests_is_paused(const struct tracer *tracer, uint32_t experiment)
{
	return find_pause(tracer, experiment);
}

static void unsettle_all(struct tracer *tracer, uint32_t experiment)
{
	hash_each(target, tracer->targets)
		if (target_interest(target, experiment))
			target_unsettle(target);
}

struct pause *requests_pause(struct tracer *tracer, uint32_t experiment)
{
	struct pause *pause = find_pause(tracer, experiment);
	if (pause)
		return pause;
	unsettle_all(tracer, experiment);
	return array_push(tracer->pauses, tracer->pause_count, { experiment, NEVER });
}

static void resume(struct tracer *tracer, uint32_t experiment)
{
	struct pause *pause = find_pause(tracer, experiment);
	if (!pause)
		return;
	size_t index = pause - tracer->pauses;
	array_remove(tracer->pauses, tracer->pause_count, index);
	unsettle_all(tracer, experiment);
}

void requests_expire_pauses(struct tracer *tracer)
{
	for (size_t i = tracer->pause_count; i--;) {
		uint32_t experiment = tracer->pauses[i].experiment;
		if (!tracer_is_due(tracer, tracer->pauses[i].deadline))
			continue;
		resume(tracer, experiment);
		channel_send(&tracer->agent,
			     MESSAGE(RESUMED, resumed, EMPTY, .experiment = experiment));
	}
}

static void release(struct tracer *tracer, uint32_t experiment, const Wire__Release *request)
{
	array_each(pid, request->pids, request->n_pids) {
		struct target *target = target_find(tracer, *pid);
		struct interest *interest = target ? target_interest(target, experiment) : NULL;
		if (!interest)
			continue;
		// A launcher such as mpirun gets SIGTERM, so that it can end its job.
		if (request->kill && task_process_runs(target->pid, target->start))
			kill(target->pid, interest->plan->stands_aside ? SIGTERM : SIGKILL);
		target_drop_interest(target, interest);
		if (request->for_debugger && !target->interests) {
			target->is_for_debugger = true;
			target->replan = true;
		}
	}
}

static void forget(struct tracer *tracer, uint32_t experiment)
{
	resume(tracer, experiment);
	hash_each(target, tracer->targets) {
		struct interest *interest = target_interest(target, experiment);
		if (interest)
			target_drop_interest(target, interest);
	}
}

void requests_drop_all(struct tracer *tracer)
{
	hash_each(target, tracer->targets)
		while (target->interests)
			target_drop_interest(target, target->interests);
	free(take_ptr(tracer->pauses));
	free(take_ptr(tracer->waiters));
	tracer->pause_count = 0;
	tracer->waiter_count = 0;
}

static void watch(struct tracer *tracer, uint32_t experiment, const Wire__Watch *request)
{
	struct target *target = target_find(tracer, request->pid);
	if (target && target->start != request->start) {
		target_free(target); // its pid has been reused, so none of its threads is left
		target = NULL;
	}
	if (!target)
		target = target_new(tracer, request->pid, request->start);
	target->rank = request->rank;
	struct interest *interest = target_interest(target, experiment);
	if (!interest)
		interest = target_add_interest(target, experiment);
	plan_update(target, interest, request);
}

static void hold(struct tracer *tracer, uint32_t experiment, const Wire__Hold *request)
{
	struct pause *pause = requests_pause(tracer, experiment);
	pause->deadline =
		request->max_pause ? clock_now() + request->max_pause + PAUSE_GRACE : NEVER;
}

static void proceed(struct tracer *tracer, uint32_t experiment, const Wire__Proceed *request)
{
	struct target *target = target_find(tracer, request->pid);
	struct interest *interest = target ? target_interest(target, experiment) : NULL;
	struct tracee *tracee = tracee_find(tracer, request->tid);
	if (interest && !request->tid && interest->awaits_setup) {
		interest->awaits_setup = false;
		target_unsettle(target);
	}
	if (target && target->void_answers && request->tid == target->pid) {
		target->void_answers--;
		return;
	}
	if (!tracee || !tracee->awaited_answers)
		return;
	if (interest && !tracee->exiting)
		interest_set_number(interest, tracee->tid, request->number);
	tracee->awaited_answers--;
	if (!tracee->awaited_answers) {
		signals_on_answer(tracee);
		plan_arm_thread(tracee);
		tracee_let_go(tracee);
	}
}

static void sample_thread(struct tracee *tracee, const Wire__Interrupt *request)
{
	tracee->sample_wanted = true;
	tracee->stack_wanted |= request->with_stack;
	tracee->variables_wanted |= request->with_variables;
	if (tracee->state == TRACEE_STOPPED) {
		struct registers registers;
		bool known = tracee_get_registers(tracee, &registers);
		tracee_send_sample(tracee, known ? &registers : NULL, false);
	} else if (waits_must_not_be_interrupted(tracee)) {
		tracee_send_sample(tracee, &tracee->wait.at_entry, false);
	} else {
		tracee_interrupt(tracee);
	}
}

// Every Interrupt is answered with a Sample, which is empty if the thread cannot be traced.
static void interrupt(struct tracer *tracer, const Wire__Interrupt *request)
{
	struct target *target = target_find(tracer, request->pid);
	struct tracee *tracee = NULL;
	cleanup_error struct error *err = NULL;
	if (target) {
		if (request->with_stack)
			target_set_python(target, request->python);
		shield_before_tracing(target, request->tid);
		err = tracee_seize(target, request->tid, &tracee);
	}
	if (tracee) {
		sample_thread(tracee, request);
		return;
	}
	Wire__Sample *sample = BODY(Sample, sample, .pid = request->pid, .tid = request->tid);
	if (err && !target->in_exec)
		sample->refusal = err->message;
	channel_send(&tracer->agent, MESSAGE(SAMPLE, sample, sample));
}

static void follow(struct tracer *tracer, const Wire__Follow *request)
{
	struct target *target = request->on ? target_find(tracer, request->pid) : NULL;
	if (target)
		shield_before_tracing(target, request->tid);
	if (target && request->with_stacks)
		target_set_python(target, request->python);
	follow_request(tracer, request);
	// The thread may have forked just before it was seized.
	if (target)
		shield_consider_children(target, request->tid);
}

void requests_handle(struct tracer *tracer, const Wire__Message *message)
{
	struct waiter waiter = { .id = message->id, .experiment = message->experiment };
	switch (message->body_case) {
	case WIRE__MESSAGE__BODY_PING:
		tracer->heartbeat_due = clock_now() + message->ping->silence;
		break;
	case WIRE__MESSAGE__BODY_WATCH:
		watch(tracer, message->experiment, message->watch);
		waiter.pid = message->watch->pid;
		waiter.needs_control = true;
		break;
	case WIRE__MESSAGE__BODY_HOLD:
		hold(tracer, message->experiment, message->hold);
		waiter.needs_control = true;
		break;
	case WIRE__MESSAGE__BODY_RESUME:
		resume(tracer, message->experiment);
		break;
	case WIRE__MESSAGE__BODY_RELEASE:
		release(tracer, message->experiment, message->release);
		break;
	case WIRE__MESSAGE__BODY_RECLAIM:
		loans_end(tracer, message->reclaim);
		break;
	case WIRE__MESSAGE__BODY_SHELL_GONE:
		loans_end_all(tracer);
		control_close_streams(tracer->inheritance);
		break;
	case WIRE__MESSAGE__BODY_FORGET:
		forget(tracer, message->experiment);
		break;
	case WIRE__MESSAGE__BODY_PROCEED:
		proceed(tracer, message->experiment, message->proceed);
		break;
	case WIRE__MESSAGE__BODY_INTERRUPT:
		interrupt(tracer, message->interrupt);
		break;
	case WIRE__MESSAGE__BODY_FOLLOW:
		follow(tracer, message->follow);
		break;
	case WIRE__MESSAGE__BODY_WAITING:
		if (target_find(tracer, message->waiting->pid))
			jumps_on_waiting(target_find(tracer, message->waiting->pid),
					 message->waiting);
		break;
	case WIRE__MESSAGE__BODY_FLUSH: // the reply follows all events so far
		channel_send(&tracer->agent,
			     MESSAGE(REPLY, reply, BODY(Reply, reply), .id = message->id));
		return;
	case WIRE__MESSAGE__BODY_LAUNCH:
		launch_program(tracer, message);
		return;
	default:
		break;
	}
	if (waiter.id)
		array_push(tracer->waiters, tracer->waiter_count, waiter);
}

static bool concerns(const struct waiter *waiter, const struct target *target)
{
	if (waiter->pid)
		return target->pid == waiter->pid;
	// A process that was just released belongs to no experiment, so every request waits for it.
	return target->was_released || target_interest(target, waiter->experiment);
}

static bool try_answer(struct tracer *tracer, const struct waiter *waiter)
{
	hash_each(target, tracer->targets)
		if (concerns(waiter, target) && !target->settled)
			return false;
	cleanup_strings struct strings warnings = { 0 };
	char *refusal = NULL;
	hash_each(target, tracer->targets) {
		if (!waiter->needs_control || !concerns(waiter, target))
			continue;
		target_warn_of_stuck(target, &warnings);
		if (target->refusal && target_interest(target, waiter->experiment))
			refusal = target->refusal->message;
	}
	channel_send(&tracer->agent,
		     MESSAGE(REPLY, reply,
			     BODY(Reply, reply, .error = refusal, .warnings = warnings.items,
				  .n_warnings = warnings.count),
			     .id = waiter->id, .experiment = waiter->experiment));
	return true;
}

void requests_answer(struct tracer *tracer)
{
	size_t kept = 0;
	array_each(waiter, tracer->waiters, tracer->waiter_count)
		if (!try_answer(tracer, waiter))
			tracer->waiters[kept++] = *waiter;
	tracer->waiter_count = kept;
}

bool requests_all_settled(const struct tracer *tracer)
{
	hash_each(target, tracer->targets)
		if (!target->settled)
			return false;
	return true;
}
