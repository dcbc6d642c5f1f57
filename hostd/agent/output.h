// The output of launched programs, on its way to the user.
//
// A program writes to files, which the agent follows. With a pipe it would block when the link is
// slow, and die of SIGPIPE when the agent does.
#pragma once

#include "hostd/agent/agent.h"

// Makes the files for the next program. The session keeps ownership of the paths.
struct error *output_open(struct agent *agent, struct session *session, char *paths[2]);
void output_started(struct session *session, const Wire__Process *process);
// Sends what is new: all of it, or as much as the link has room for.
void output_relay(struct agent *agent, struct session *session, bool all);
// Call when a process leaves the experiment. If it runs on, tells the user where its output will
// be.
void output_on_release(struct agent *agent, struct session *session, pid_t pid, bool killed);
// Tells the user which files have output that was not sent.
void output_name_unsent(struct agent *agent, const struct session *session);
// Removes the files, except those of programs that run on, and optionally those with unsent output.
void output_close_all(struct session *session, bool keeps_unsent);
