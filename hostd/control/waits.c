// Keeps stops invisible to threads that are blocked in a system call.
#include "hostd/control/waits.h"

#include <sys/socket.h>

#include "hostd/control/target.h"

// The kernel's own code for "restart, unless a signal handler runs".
enum {
	ERESTARTNOHAND = 514,
	INTERRUPTIONS_BORNE = 2
};

static int64_t socket_timeout(const struct tracee *tracee, uint64_t fd, int option)
{
	cleanup_close int socket = tracee_borrow_fd(tracee, (int)fd);
	struct timeval time;
	socklen_t size = sizeof(time);
	if (getsockopt(socket, SOL_SOCKET, option, &time, &size) || time.tv_sec > INT32_MAX)
		return 0;
	return time.tv_sec * SECOND + time.tv_usec * MICROSECOND;
}

// Not above 0 if the call has none, or it cannot be found out.
static int64_t find_timeout(const struct tracee *tracee, const struct fragile_call *call,
			    const struct registers *registers)
{
	uint64_t argument = arch_call_argument(registers, call->argument);
	struct timespec time;
	switch (call->timeout) {
	case TIMEOUT_MILLISECONDS:
		return (int32_t)argument * MILLISECOND;
	case TIMEOUT_TIMESPEC:
		return argument && tracee_read(tracee, argument, &time, sizeof(time)) &&
				       (uint64_t)time.tv_sec <= INT32_MAX
			       ? time.tv_sec * SECOND + time.tv_nsec % SECOND
			       : 0;
	case TIMEOUT_RECEIVE:
		return socket_timeout(tracee, argument, SO_RCVTIMEO);
	case TIMEOUT_SEND:
		return socket_timeout(tracee, argument, SO_SNDTIMEO);
	default:
		return 0;
	}
}

void waits_forget(struct tracee *tracee)
{
	tracee->target->followed_waits -= tracee->wait.followed;
	tracee->wait = (struct wait){ 0 };
}

static bool is_same_place(const struct wait *wait, const struct registers *registers)
{
	return wait->pc == arch_pc(registers) && wait->sp == arch_sp(registers);
}

// An untraced thread may have returned and called again, so the timeout counts from now: it may
// come late, but never early.
static void consider_following(struct tracee *tracee, const struct fragile_call *call,
			       const struct registers *registers)
{
	struct wait *wait = &tracee->wait;
	int64_t now = clock_now();
	wait->gaps[wait->interruptions++ % 2] = now - wait->resumed;
	if (wait->interruptions <= INTERRUPTIONS_BORNE)
		return;
	int64_t timeout = find_timeout(tracee, call, registers);
	if (MAX(wait->gaps[0], wait->gaps[1]) >= timeout)
		return;
	wait->followed = true;
	wait->deadline = now + timeout;
	tracee->target->followed_waits++;
}

void waits_mend(struct tracee *tracee, struct registers *registers)
{
	struct wait *wait = &tracee->wait;
	wait->cut_short = false;
	const struct fragile_call *call = arch_fragile_call(arch_call_number(registers));
	if (!call || arch_call_result(registers) != -EINTR)
		return;
	if (!is_same_place(wait, registers)) {
		waits_forget(tracee);
		wait->pc = arch_pc(registers);
		wait->sp = arch_sp(registers);
	}
	bool timed_out = wait->followed && clock_now() >= wait->deadline;
	arch_set_call_result(registers, timed_out ? call->result_at_timeout : -ERESTARTNOHAND);
	tracee_set_registers(tracee, registers);
	if (timed_out)
		waits_forget(tracee);
	else if (!wait->followed)
		consider_following(tracee, call, registers);
	waits_note_resume(tracee);
}

void waits_note_resume(struct tracee *tracee)
{
	if (tracee->wait.interruptions)
		tracee->wait.resumed = clock_now();
}

void waits_on_call(struct tracee *tracee, const struct registers *registers)
{
	long result = arch_call_result(registers); // -ENOSYS on the way in
	if (!is_same_place(&tracee->wait, registers) || (result != -ENOSYS && result != -EINTR))
		waits_forget(tracee);
	// A restart is only certain from the kernel's signal path, which an interrupt leads to.
	tracee->wait.cut_short = result == -EINTR;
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
