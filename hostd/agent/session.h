// One experiment's part on this host: the timing of its collection, and the end of its processes.
#pragma once

#include "hostd/agent/agent.h"

// Returns NULL if there is none, where session_get makes one.
struct session *session_find(const struct agent *agent, uint32_t experiment);
struct session *session_get(struct agent *agent, uint32_t experiment);
struct process *session_find_process(const struct agent *agent, uint32_t experiment, pid_t pid);
void session_remove_process(struct session *session, struct process *process, bool has_ended);
// If an exec has made the process one that is not supported, lets it go, frees it and returns true.
bool session_drop_if_foreign(struct agent *agent, struct session *session, struct process *process);
// Sends all data, and lets all processes go. The session stays, and numbers on if others join.
void session_let_go(struct agent *agent, struct session *session);
void session_close(struct agent *agent, uint32_t experiment);
// Tells the user something, after the data that is queued.
void session_notify(struct agent *agent, uint32_t experiment, const char *text);

// Does what is due, and returns the time at which more will be.
int64_t session_work(struct agent *agent, struct session *session);
// Sends a batch from the journal, and the processes' warnings.
void session_send(struct agent *agent, struct session *session, enum journal_extent extent);
// Brings the journal up to this moment and sends it all. `kept_too` adds what circular buffers
// hold.
void session_flush(struct agent *agent, struct session *session, bool kept_too);
// The same for a request of the shell's, which may leave the rows that are over the budget.
void session_flush_as(struct agent *agent, struct session *session, const Wire__Flush *request);
void session_on_ended(struct agent *agent, const Wire__Ended *ended);
