// Turns what wait(2) reports into kinds of stop, and acts on each.
//
// A report is first only peeked at. While it is not consumed, a signal that the thread stopped
// with is still delivered if the tracer dies; so the application's own signals are never consumed,
// and a breakpoint's only once the thread could go on without it.
#include "hostd/control/stops.h"

#include <sys/wait.h>

#include "base/signals.h"
#include "hostd/control/dying.h"
#include "hostd/control/family.h"
#include "hostd/control/hits.h"
#include "hostd/control/software.h"
#include "hostd/control/watchpoints.h"

enum {
	REPORTS_A_ROUND = 4096, // so that a storm of signals leaves time for requests
	PEEKED_SIGNALS = 32
};

enum stop_kind {
	STOP_GONE,
	STOP_INTERRUPT,
	STOP_GROUP,
	STOP_CREATED,
	STOP_VFORK_DONE,
	STOP_EXEC,
	STOP_EXITING,
	STOP_CALL,
	STOP_HARDWARE_HIT,
	STOP_SOFTWARE_HIT,
	STOP_WATCH_HIT,
	STOP_STEPPED,
	STOP_SIGNAL,
};

struct stop {
	pid_t tid;
	enum stop_kind kind;
	int status;
};

struct round {
	struct stop *stops;
	size_t count;
};

// Says where a signal comes from. The signal may be still queued, or being delivered.
static enum stop_kind decode_signal(const struct tracee *tracee, const siginfo_t *info)
{
	if (hardware_sent(tracee, info))
		return hardware_is_watch(tracee, info) ? STOP_WATCH_HIT : STOP_HARDWARE_HIT;
	if (debug_registers_sent(tracee, info))
		return STOP_WATCH_HIT;
	if (info->si_signo == SIGTRAP && info->si_code == TRAP_TRACE &&
	    tracee->step_over.stage == STEP_OVER_STEPPING)
		return STOP_STEPPED;
	return software_sent(tracee, info) ? STOP_SOFTWARE_HIT : STOP_SIGNAL;
}

static struct stop decode(const struct tracee *tracee, const siginfo_t *report)
{
	struct stop stop = { .tid = report->si_pid,
			     .kind = STOP_GONE,
			     .status = report->si_status };
	if (report->si_code != CLD_TRAPPED) {
		if (report->si_code == CLD_EXITED)
			stop.status = W_EXITCODE(stop.status, 0);
		return stop;
	}
	siginfo_t info;
	switch (stop.status >> 8) {
	case PTRACE_EVENT_STOP:
		stop.kind = (stop.status & 0xff) == SIGTRAP ? STOP_INTERRUPT : STOP_GROUP;
		break;
	case PTRACE_EVENT_CLONE:
	case PTRACE_EVENT_FORK:
	case PTRACE_EVENT_VFORK:
		stop.kind = STOP_CREATED;
		break;
	case PTRACE_EVENT_VFORK_DONE:
		stop.kind = STOP_VFORK_DONE;
		break;
	case PTRACE_EVENT_EXEC:
		stop.kind = STOP_EXEC;
		break;
	case PTRACE_EVENT_EXIT:
		stop.kind = STOP_EXITING;
		break;
	default:
		stop.kind = stop.status == (SIGTRAP | 0x80) ? STOP_CALL : STOP_SIGNAL;
		if (stop.kind == STOP_SIGNAL && tracee && tracee->target &&
		    target_has_traps(tracee->target) &&
		    trace(PTRACE_GETSIGINFO, stop.tid, 0, (uintptr_t)&info))
			stop.kind = decode_signal(tracee, &info);
	}
	return stop;
}

static bool is_unblocked(const struct tracee *tracee, int signal)
{
	uint64_t blocked;
	if (!trace(PTRACE_GETSIGMASK, tracee->tid, sizeof(blocked), (uintptr_t)&blocked))
		return false;
	return !(blocked & signal_bit(signal));
}

// A breakpoint's signal may be queued behind an interrupt. It must be taken before the thread is
// held or detached, or the application would get it.
static bool has_trap_queued(const struct tracee *tracee)
{
	siginfo_t queued[PEEKED_SIGNALS];
	struct __ptrace_peeksiginfo_args range = { .nr = PEEKED_SIGNALS };
	long count;
	do {
		count = ptrace(PTRACE_PEEKSIGINFO, tracee->tid, &range, queued);
		for (long i = 0; i < count; i++)
			if (decode_signal(tracee, &queued[i]) != STOP_SIGNAL &&
			    is_unblocked(tracee, queued[i].si_signo))
				return true;
		range.off += count;
	} while (count == PEEKED_SIGNALS);
	return false;
}

// `by_owner` is for a group stop, as after SIGSTOP or Ctrl-Z.
static void on_interrupt(struct tracee *tracee, bool by_owner)
{
	if (target_has_traps(tracee->target) && has_trap_queued(tracee)) {
		trace(PTRACE_CONT, tracee->tid, 0, 0);
		tracee_set_state(tracee, TRACEE_STOPPING);
		return;
	}
	if (tracee->step_over.stage == STEP_OVER_STEPPING)
		tracee->step_over.stage = STEP_OVER_SOFTWARE;
	struct registers registers;
	bool known = tracee_get_registers(tracee, &registers);
	tracee->in_call = false;
	if (known)
		waits_restart(tracee, &registers);
	if (tracee->sample_wanted)
		tracee_send_sample(tracee, known ? &registers : NULL, !by_owner);
	tracee_set_state(tracee, TRACEE_STOPPED);
	if (known)
		jumps_on_interrupt(tracee, &registers);
	if (tracee->group_stopped != by_owner) {
		tracee->group_stopped = by_owner;
		hardware_review_fuse(tracee->target);
	}
	tracee_let_go(tracee);
}

static void on_signal(struct tracee *tracee, int signal)
{
	// A signal that the process ignores wakes it only because it is traced.
	struct registers registers;
	bool is_known = tracee_get_registers(tracee, &registers);
	if (is_known && waits_restart(tracee, &registers))
		shield_consider_signal(tracee, signal);
	if (is_known)
		waits_on_signal(tracee, &registers, signal);
	// A handler must not run without the watchpoints.
	if (tracee->debug_registers.passing.exit_count)
		watchpoints_on_trap(tracee);
	if (tracee->step_over.stage == STEP_OVER_STEPPING)
		tracee->step_over.stage = STEP_OVER_SOFTWARE;
	if (!signals_on_delivery(tracee, signal))
		tracee_pass(tracee, signal);
	else if (tracee->sample_wanted)
		tracee_send_sample(tracee, &registers, false);
}

static void on_trap(struct tracee *tracee, bool is_software)
{
	if (!hits_on_trap(tracee, is_software))
		return;
	// The trap's signal has been consumed, so a step can begin from this very stop.
	if (tracee->step_over.stage == STEP_OVER_WANTED)
		on_interrupt(tracee, false);
	else
		tracee_pass(tracee, 0);
}

static void on_call(struct tracee *tracee)
{
	struct registers registers;
	if (tracee_get_registers(tracee, &registers)) {
		// The kernel reports a call's entry and its exit alike.
		tracee->in_call = !tracee->in_call && arch_call_may_be_entry(&registers);
		if (tracee->in_call)
			tracee->first_argument = arch_call_argument(&registers, 0);
		shield_on_call(tracee, &registers);
		waits_on_call(tracee, &registers);
		follow_on_call(tracee, &registers);
	} else {
		follow_on_32_bit_stop(tracee);
	}
	tracee_pass(tracee, 0);
}

// Whether a thread that is resumed from this kind of stop is likely to stop again at once.
static bool recurs_soon(enum stop_kind kind)
{
	return kind == STOP_CALL || kind == STOP_HARDWARE_HIT || kind == STOP_SOFTWARE_HIT ||
	       kind == STOP_WATCH_HIT || kind == STOP_STEPPED;
}

static void act(struct tracer *tracer, const struct stop *stop)
{
	if (stop->kind == STOP_EXEC) {
		family_on_exec(tracer, stop->tid);
		return;
	}
	struct tracee *tracee = tracee_find(tracer, stop->tid);
	if (!tracee || !tracee->target || tracee->state == TRACEE_UNTRACED) {
		family_on_unknown_task(tracer, stop->tid,
				       stop->kind == STOP_INTERRUPT || stop->kind == STOP_GROUP);
		return;
	}
	tracee->stuck = false;
	tracee->vfork_child = 0;
	switch (stop->kind) {
	case STOP_GONE:
		family_on_gone(tracee, stop->status);
		break;
	case STOP_INTERRUPT:
	case STOP_GROUP:
		on_interrupt(tracee, stop->kind == STOP_GROUP);
		break;
	case STOP_CREATED:
		family_on_created(tracee, stop->status >> 8);
		break;
	case STOP_EXITING:
		family_on_exiting(tracee);
		break;
	case STOP_CALL:
		on_call(tracee);
		break;
	case STOP_HARDWARE_HIT:
	case STOP_SOFTWARE_HIT:
		on_trap(tracee, stop->kind == STOP_SOFTWARE_HIT);
		break;
	case STOP_WATCH_HIT:
		watchpoints_on_trap(tracee);
		tracee_pass(tracee, 0);
		break;
	case STOP_STEPPED:
		// The processor reports a step and a watched write of that step as one trap.
		if (tracee->target->uses_debug_registers)
			watchpoints_on_trap(tracee);
		software_on_stepped(tracee);
		break;
	case STOP_SIGNAL:
		on_signal(tracee, stop->status);
		break;
	default:
		tracee_pass(tracee, 0);
	}
	if (recurs_soon(stop->kind))
		tracer->passed_at = clock_now();
}

// Takes one report, and returns false if there is none. All but signals are put off until the end
// of the round, so that a thread which stops again at once cannot keep the others waiting.
static bool take(struct tracer *tracer, idtype_t which, pid_t tid, struct round *round)
{
	if (tracer->early_end_count)
		return false;
	siginfo_t report = { 0 };
	if (waitid(which, tid, &report, WEXITED | __WALL | WNOHANG | WNOWAIT) || !report.si_pid)
		return false;
	struct tracee *tracee = tracee_find(tracer, report.si_pid);
	struct stop stop = decode(tracee, &report);
	if (stop.kind == STOP_SIGNAL && tracee && tracee->signals.held)
		return false;
	if (stop.kind == STOP_SIGNAL && tracee && tracee->target) {
		act(tracer, &stop);
		return true;
	}
	if (stop.kind == STOP_SOFTWARE_HIT)
		software_rewind(tracee);
	if (stop.kind == STOP_GONE && tracee && tracee->awaits_death)
		family_on_zombie(tracee);
	siginfo_t consumed = { 0 };
	waitid(P_PID, stop.tid, &consumed, WEXITED | __WALL | WNOHANG);
	if (!consumed.si_pid)
		return true;
	if (consumed.si_code != report.si_code || consumed.si_status != report.si_status)
		stop = decode(tracee, &consumed); // it was killed in between
	array_push(round->stops, round->count, stop);
	return true;
}

static void finish(struct tracer *tracer, struct round *round)
{
	array_each(stop, round->stops, round->count)
		act(tracer, stop);
	free(round->stops);
	dying_report_ends(tracer);
}

void stops_gather(struct target *target)
{
	struct round round = { 0 };
	for (struct tracee *tracee = target->tracees; tracee; tracee = tracee->next)
		if (tracee->state == TRACEE_STOPPING)
			take(target->tracer, P_PID, tracee->tid, &round);
	finish(target->tracer, &round);
}

// The report of a thread that is held at a signal is not consumed, and hides all later ones from a
// wait for any thread. Returns how many reports were taken.
static int take_one_by_one(struct tracer *tracer, struct round *round)
{
	int taken = 0;
	hash_each(tracee, tracer->tracees)
		taken += take(tracer, P_PID, tracee->tid, round);
	// A thread that execs reports under the id of its process.
	hash_each(target, tracer->targets)
		if (!tracee_find(tracer, target->pid))
			taken += take(tracer, P_PID, target->pid, round);
	return taken;
}

bool stops_handle(struct tracer *tracer)
{
	hash_each(target, tracer->targets)
		if (target->count[TRACEE_STOPPING] > 1)
			stops_gather(target);
	struct round round = { 0 };
	int left = REPORTS_A_ROUND;
	while (left && take(tracer, P_ALL, 0, &round))
		left--;
	if (tracer->held_at_signals && left)
		left = take_one_by_one(tracer, &round) ? 0 : left;
	if (!left)
		tracer->alarm = 0;
	finish(tracer, &round);
	family_release_orphans(tracer);
	return left < REPORTS_A_ROUND;
}
