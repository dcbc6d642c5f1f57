// One process under the tracer, with the interest that each experiment has in it.
#pragma once

#include "base/expr.h"

#include "hostd/control/fuse.h"
#include "hostd/control/jumps.h"
#include "hostd/control/tracee.h"
#include "hostd/control/tracer.h"
#include "protocol/rules.h"

enum {
	WATCHED_BYTES = ARCH_HARDWARE_SLOTS * sizeof(uint64_t)
};

// The tracer's state for one variable of a watchpoint.
struct watch {
	bool is_begun, has_ended;
	uint8_t bytes[WATCHED_BYTES]; // as they were last seen
};

// The tracer's state for one breakpoint. It has the same index as the breakpoint in the plan.
struct breakpoint_state {
	uint32_t id;
	struct ruleset rules;
	Wire__Site **returns; // where a hooked function has been seen to return to
	size_t return_count;
	// One for each of its sites or watched variables, or a single one if it has neither. They
	// are NULL if it has no condition.
	struct expr **conditions;
	size_t condition_count;
	struct watch *watches;
	char *refusal; // of a watchpoint
	int64_t arrivals;
	uint64_t missed;
};

// What one experiment wants of the process.
struct interest {
	uint32_t experiment;
	bool warned_of_late_waits;
	bool awaits_setup; // launched or forked, and held until the experiment is ready for it
	Wire__Plan *plan;
	struct breakpoint_state *states;
	struct thread_number *numbers;
	Wire__Placed *reported; // what the agent was last told of the breakpoints
	struct interest *next;
};

struct target {
	pid_t pid;
	uint64_t start; // its start time, which tells it from a later process with the same pid
	int32_t rank;
	struct tracer *tracer;
	struct interest *interests;
	struct tracee *tracees;
	size_t count[TRACEE_STATES]; // of tracees in each state

	bool watched;  // all threads stay traced: there are breakpoints, or children are followed
	bool replan;   // the breakpoints have changed
	bool stepping; // a thread must single-step over a trap, while the others are stopped
	bool all_stopped;
	bool settled;	       // all that was asked for has been done
	bool was_released;     // by an experiment, since the target last settled
	bool in_exec;	       // an exec has kept a thread from being seized in this turn
	int64_t deadline;      // of the stop under way, or 0
	struct error *refusal; // why the process cannot be traced, or NULL

	struct site *sites; // by address
	int memory;	    // /proc/PID/mem, for software breakpoints; or -1
	struct fuse fuse;
	struct jump_state jumps;
	size_t stop_signalled; // threads whose hardware breakpoints send SIGSTOP
	size_t followed_waits; // threads with wait.followed
	struct shield shield;
	struct crash crash;
	struct python_layout python; // as the agent has last described it
	bool has_had_watchpoints;    // so a trap from one may be on its way
	bool uses_debug_registers;   // for those, as perf_refusal explains
	char *perf_refusal;
	bool is_for_debugger;	 // its threads are to be detached in a stop
	int64_t next_review;	 // of hardware breakpoints
	int64_t agent_check_due; // for dying.c; 0 unless an exiting thread may be waiting
	unsigned void_answers;	 // that the agent owes to a first thread which has gone
	UT_hash_handle hh;
};

struct target *target_find(const struct tracer *tracer, pid_t pid);
struct target *target_new(struct tracer *tracer, pid_t pid, uint64_t start);
void target_free(struct target *target);

struct interest *target_interest(const struct target *target, uint32_t experiment);
struct interest *target_add_interest(struct target *target, uint32_t experiment);
void target_drop_interest(struct target *target, struct interest *interest);
void target_forget_thread(struct target *target, pid_t tid);
// Returns a thread's number in an experiment, or -1 if the agent has yet to say.
int32_t interest_number(const struct interest *interest, pid_t tid);
void interest_set_number(struct interest *interest, pid_t tid, int32_t number);

// Takes the layout of a Plan or an Interrupt.
void target_set_python(struct target *target, ProtobufCBinaryData layout);

// Notes that what is wanted of the process has changed.
void target_unsettle(struct target *target);
bool target_wants_stop(const struct target *target);
// Whether a signal of its threads could come from a breakpoint or a watchpoint.
static inline bool target_has_traps(const struct target *target)
{
	return target->sites || target->has_had_watchpoints;
}
// Traces and interrupts every thread, and waits for none.
void target_interrupt_all(struct target *target);
// Does what can be done now towards what is wanted. This may free the target.
void target_advance(struct target *target);
// Adds a warning for each thread that has not stopped in time.
void target_warn_of_stuck(const struct target *target, struct strings *warnings);
