// Control of the application: pauses, breakpoints, launching, and samples by interrupt.
//
// It all happens in the tracer, a small process of its own that alone calls ptrace. It parses no
// ELF files and runs no collectors, and it lets the application go in good order when the agent
// dies or falls silent. A second process, the guardian, undoes its patches if it is killed itself.
#pragma once

#include <sys/resource.h>

#include "base/error.h"

// What a launched program gets from the session that started the agent.
struct inheritance {
	struct rlimit files;
	int streams[3]; // the shell's standard streams, where it runs on this machine; or -1
};

// Whoever reads the shell's output waits until every copy of these descriptors is closed.
void control_close_streams(struct inheritance *inheritance);

struct control {
	int fd;		 // for messages to and from the tracer
	int guardian_fd; // for telling the guardian of semaphores; control_wait closes it
	pid_t tracer, guardian;
};

// Forks the tracer and the guardian, so call this before starting any thread. Each of the two
// overwrites its copy of argv with its own name.
// Only the tracer keeps the streams.
struct error *control_start(struct inheritance *inheritance, char **argv, struct control *ret);
// Continues the tracer if a signal has stopped it, since it may be holding the application.
void control_continue_tracer(const struct control *control);
// Waits for the tracer and the guardian to finish. Close control->fd first. A tracer that hangs is
// killed.
void control_wait(const struct control *control);
