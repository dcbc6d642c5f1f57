// One thread under the tracer, and the one wrapper around ptrace.
//
// A thread is traced only while there is a reason. It is held or detached only in the stop that
// PTRACE_INTERRUPT causes: there it has no signal in hand and is not halfway through a system
// call, so the tracer can die at any time and the thread just goes on. signals.h has the one
// exception.
#pragma once

#include <sys/ptrace.h>

#include "base/clock.h"
#include "base/hash.h"
#include "hostd/arch/arch.h"
#include "hostd/control/debug_registers.h"
#include "hostd/control/follow.h"
#include "hostd/control/hardware.h"
#include "hostd/control/shield.h"
#include "hostd/control/signals.h"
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
struct step_over {
	uint64_t address, sp;
	enum {
		STEP_OVER_NONE,
		STEP_OVER_HARDWARE, // the thread stands at a hardware breakpoint
		STEP_OVER_SOFTWARE, // it will trap here again when it resumes
		STEP_OVER_WANTED,   // it waits for the other threads to stop
		STEP_OVER_STEPPING, // it is in a single step, with the trap lifted
	} stage;
};

struct tracee {
	pid_t tid;
	struct target *target; // NULL while a new task waits for its creator's event
	enum tracee_state state;
	bool shares_memory; // this is another process that shares the target's memory, as after
			    // vfork
	pid_t vfork_child;  // the thread waits for this child, and so can run no code
	bool stuck;	    // it did not stop in time
	bool group_stopped; // by its owner's SIGSTOP
	bool exiting;
	bool awaits_death;	 // it stays traced past its exit, for its process's CPU time
	int64_t cpu_time;	 // of its process, once dead
	bool in_call;		 // between the stops at a system call's entry and at its exit
	uint64_t first_argument; // of that call
	bool has_seccomp_filter;
	bool has_reported; // it has sent events, which the agent must read before the thread is
			   // gone
	bool sample_wanted, stack_wanted, variables_wanted;
	unsigned awaited_answers; // how many of the agent's answers it waits for
	int64_t since;		  // when this record was made
	struct step_over step_over;
	uint64_t trapped_at; // the address of its latest breakpoint
	struct hardware hardware;
	struct debug_registers debug_registers;
	struct thread_signals signals;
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
// Answers an Interrupt. The registers may be NULL. `ran` says whether the thread was running up to
// this stop.
void tracee_send_sample(struct tracee *tracee, const struct registers *registers, bool ran);
// Whether the thread is in vfork, and the child is still traced.
bool tracee_waits_for_traced_child(const struct tracee *tracee);
// Whether there is still a reason to trace the thread.
bool tracee_is_needed(const struct tracee *tracee);
// Resumes a thread from a stop in which it may not be held, and delivers the signal. If the thread
// is to be held or detached, it is interrupted first.
void tracee_pass(struct tracee *tracee, int signal);
// Resumes or detaches a stopped thread, unless something holds it. This may free it.
void tracee_let_go(struct tracee *tracee);

// Returns the means by which hostd/arch reads and writes a stopped thread. The thread need not be
// in the tracer's tables.
struct stopped_thread tracee_reach(pid_t tid);
// These four return false if the thread has been killed meanwhile. Its end will be reported.
bool trace(enum __ptrace_request request, pid_t tid, uintptr_t address, uintptr_t data);
bool tracee_get_registers(const struct tracee *tracee, struct registers *ret);
bool tracee_set_registers(const struct tracee *tracee, const struct registers *registers);
// Gives ARCH_VECTORS registers of ARCH_VECTOR_BYTES.
bool tracee_get_vectors(const struct tracee *tracee, void *ret);
// Whether the system call that the thread has stopped in has the number of another architecture.
bool tracee_in_foreign_call(const struct tracee *tracee, const struct registers *registers);
// Returns a copy of one of the process's descriptors, or -1.
int tracee_borrow_fd(const struct tracee *tracee, int fd);
Wire__Snapshot *tracee_snapshot(const struct tracee *tracee, const struct registers *registers);
// Returns a snapshot for reading variables, which has no copy of the stack and so is good only
// while the thread is held.
Wire__Snapshot *tracee_snapshot_in_place(const struct tracee *tracee,
					 const struct registers *registers);
bool tracee_read(const struct tracee *tracee, uint64_t address, void *bytes, size_t size);
