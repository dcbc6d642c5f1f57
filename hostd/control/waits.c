// Keeps stops invisible to threads that are blocked in a system call.
#include "hostd/control/waits.h"

#include <linux/futex.h>
#include <sys/socket.h>

#include "base/signals.h"
#include "hostd/control/target.h"
#include "hostd/kernel/task.h"

enum {
	// The kernel's own results: "make the call again, unless a signal handler runs", and "go on
	// through restart_syscall".
	ERESTARTNOHAND = 514,
	ERESTART_RESTARTBLOCK = 516,
	// How often a wait may start over before it is followed.
	FREE_INTERRUPTIONS = 2,
};

#define NO_TIMEOUT 0
#define UNKNOWN_TIMEOUT NEVER

static int64_t read_timespec(const struct tracee *tracee, uint64_t address)
{
	struct timespec time;
	if (!address || !tracee_read(tracee, address, &time, sizeof(time)))
		return NO_TIMEOUT;
	if ((uint64_t)time.tv_sec > INT32_MAX)
		return NO_TIMEOUT;
	return time.tv_sec * SECOND + time.tv_nsec % SECOND;
}

static int64_t socket_timeout(const struct tracee *tracee, uint64_t fd, int option)
{
	cleanup_close int socket = tracee_borrow_fd(tracee, (int)fd);
	if (socket < 0)
		return UNKNOWN_TIMEOUT;
	struct timeval time;
	socklen_t size = sizeof(time);
	if (getsockopt(socket, SOL_SOCKET, option, &time, &size) || time.tv_sec > INT32_MAX)
		return NO_TIMEOUT;
	return time.tv_sec * SECOND + time.tv_usec * MICROSECOND;
}

// False for a clock_nanosleep on a clock of CPU time, and for all calls that are not sleeps.
static bool is_sleep_in_real_time(const struct fragile_call *call,
				  const struct registers *registers)
{
	if (call->timeout != TIMEOUT_CLOCK_SLEEP)
		return call->timeout == TIMEOUT_SLEEP;
	clockid_t clock = (clockid_t)arch_call_argument(registers, 0);
	return clock >= 0 && clock != CLOCK_PROCESS_CPUTIME_ID && clock != CLOCK_THREAD_CPUTIME_ID;
}

// Returns the time that starts over when the call is made again. It is not above NO_TIMEOUT if the
// call waits for ever, or until a point in time.
static int64_t find_timeout(const struct tracee *tracee, const struct fragile_call *call,
			    const struct registers *registers)
{
	uint64_t argument = arch_call_argument(registers, call->argument);
	switch (call->timeout) {
	case TIMEOUT_MILLISECONDS:
		return (int32_t)argument * MILLISECOND;
	case TIMEOUT_TIMESPEC:
		return read_timespec(tracee, argument);
	case TIMEOUT_SLEEP:
	case TIMEOUT_CLOCK_SLEEP:
		if (!is_sleep_in_real_time(call, registers))
			return UNKNOWN_TIMEOUT;
		return read_timespec(tracee, argument);
	case TIMEOUT_FUTEX:
		if (((int)arch_call_argument(registers, 1) & FUTEX_CMD_MASK) != FUTEX_WAIT)
			return NO_TIMEOUT;
		return read_timespec(tracee, argument);
	case TIMEOUT_RECEIVE:
		return socket_timeout(tracee, argument, SO_RCVTIMEO);
	case TIMEOUT_SEND:
		return socket_timeout(tracee, argument, SO_SNDTIMEO);
	default:
		return NO_TIMEOUT;
	}
}

void waits_forget(struct tracee *tracee)
{
	if (tracee->wait.followed)
		tracee->target->followed_waits--;
	tracee->wait = (struct wait){ 0 };
}

static bool is_same_place(const struct wait *wait, const struct registers *registers)
{
	return wait->pc == arch_call_address(registers) && wait->sp == arch_sp(registers);
}

static void follow_until(struct tracee *tracee, int64_t deadline)
{
	tracee->wait.followed = true;
	tracee->wait.deadline = deadline;
	tracee->target->followed_waits++;
}

// The kernel tells a sleep how much time was left, if the program has asked for that. Returns
// whether the sleep will thus end on time.
static bool use_remainder(struct tracee *tracee, const struct fragile_call *call,
			  const struct registers *registers)
{
	if (!is_sleep_in_real_time(call, registers))
		return false;
	uint64_t request = arch_call_argument(registers, call->argument);
	uint64_t remainder = arch_call_argument(registers, call->argument + 1);
	if (remainder == request)
		return true;
	int64_t left = read_timespec(tracee, remainder);
	if (left <= NO_TIMEOUT)
		return false;
	follow_until(tracee, clock_now() + left);
	return true;
}

static void warn_of_late_waits(struct target *target)
{
	cleanup_free char *text = xasprintf(
		"pid %d has a seccomp filter, which may forbid resuming a wait: its sleeps and "
		"timeouts start over after a stop, and so end late\n  -v nostop refuses stops.",
		target->pid);
	for (struct interest *interest = target->interests; interest; interest = interest->next) {
		if (interest->warned_of_late_waits)
			continue;
		interest->warned_of_late_waits = true;
		channel_send(&target->tracer->agent,
			     MESSAGE(NOTICE, notice, BODY(Notice, notice, .text = text),
				     .experiment = interest->experiment));
	}
}

// An untraced thread may have returned and called again, so the timeout counts from now: it may
// come late, but never early.
static void consider_following(struct tracee *tracee, const struct fragile_call *call,
			       const struct registers *registers)
{
	struct wait *wait = &tracee->wait;
	int64_t now = clock_now();
	wait->gaps[wait->interruptions % LENGTH(wait->gaps)] = now - wait->resumed;
	wait->interruptions++;
	if (use_remainder(tracee, call, registers))
		return;
	if (call->uses_restart_syscall && find_timeout(tracee, call, registers) > NO_TIMEOUT)
		warn_of_late_waits(tracee->target);
	if (wait->interruptions <= FREE_INTERRUPTIONS)
		return;
	int64_t timeout = find_timeout(tracee, call, registers);
	if (timeout == UNKNOWN_TIMEOUT)
		follow_until(tracee, NEVER);
	else if (MAX(wait->gaps[0], wait->gaps[1]) < timeout)
		follow_until(tracee, now + timeout);
}

// A filter is never removed, so only its absence has to be looked up again.
static bool has_seccomp_filter(struct tracee *tracee)
{
	struct task_status status;
	if (!tracee->has_seccomp_filter && task_status(tracee->target->pid, tracee->tid, &status))
		tracee->has_seccomp_filter = status.has_seccomp;
	return tracee->has_seccomp_filter;
}

// Returns the call that the thread has left unfinished, if the kernel cannot be left to resume it.
static const struct fragile_call *find_interrupted_call(struct tracee *tracee,
							const struct registers *registers)
{
	const struct fragile_call *call = arch_fragile_call(arch_call_number(registers));
	if (!call)
		return NULL;
	long interruption = call->uses_restart_syscall ? -ERESTART_RESTARTBLOCK : -EINTR;
	if (arch_call_result(registers) != interruption)
		return NULL;
	if (call->uses_restart_syscall && !has_seccomp_filter(tracee))
		return NULL;
	return tracee_in_foreign_call(tracee, registers) ? NULL : call;
}

bool waits_restart(struct tracee *tracee, struct registers *registers)
{
	struct wait *wait = &tracee->wait;
	wait->cut_short = false;
	wait->awaits_handler = false;
	wait->is_rewound = arch_call_is_rewound(registers);
	const struct fragile_call *call = find_interrupted_call(tracee, registers);
	if (!call)
		return false;
	tracee->shielded.is_waiter = true;
	if (!is_same_place(wait, registers)) {
		waits_forget(tracee);
		wait->pc = arch_call_address(registers);
		wait->sp = arch_sp(registers);
	}
	bool timed_out = wait->followed && clock_now() >= wait->deadline;
	arch_set_call_result(registers, timed_out ? call->result_at_timeout : -ERESTARTNOHAND);
	tracee_set_registers(tracee, registers);
	wait->is_rewound = arch_call_is_rewound(registers);
	if (timed_out)
		waits_forget(tracee);
	else if (!wait->followed)
		consider_following(tracee, call, registers);
	waits_note_resume(tracee);
	return true;
}

void waits_on_signal(struct tracee *tracee, struct registers *registers, int signal)
{
	struct task_status status;
	if (!tracee->wait.is_rewound || !task_status(tracee->target->pid, tracee->tid, &status) ||
	    !(status.caught & signal_bit(signal)))
		return;
	arch_set_call_result(registers, -EINTR);
	tracee_set_registers(tracee, registers);
	waits_forget(tracee);
}

void waits_look_for_handler(struct tracee *tracee)
{
	struct task_status status;
	if (tracee->wait.is_rewound && task_status(tracee->target->pid, tracee->tid, &status))
		tracee->wait.awaits_handler =
			(status.pending | status.shared_pending) & ~status.blocked & status.caught;
}

void waits_note_resume(struct tracee *tracee)
{
	if (tracee->wait.interruptions)
		tracee->wait.resumed = clock_now();
}

void waits_on_call(struct tracee *tracee, const struct registers *registers)
{
	tracee->wait.is_rewound = false;
	tracee->wait.awaits_handler = false;
	bool was_interrupted = !tracee->in_call && find_interrupted_call(tracee, registers);
	bool has_finished = !tracee->in_call && !was_interrupted;
	if (has_finished || !is_same_place(&tracee->wait, registers))
		waits_forget(tracee);
	if (tracee->in_call && tracee->wait.followed)
		tracee->wait.at_entry = *registers;
	// A restart is only certain from the kernel's signal path, which an interrupt leads to.
	tracee->wait.cut_short = was_interrupted;
}

bool waits_must_not_be_interrupted(const struct tracee *tracee)
{
	return tracee->wait.followed && tracee->wait.deadline == NEVER && tracee->in_call;
}

void waits_check_deadlines(struct target *target)
{
	for (struct tracee *tracee = target->tracees; tracee; tracee = tracee->next) {
		const struct wait *wait = &tracee->wait;
		// A thread that was just resumed needs a moment to get back into its call.
		if (wait->followed && tracee->state == TRACEE_RUNNING && !tracee->group_stopped &&
		    tracer_is_due(target->tracer, MAX(wait->deadline, wait->resumed + MILLISECOND)))
			tracee_interrupt(tracee);
	}
}
