// Hooks inside the process, as the agent asks for them. A jump in the program's code leads to a
// trampoline, which runs the hook's body and then the instructions that the jump displaced.
//
// A user of hooks adds all of its hooks to each plan that it is asked for. The tracer stops the
// process once, and makes it match the plan: a hook that is no longer in the plan is taken away.
// Any number of users, experiments and agents may hook the same place.
//
// A body is position-independent machine code, which hostd/arch/body.h describes.
// It runs in every thread that passes, also within a signal handler that has interrupted a body.
// It does not run once the agent has died, nor in a child made by fork. A child made by vfork runs
// it with the thread pointer of the parent thread, which waits meanwhile. A thread that is in a
// body when the hook is taken away still finishes it, so the body and its memory stay until then.
#pragma once

#include "hostd/inject/shared.h"
#include "hostd/symbols/space.h"
#include "protocol/frame.h"

struct inject_body {
	const void *code; // NULL for none. Equal bodies are stored once, however many hooks use them.
	size_t size;	  // at most INJECT_LARGEST_BODY
	const struct shared_memory *memory;
	uint64_t argument; // passed to the body, which may thus serve many hooks
	// The system calls that the body makes. Under a seccomp filter, the hook is refused unless
	// they are known to be allowed.
	const long *system_calls;
	size_t system_call_count;
};

enum {
	INJECT_LARGEST_BODY = 256 << 10
};

// Has either `instruction` or any of the other three bodies. It is placed wholly or not at all.
struct inject_hook {
	uint32_t id;	  // names the hook in refusals; many addresses may have the same id
	uint64_t address; // of the function or the instruction

	// Runs once for each call, even if a loop begins at the function's first instruction. The
	// registers are those of that instruction, and the return address is at the stack pointer.
	struct inject_body entry;
	// Runs before each `ret`, with the stack pointer and the return address of the entry.
	// Tail jumps are followed, and the functions that they lead to get this body too. So it
	// also runs for calls of those functions, which have no entry: match the two by the stack
	// pointer and the return address. An exception or a longjmp leaves an entry without exit.
	struct inject_body exit;
	// Runs in place of `exit` before a tail jump that cannot be followed, as one through a
	// pointer. The result is not known there, and the call is not over. Without this body, such
	// a function's `exit` is refused.
	struct inject_body tail_jump;

	// Runs each time before the instruction at `address`, wherever in a function that is.
	struct inject_body instruction;
};

// Refuses a process that cannot take any hook, for a reason that the agent can see: -v nopatch or
// -v nostop, Go, another IPC namespace, shadow stacks. Like all refusals, the message is a clause
// that reads on from "as": "it is a Go program, whose stacks are too small".
struct error *inject_check_process(const struct space *space, const Wire__Configure *wanted);

// Adds a hook to a plan; or refuses it, and leaves the plan as it was. With a NULL plan it only
// checks the hook, and asks no more of a body than whether its `code` is NULL.
//
// The tracer may still refuse a hook: for a seccomp filter, PR_SET_TSC, code that differs from its
// file, a breakpoint in the way, or lack of room. Each Placed report lists all such hooks in
// `refused_jumps`, and the others are in force by then. After a report with refusals the agent
// asks for the plan again before the process goes on, so that another mechanism can take over.
struct error *inject_add_hook(Wire__Plan *plan, const struct space *space,
			      const struct inject_hook *hook);
