// The name of a wait that has been stopped and continued, by us or by anyone else.
//
// The kernel resumes sleeps, poll and futex waits through restart_syscall, and keeps no record of
// the original call where a user can read it. The original arguments are still in the registers,
// and they tell those few calls apart.
#pragma once

#include <stdint.h>
#include <sys/types.h>

// Returns the number of the call that restart_syscall is resuming. Any other number passes through.
long resumed_call_number(pid_t tid, long number, const uint64_t arguments[4]);
