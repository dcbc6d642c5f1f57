// What the files of the source of CPU samples share. cpu.c chooses a mechanism for each thread.
#pragma once

#include "hostd/sources/source.h"

enum cpu_mechanism {
	CPU_UNDECIDED,
	CPU_INHERITED,
	CPU_THREAD_RING,
	CPU_INTERRUPTS,
	CPU_REFUSED,
};

struct cpu {
	struct source source;
	bool samples_kernel;
	uint64_t seen_changes;	    // of the process's code
	bool has_go;		    // whose stacks need the kernel to follow frame pointers too
	bool follows_python;	    // whose frames need interrupts
	int64_t shortest_fill_time; // of any of its rings; 0 without rings

	struct inherited {
		struct percpu *events; // NULL unless this mechanism is in use
		int complete_scans;    // listings of the threads after which all had the events
		int64_t last_scan;
	} inherited;

	struct interrupts {
		int64_t next_round; // 0 unless this mechanism is in use
		bool has_warned;
	} interrupts;

	// Threads that get no samples, of which the user has yet to hear.
	struct refusals {
		struct idset threads;
		char *first_reason;
		bool has_warned;
	} refusals;

	// What the samples of ended threads stood for, beyond the last reading of their CPU time.
	int64_t departed_sampled;

	// unsampled.c: the unsampled time of a crowd of quiet threads is pooled.
	struct pooling {
		int64_t reviewed_at;
		bool has_noted; // that it has happened, among the losses
	} pooling;
};

struct cpu_thread {
	enum cpu_mechanism mechanism;
	uint64_t *counted_events; // inherited.c: for each CPU, the one event whose samples count
	struct ring ring;	  // thread_ring.c

	struct interrupted_thread {
		int64_t runtime;  // at its last sample
		int64_t asked_at; // when the tracer was asked for a sample; 0 once it has answered
		uint64_t user_ticks;
		uint64_t system_ticks;
		double user_share;
	} interrupts;

	// unsampled.c: the thread's account of CPU time.
	struct account {
		// What its samples have stood for since its runtime was read, and that runtime.
		int64_t unread, runtime_then;
		int64_t settled; // its runtime as far as that has been emitted or carried
		int64_t carried; // the part that was not emitted; negative for an advance
		int64_t sampled; // what its samples have stood for beyond that
		int64_t settled_at;
		int64_t reviewed; // its runtime at the last review of the pool
		bool is_pooled;
	} account;
};

static inline struct cpu_thread *cpu_thread(struct cpu *cpu, struct thread *thread)
{
	return source_thread(&cpu->source, thread);
}

// cpu.c
struct sampling cpu_perf_settings(const struct cpu *cpu);
// Has the rings drained often enough for one that takes this long to fill.
void cpu_note_fill_time(struct cpu *cpu, int64_t fill_time);
// The event needs only its stamp, its place and the CPU time that it stands for.
void cpu_emit_sample(struct cpu *cpu, struct thread *thread, Wire__Event *event);
// Gives up on sampling the thread. The user is told after the next update of the threads.
void cpu_refuse(struct cpu *cpu, struct thread *thread, const char *why);

// inherited.c: perf events on each CPU, which threads born later inherit.
// Returns whether the mechanism suits the rules and the host allows it.
bool inherited_open(struct cpu *cpu);
// Returns whether the thread has the events now.
bool inherited_add_thread(struct cpu *cpu, struct thread *thread);
void inherited_drain(struct cpu *cpu, struct records *ret);
// Call after the threads have been listed and the new ones have been given their mechanisms.
void inherited_note_scan(struct cpu *cpu);
// Whether a sample from the per-CPU rings counts, or repeats one from another event.
bool inherited_counts(struct cpu *cpu, struct cpu_thread *own, const struct record *record);

// thread_ring.c: a perf event and a ring for each thread. Returns 0 or an errno.
int thread_ring_open(struct cpu *cpu, struct thread *thread);

// interrupts.c: the tracer interrupts running threads. `why` says why there are no perf events.
void interrupts_add_thread(struct cpu *cpu, struct thread *thread, const char *why);
// Asks for the samples that are due. Returns the time of the next round, or NEVER.
int64_t interrupts_poll(struct cpu *cpu);
void interrupts_on_sample(struct cpu *cpu, const Wire__Sample *sample);

// unsampled.c: emits the CPU time that samples have missed.
void unsampled_open_thread(struct cpu *cpu, struct thread *thread);
// Call for each sample that a perf event has taken, with its time.
void unsampled_note_sample(struct cpu *cpu, struct thread *thread, int64_t time);
void unsampled_close_thread(struct cpu *cpu, struct thread *thread);
// With `exact`, emits all of it; otherwise only amounts that are too large or too old to carry on.
void unsampled_emit(struct cpu *cpu, bool exact);
// Emits the CPU time that ended threads took along, less what their samples stood for.
void unsampled_emit_departed(struct cpu *cpu, int64_t departed);
