// Entries to and returns from hooked functions, by breakpoints.
//
// A return is caught by a breakpoint at the return address, and matched to its entry by the stack
// pointer. The stack itself is never changed, so exceptions, longjmp and stack switches are safe:
// at worst they leave an entry without a return, which is counted.
#pragma once

#include "hostd/control/plan.h"

// A call that has not returned yet.
struct open_call {
	uint32_t experiment, hook;
	uint32_t return_action; // if the runtime is to hear of the return, and not the agent
	uint64_t entry, sp, return_address;
	int64_t time;
	int64_t args[ARCH_ARGUMENTS];
};

// Both take the hook's index in the plan. calls_on_entry returns whether the thread must stay
// stopped until there is a breakpoint at its return address.
bool calls_on_entry(struct tracee *tracee, struct interest *interest, size_t index,
		    const struct registers *registers);
void calls_on_return(struct tracee *tracee, const struct interest *interest, size_t index,
		     const struct registers *registers);
// Reads the integer arguments at a site, or without one those of a C function's entry.
void calls_read_arguments(const struct tracee *tracee, const Wire__Site *site,
			  const struct registers *registers, int64_t ret[ARCH_ARGUMENTS]);
