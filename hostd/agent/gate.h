// The gate at which each rank of a launched MPI program waits for expsh.
//
// The launcher runs a line of sh in the program's place. That prints a mark and where it is, and
// waits for a sleep. An agent ends the sleep once it has attached; if none does, the rank starts by
// itself.
#pragma once

#include "base/strings.h"
#include "protocol/frame.h"

// Makes the launcher's command line, with the gate before each program in it.
struct error *gate_insert(const Wire__Launch *launch, struct strings *ret);
// Lets a rank start, by ending its sleep.
void gate_open(pid_t pid, pid_t sleeper);
