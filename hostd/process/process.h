// One process as one experiment sees it: its threads with their numbers, and its code. None of this
// needs ptrace. hostd/collect creates processes and keeps them up to date; sources read them.
#pragma once

#include "base/clock.h"
#include "hostd/channel/channel.h"
#include "hostd/code/layout.h"
#include "hostd/code/selection.h"
#include "hostd/kernel/memory_program.h"
#include "hostd/symbols/space.h"

// What cputime.c knows of a thread on a host with tickless CPUs.
struct tickless_thread {
	uint64_t runs;	 // how often it had been given a CPU at the last reading
	int64_t read_at; // the time of that reading
	bool was_on_cpu;
	// The kernel's figure when the collectors started, if the thread was on a CPU. That figure
	// may have been a second old. 0 once the kernel has given a newer one.
	int64_t stale_start;
};

struct thread {
	pid_t tid;
	int32_t number;	 // what the user calls the thread
	uint32_t serial; // what the journal calls it
	char name[16];
	int64_t seen;	  // when the agent first saw it
	int64_t named_at; // when its name was last read
	bool ended;
	bool final;	   // its CPU time was read as it ended
	int64_t reading;   // its CPU time, as last read from the kernel
	int64_t runtime;   // how much of its CPU time was used while collectors ran
	int64_t active_at; // when its CPU time was last seen to grow
	struct tickless_thread tickless;
	struct thread_state *states;
	UT_hash_handle hh;
};

// What all processes on the host share.
struct facilities {
	struct channel *tracer;
	int guardian; // the socket to the guardian
	struct objects objects;
	struct worker_program *worker_program; // NULL until the shell has sent it
	struct memory_program *event_encoder;  // likewise
	Wire__Plugin **plugins;
	size_t plugin_count;
	bool lacks_bpf;		    // loading a BPF program has failed, and is not tried again
	struct process **processes; // of all experiments
	size_t process_count;
	struct layouts layouts;
	struct selections selections;
	struct shared *segments; // of in-process hooks
	uint32_t last_lease;
	int bell; // an eventfd, which wakes the agent's loop when a segment's doorbell has rung
	struct cpu_rings *cpu_rings;
	size_t call_ring_bytes; // of the perf rings of all hooks
	struct source *sources; // all that are open, in the order of their opening
};

// The CPU time of a whole process, which cputime.c compares with that of its threads.
struct cputime {
	clockid_t clock;
	int64_t total;	     // at the last reading
	int64_t unexplained; // the part of the total that the threads' readings do not add up to
	int64_t read_at;
	bool is_tickless; // the total may be a second old, and so does not tell whether threads ran
};

// How long a process has used no CPU time.
struct idleness {
	clockid_t clock;
	int64_t total;
	uint32_t ticks; // for which the total has not changed
};

struct process {
	uint32_t id;
	pid_t pid;
	uint64_t start;
	Wire__Configure *wanted;
	struct facilities *facilities;
	struct space space;
	int64_t perf_offset; // added to a perf record's time, it gives the agent's time

	struct thread *threads;
	int32_t next_number;
	struct thread departed; // stands for the CPU time of threads that ended before it was read
	struct thread host;	// stands for the host as a whole
	struct cputime cputime;
	struct idleness idleness;
	struct strings warnings; // for the user; the agent sends them on

	// These belong to hostd/collect. The processes of one experiment share a journal.
	struct journal *journal;
	struct run *runs;

	struct process_jumps *jumps; // belongs to hostd/sources/jumps

	// These belong to hostd/agent.
	bool needs_new_plan;
	bool has_hook_states;	  // the shell has been sent some
	bool is_at_gate;	  // it is a launched rank whose program has yet to start
	int exit_status;	  // -1 until the tracer has reported it
	Wire__Plan *plan;	  // as last sent to the tracer
	uint32_t last_breakpoint; // the highest id of a breakpoint that has been placed
	struct watchpoint *watchpoints;
	struct process *next;
};

// Collectors that watch the host as a whole run on a stand-in process with one stand-in thread.
static inline bool process_is_host(const struct process *process)
{
	return !process->pid;
}

struct thread *process_find_thread(const struct process *process, pid_t tid);
// Returns the memory that `owner` keeps with the thread. The first call allocates it, zeroed.
void *thread_get_state(struct thread *thread, const void *owner, size_t size);
void thread_free_state(struct thread *thread, const void *owner);
void thread_free_states(struct thread *thread);
