// The gate at which each rank of a launched MPI program waits for expsh.
//
// The launcher runs a line of sh in the program's place. That prints a mark and where it is, and
// waits for a sleep. An agent ends the sleep once it has attached; if none does, the rank starts by
// itself.
//
// Under Yama an agent may not attach to a rank that is not its descendant. It then has the gate
// execute the agent's own program, which consents to being traced and waits in the sleep's place.
#pragma once

#include "base/strings.h"
#include "protocol/frame.h"

// Makes the launcher's command line, with the gate before each program in it.
struct error *gate_insert(const Wire__Launch *launch, struct strings *ret);
// Where Yama forbids attaching to the rank, has the rank allow it, and waits until it has.
void gate_get_consent(pid_t pid, pid_t sleeper);
// Runs in the rank's process: allows the agent to trace it, waits for gate_open, and executes the
// program.
_Noreturn void gate_consent(pid_t agent, char **program);
// Lets a rank start.
void gate_open(pid_t pid, pid_t sleeper);
