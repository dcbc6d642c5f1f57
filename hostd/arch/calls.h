// What the agent knows of particular system calls. Their numbers come from the system's headers,
// so this serves every architecture.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "hostd/arch/io_call.h"

// Returns NULL for a number that no call has.
const char *arch_call_name(long number);
// Returns -1 for a name that no call has.
long arch_call_by_name(const char *name);
// Says what a file, pipe or socket call works on. The kind is IO_NONE for any other call.
struct io_call arch_io_call(long number);

// Where a blocking call has its timeout.
enum wait_timeout {
	TIMEOUT_NONE,
	TIMEOUT_MILLISECONDS, // the argument itself
	TIMEOUT_TIMESPEC,     // the argument points to it
	TIMEOUT_SLEEP,	      // a timespec, and the next argument points to the time that is left
	TIMEOUT_CLOCK_SLEEP,  // as TIMEOUT_SLEEP, on the clock in the first argument
	TIMEOUT_FUTEX,	      // a timespec, which is a duration only for FUTEX_WAIT
	TIMEOUT_RECEIVE,      // the argument is a socket, with SO_RCVTIMEO
	TIMEOUT_SEND,	      // the argument is a socket, with SO_SNDTIMEO
};

// A call that the kernel does not simply make again after a stop. It fails with EINTR, or goes on
// through restart_syscall.
struct fragile_call {
	long number;
	enum wait_timeout timeout;
	size_t argument;
	long result_at_timeout;
	bool uses_restart_syscall;
};

// Returns NULL for any other call.
const struct fragile_call *arch_fragile_call(long number);

// Whether the call creates a thread or a process.
bool arch_call_makes_task(long number);
// Returns the CLONE_* flags of such a call. clone3 has its flags in memory: then *address is set to
// their address, and otherwise to 0.
uint64_t arch_clone_flags(long number, uint64_t first_argument, uint64_t *address);
