// Keeps a process's threads and collectors up to date, and passes on to the collectors' sources
// what the kernel and the tracer report.
#pragma once

#include "hostd/collect/journal.h"
#include "hostd/sources/source.h"

struct process *process_new(const Wire__Configure *wanted, struct journal *journal,
			    struct facilities *facilities);
// Starts, changes and stops collectors to match process->wanted.
struct error *process_apply(struct process *process);
// Drains the perf rings, and takes in which threads have come and gone and their CPU time. With
// `exact`, no time is left unaccounted for.
void process_update(struct process *process, bool exact);
// Stops all collectors.
void process_free(struct process *process, bool has_ended);
void process_on_exec(struct process *process);

// threads.c
// Returns the thread with this id. One that is new gets the next number, and the rules are applied.
struct thread *process_meet_thread(struct process *process, pid_t tid, int64_t time);
// Tells the journal of a thread, which gets its serial if it has none.
void process_announce(struct process *process, struct thread *thread);
// Accounts for all of a thread's CPU time, just before it ends.
void process_close_thread(struct process *process, struct thread *thread);

// dispatch.c
// Takes in what the perf events have recorded.
void process_drain(struct process *process);
// Returns how often process_drain must be called: at most SLICE.
int64_t process_drain_interval(const struct process *process);
void process_notify(struct process *process, const struct notice *notice);
// Hands the sources a Sample, an Event or a Placed from the tracer.
void process_on_report(struct process *process, const Wire__Message *report);
// Whether the tracer must hold each new thread until the sources have opened it.
bool process_needs_births(const struct process *process);
// Whether process_plan could add anything.
bool process_needs_plan(const struct process *process);
void process_describe_hooks(struct process *process, Wire__HookStates *ret);
// Notes something that is missing from the data of all collectors that have hooks.
void process_note_gap(struct process *process, const char *reason);
// Collects what the sources ask of the tracer.
void process_plan(struct process *process, struct source_plan *plan);

// These reach the sources of all experiments.
void facilities_notify(const struct facilities *facilities, const struct notice *notice);
// Notifies the sources on one process about one of its threads.
void facilities_notify_of_thread(const struct facilities *facilities, pid_t pid, pid_t tid,
				 enum notice_kind kind);
// Whether the tracer may hold events that it has yet to send.
bool facilities_have_traced_sources(const struct facilities *facilities);
