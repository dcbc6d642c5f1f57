// The shell's event loop, and waiting within it.
//
// A command is ordinary sequential code that turns the loop while it waits, so that heartbeats,
// data and breakpoints are served meanwhile. Commands are never started from a callback, and
// callbacks never wait.
#pragma once

#include <stdatomic.h>
#include <uv.h>

#include "base/clock.h"

struct loop {
	uv_loop_t uv;
	uv_timer_t wake;
	uv_signal_t signals[3];
	atomic_bool cancelled; // by Ctrl-C, until the command is over
	int terminated;	       // the signal that has asked the shell to end, or 0

	void (*on_progress)(void *context, const char *text);
	void *context;
};

void loop_init(struct loop *loop);
void loop_close(struct loop *loop);

// Waits for the next event, or the deadline.
void loop_turn(struct loop *loop, int64_t deadline);
// Returns an error with the code ECANCELED once Ctrl-C has been pressed.
struct error *loop_check(const struct loop *loop);
// Tells the user what the command is waiting for.
void loop_progress(struct loop *loop, const char *format, ...) PRINTF(2, 3);
// Runs a blocking function in another thread, and turns the loop until it returns. Ctrl-C does not
// end the wait: the function must look at `cancelled` itself.
struct error *loop_work(struct loop *loop, const char *label, struct error *(*work)(void *),
			void *argument);

// Waits for input on a descriptor, without making it non-blocking for the processes that share it.
struct watch;

struct watch *watch_start(struct loop *loop, int fd);
// Turns the loop once, and says whether a read would now return at once.
bool watch_turn(struct watch *watch);
void watch_stop(struct watch *watch);
