// The tracer's part in hooks inside the process: it puts the jumps in place, and stops the threads
// that wait at one. Once the jumps are in place, the process need not be traced.
#pragma once

#include "hostd/runtime/runtime.h"
#include "protocol/frame.h"

struct target;
struct tracee;
struct site;

struct jump_state {
	struct segment *segment; // NULL until an experiment asks for jumps
	int32_t segment_id;
	uint32_t lease;
	uint32_t thread_count;
	bool is_checked; // its threads and seccomp filters are known to allow hooks
	bool has_planted;
	char *refusal;		  // why no jump can be put in the process, or NULL
	Wire__Failure **failures; // the points that could not be hooked
	size_t failure_count;
	int64_t deadline; // for a change that has had to wait, or 0
};

// With all threads stopped: plants the jumps that the plans ask for, and removes those that nobody
// uses. Each of the target's sites that has `wants_jump` or lies under a jump becomes a SITE_JUMP,
// or gets its `jump_failure`. Returns false if that has to be tried again in a moment.
bool jumps_apply(struct target *target);
// Takes the jumps out of a forked child's copy of the code.
void jumps_clean_copy(struct target *target, pid_t child);
void jumps_close(struct target *target);

// Tells the breakpoints' programs which thread this is, and whether it is selected.
void jumps_introduce_thread(struct tracee *tracee);
// The agent has seen a thread wait for the tracer.
void jumps_on_waiting(struct target *target, const Wire__Waiting *waiting);
// Whether the thread waits at a jump until an interrupt has stopped it.
bool jumps_has_asked_for_stop(const struct tracee *tracee);
// Call when a thread has stopped for an interrupt. If it was waiting at a jump, acts on that.
void jumps_on_interrupt(struct tracee *tracee, const struct registers *registers);
// Whether the thread is in the runtime's wait for the tracer, and not in a call of its own.
bool jumps_is_waiting(const struct tracee *tracee, const struct registers *registers);
// Takes a hook's action for a thread that is at a trap, with the registers that a jump would see.
void jumps_act(const struct tracee *tracee, uint32_t action, const struct registers *registers);
// Returns the value of `hits` for a breakpoint whose program counts arrivals.
int64_t jumps_count_arrival(const struct tracee *tracee, const Wire__Breakpoint *breakpoint,
			    bool is_counted);
