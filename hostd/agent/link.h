// The agent's link to a shell, for unattended collection: losing it, taking a new one, and handing
// it over to the agent that has been collecting.
#pragma once

#include "base/strings.h"
#include "hostd/agent/agent.h"

// Marks the agent as having no shell, and closes nothing.
void link_set_none(struct agent *agent);
// Call when the shell has gone or fallen silent. Ends all collection that is not unattended.
void link_drop(struct agent *agent);
// Takes a new shell's connection if the last shell has gone. While no shell sends a heartbeat, this
// gives the tracer one. Returns the time at which to call again.
int64_t link_work(struct agent *agent);
// Connects to the agent that has the collection, and has this one end its loop and relay. The
// request is passed on, and must not be answered here.
struct error *link_hand_over(struct agent *agent, const Wire__Message *attend);
// Adds a warning if the host is likely to kill the agent when its login or its launcher ends.
void link_check_can_stay(const struct agent *agent, struct strings *warnings);
