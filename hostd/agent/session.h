// One experiment's part on this host: the timing of its collection, and the end of its processes.
#pragma once

#include "hostd/agent/agent.h"

struct session *session_get(struct agent *agent, uint32_t experiment);
struct process *session_find_process(const struct agent *agent, uint32_t experiment, pid_t pid);
void session_remove_process(struct session *session, struct process *process, bool has_ended);
// If an exec has made the process one that is not supported, lets it go, frees it and returns true.
bool session_drop_if_foreign(struct agent *agent, struct session *session, struct process *process);
void session_close(struct agent *agent, uint32_t experiment);

// Does what is due, and returns the time at which more will be.
int64_t session_work(struct agent *agent, struct session *session);
// Sends the journal's finished time slices, or everything in it, and the processes' warnings.
void session_send(struct agent *agent, struct session *session, bool everything);
// Brings the journal up to this moment and sends it all. `kept_too` adds what circular buffers
// hold.
void session_flush(struct agent *agent, struct session *session, bool kept_too);
void session_on_ended(struct agent *agent, const Wire__Ended *ended);
