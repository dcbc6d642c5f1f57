// One thread under the tracer, and the one wrapper around ptrace.
//
// A thread is traced only while there is a reason. It is held or detached only in the stop that
// PTRACE_INTERRUPT causes: there it has no signal in hand and is not halfway through a system
// call, so the tracer can die at any time and the thread just goes on.
#pragma once

#include <sys/ptrace.h>

#include "base/clock.h"
#include "base/hash.h"
#include "hostd/arch/arch.h"
#include "hostd/control/follow.h"
#include "hostd/control/hardware.h"
#include "hostd/control/shield.h"
#include "hostd/control/waits.h"
#include "protocol/frame.h"

struct tracer;
struct target;

enum tracee_state {
	TRACEE_UNTRACED,
	TRACEE_RUNNING,
	TRACEE_STOPPING, // a stop is on its way
	TRACEE_STOPPED,
	TRACEE_STATES,
};

// A breakpoint that the thread has been counted at, but has yet to get past.
struct passage {
	uint64_t address, sp;
	enum {
		PASS_NONE,
		PASS_HARDWARE,
		PASS_SOFTWARE,
		PASS_STEP_WANTED,
		PASS_STEPPING
	} stage;
};

struct tracee {
	pid_t tid;
	struct target *target; // NULL while a newborn waits for its creator's event
	enum tracee_state state;
	bool guest;	    // another process that shares the memory, as after vfork
	pid_t vfork_child;  // which it waits for, and so can run no code
	bool stuck;	    // did not stop in time
	bool group_stopped; // by its owner's SIGSTOP
	bool exiting;
	bool awaits_death; // it stays traced past its exit, so that its process's CPU time can be
			   // read
	int64_t cpu_time;  // of its process, once dead
	bool in_call;	   // between the stops at a system call's entry and at its exit
	bool has_seccomp_filter;
	bool has_reported; // events, which the agent must have read before it sees the thread gone
	bool sample_wanted, stack_wanted;
	unsigned consults; // answers that it waits for
	int64_t since;
	struct passage passage;
	uint64_t trapped_at; // last
	struct hardware hardware;
	struct wait wait;
	struct shielded_thread shielded;
	struct following following;
	struct open_call *calls; // of hooked functions, awaiting their returns
	size_t call_count;
	struct tracee *prev, *next; // in its target
	UT_hash_handle hh;
};

struct tracee *tracee_find(const struct tracer *tracer, pid_t tid);
struct tracee *tracee_new(struct tracer *tracer, pid_t tid, enum tracee_state state);
void tracee_join(struct tracee *tracee, struct target *target);
void tracee_free(struct tracer *tracer, struct tracee *tracee);
void tracee_set_state(struct tracee *tracee, enum tracee_state state);

// *ret is NULL, with no error, if the thread is dying or gone.
struct error *tracee_seize(struct target *target, pid_t tid, struct tracee **ret);
void tracee_interrupt(struct tracee *tracee);
// Answers an Interrupt. The registers may be NULL; the thread ran up to this stop, or it did not.
void tracee_send_sample(struct tracee *tracee, const struct registers *registers, bool ran);
// Whether it is in vfork, and the child is still traced.
bool tracee_waits_for_guest(const struct tracee *tracee);
// Whether there is still a reason to trace it.
bool tracee_is_needed(const struct tracee *tracee);
// Ends a stop in which the thread may not be held, asking for one in which it may if need be.
void tracee_pass(struct tracee *tracee, int signal);
// Resumes or detaches a stopped thread, unless something holds it. This may free it.
void tracee_let_go(struct tracee *tracee);

// False if the thread has been killed meanwhile: its end will be reported.
bool trace(enum __ptrace_request request, pid_t tid, uintptr_t address, uintptr_t data);
bool tracee_get_registers(const struct tracee *tracee, struct registers *ret);
bool tracee_set_registers(const struct tracee *tracee, const struct registers *registers);
// Whether the system call that it has stopped in has the number of another architecture.
bool tracee_in_foreign_call(const struct tracee *tracee, const struct registers *registers);
// A copy of one of its descriptors, or -1.
int tracee_borrow_fd(const struct tracee *tracee, int fd);
Wire__Snapshot *tracee_snapshot(const struct tracee *tracee, const struct registers *registers);
bool tracee_read(const struct tracee *tracee, uint64_t address, void *bytes, size_t size);
