// Attaches to processes without being told of each: a job's tasks as they start, and the children
// of a launched program while no shell may be there to ask.
#pragma once

#include "hostd/agent/agent.h"

// Replaces what is to be adopted. A request without adoptions ends it.
void adoption_set(struct session *session, const Wire__Adopt *request);
void adoption_end(struct session *session);
// Looks for new tasks if that is due, and returns the time at which it will be again.
int64_t adoption_work(struct agent *agent, struct session *session);
// Attaches to a forked child, with the collectors that cover all of its parent's threads.
void adoption_take_child(struct agent *agent, struct session *session, const struct process *parent,
			 const Wire__Process *child);
