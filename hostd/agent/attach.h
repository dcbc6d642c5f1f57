// Processes joining and leaving an experiment, and the agent's part in their breakpoints: it turns
// locations into addresses and threads into numbers, which the tracer cannot.
#pragma once

#include "hostd/agent/agent.h"

// Requests of the shell.
void attach_configure(struct agent *agent, const Wire__Message *request);
void attach_launch(struct agent *agent, const Wire__Message *request);
void attach_release(struct agent *agent, const Wire__Message *request);

// Call when the shell has gone. Clears the breakpoints, ends the pause, and lets go the children
// that were waiting for the shell.
void attach_let_run(struct agent *agent, struct session *session);
// Lets go a child that the tracer holds for a Configure.
void attach_let_child_go(struct agent *agent, uint32_t experiment, pid_t pid);

// Sends the tracer a new plan. Call after a collector has failed, and so needs the tracer no
// longer.
void attach_review(struct agent *agent, uint32_t experiment, struct process *process);

// Reports of the tracer.
void attach_on_consult(struct agent *agent, const Wire__Message *report);
void attach_on_forked(struct agent *agent, const Wire__Message *report);
