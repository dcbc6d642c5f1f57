// The tracer's loop: requests from the agent, stops from the kernel, and deadlines.
#include "hostd/control/tracer.h"

#include <sched.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "hostd/control/dying.h"
#include "hostd/control/loans.h"
#include "hostd/control/requests.h"
#include "hostd/control/seize.h"
#include "hostd/control/stops.h"
#include "hostd/control/target.h"

#define NEXT_STOP_WAIT (200 * MICROSECOND)
#define LONGEST_BUSY_POLL (2 * MILLISECOND)

void tracer_wake_at(struct tracer *tracer, int64_t time)
{
	tracer->alarm = MIN(tracer->alarm, time);
}

bool tracer_is_due(struct tracer *tracer, int64_t time)
{
	if (time == NEVER)
		return false;
	if (clock_now() >= time)
		return true;
	tracer_wake_at(tracer, time);
	return false;
}

// Waits for something to do. Returns false if a signal asks the tracer to end.
static bool wait_for_work(struct tracer *tracer, int signals)
{
	struct pollfd fds[3] = { [2] = { signals, POLLIN, 0 } };
	channel_poll_on(&tracer->agent, fds);
	poll(fds, LENGTH(fds), clock_poll_timeout(tracer->alarm));
	tracer->alarm = NEVER;
	channel_transfer(&tracer->agent, fds);
	struct signalfd_siginfo info;
	if (!fds[2].revents || read(signals, &info, sizeof(info)) < 0)
		return true;
	return info.ssi_signo == SIGCHLD;
}

static void advance(struct tracer *tracer)
{
	// A thread that makes system calls or passes a breakpoint will stop again within
	// microseconds. Waking from sleep for each would take longer than all the rest.
	int64_t began = clock_now();
	int64_t now = began;
	do {
		if (stops_handle(tracer) || now == began) {
			requests_expire_pauses(tracer);
			hash_each(target, tracer->targets)
				target_advance(target);
			requests_answer(tracer);
		} else {
			sched_yield();
		}
		now = clock_now();
	} while (now - tracer->passed_at < NEXT_STOP_WAIT && now - began < LONGEST_BUSY_POLL);
}

static void handle_requests(struct tracer *tracer)
{
	for (;;) {
		cleanup_message Wire__Message *message = channel_next(&tracer->agent);
		if (!message)
			return;
		requests_handle(tracer, message);
	}
}

void tracer_run(int agent, int guardian, struct inheritance *inheritance)
{
	struct tracer tracer = { .guardian = guardian,
				 .inheritance = inheritance,
				 .heartbeat_due = NEVER,
				 .alarm = NEVER };
	channel_init(&tracer.agent, agent, agent);
	seize_init();
	dying_init(&tracer);
	sigset_t wanted;
	sigemptyset(&wanted);
	sigaddset(&wanted, SIGCHLD);
	sigaddset(&wanted, SIGTERM);
	cleanup_close int signals = signalfd(-1, &wanted, SFD_CLOEXEC | SFD_NONBLOCK);

	while (!tracer.agent.closed && wait_for_work(&tracer, signals)) {
		handle_requests(&tracer);
		if (tracer_is_due(&tracer, tracer.heartbeat_due)) {
			channel_send(&tracer.agent, MESSAGE(SILENCE, silence, BODY(Empty, empty)));
			break;
		}
		advance(&tracer);
	}

	tracer.agent.closed = true;
	requests_drop_all(&tracer);
	advance(&tracer);
	while (!requests_all_settled(&tracer)) {
		wait_for_work(&tracer, signals);
		advance(&tracer);
	}
	loans_end_all(&tracer);
	// Threads that are still traced are stuck in the kernel, which detaches them when the
	// tracer exits.
	hash_each(target, tracer.targets)
		target_free(target);
	hash_free(tracer.tracees, free);
	free(tracer.early_ends);
	channel_close(&tracer.agent);
}
