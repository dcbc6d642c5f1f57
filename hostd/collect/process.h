// One process as one experiment sees it: its threads with their numbers, its code, and the
// collectors that run on it. None of this needs ptrace.
#pragma once

#include "hostd/channel/channel.h"
#include "hostd/collect/journal.h"
#include "hostd/symbols/space.h"

struct thread {
	pid_t tid;
	int32_t number;
	uint32_t serial; // what the journal calls it
	char name[16];
	int64_t seen, named_at;
	bool ended;
	bool final;	   // its CPU time was read as it ended
	int64_t reading;   // of its CPU time, from the kernel
	int64_t runtime;   // how much of that was used while collectors ran
	int64_t active_at; // when that had last grown
	struct cover *covers;
	UT_hash_handle hh;
};

// What all processes on the host share.
struct facilities {
	struct channel *tracer;
	int guardian; // the socket to it
	struct objects objects;
	Wire__Plugin **plugins;
	size_t plugin_count;
	struct iosums *iosums; // while a run uses BPF
	bool lacks_bpf;
	struct process **processes; // of all experiments
	size_t process_count;
};

struct process {
	uint32_t id;
	pid_t pid;
	uint64_t start;
	Wire__Configure *wanted;
	struct journal *journal;
	struct facilities *facilities;
	struct space space;
	int64_t perf_offset;

	struct thread *threads;
	int32_t next_number;
	struct thread departed; // stands for CPU time that ended threads took with them
	struct thread host;	// and this for the host as a whole

	struct run *runs;
	struct cputime {
		clockid_t clock;
		int64_t total;	     // of the process, at the last reading
		int64_t unexplained; // by the threads' readings
		int64_t read_at;
	} cputime;
	struct stillness {
		clockid_t clock;
		int64_t total;
		uint32_t count; // of ticks with that total
	} stillness;
	struct strings warnings; // for the user, taken by whoever can tell them

	bool is_at_gate;	  // a launched rank, before its program
	int exit_status;	  // -1 until the tracer has said
	Wire__Plan *plan;	  // as last sent to the tracer
	uint32_t last_breakpoint; // that has been placed
	struct process *next;
};

// The host as a whole stands in a process's place, with one thread that is none.
static inline bool process_is_host(const struct process *process)
{
	return !process->pid;
}

struct process *process_new(const Wire__Configure *wanted, struct journal *journal,
			    struct facilities *facilities);
// Starts, changes and stops collectors to match process->wanted.
struct error *process_apply(struct process *process);
// Takes in what the perf events have recorded.
void process_drain(struct process *process);
// That, and threads that have come and gone, and CPU time. `exact` leaves no time unaccounted for.
void process_update(struct process *process, bool exact);
// Stops all collectors.
void process_free(struct process *process, bool has_ended);

struct thread *process_find_thread(const struct process *process, pid_t tid);
// The thread, which gets the next number if it is new.
struct thread *process_meet_thread(struct process *process, pid_t tid, int64_t time);
// Tells the journal of a thread, which gets its serial if it has none.
void process_announce(struct process *process, struct thread *thread);
void process_on_exec(struct process *process);
// Accounts for all of a thread's CPU time, just before it ends.
void process_close_thread(struct process *process, struct thread *thread);
