// Lets dying threads go out of turn, where an exec waits for them while the tracer or the agent
// waits for the exec. That can happen only before Linux 5.7: see hostd/kernel/exec_lock.h.
#pragma once

#include <stdbool.h>

struct tracer;
struct target;

// Does nothing on a kernel that has no need of it.
void dying_init(struct tracer *tracer);
// Call when a thread that is exiting begins to wait for the agent.
void dying_note_consult(struct target *target);
// Lets the exiting threads go if they have waited long for an agent that is blocked.
void dying_check_agent(struct target *target);
// Handles the ends of the threads that were let go. Until then no other report may be taken: it
// could be from the new program, under the id of the old one's first thread.
void dying_report_ends(struct tracer *tracer);
