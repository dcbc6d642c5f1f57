// The mpi collector: wallclock's samples, cut at the application's call into MPI.
#pragma once

#include "hostd/collect/run.h"
#include "hostd/stacks/unwind.h"

extern const struct engine mpi_engine;

// Cuts a stack at its outermost frame in MPI. Gives the journal's label for the caller, or 0 if the
// thread is in no call.
int64_t mpi_cut(struct run *run, struct unwound *stack);
