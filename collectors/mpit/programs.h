// The hooks on MPI's functions, and their programs.
//
// A call adds up its time and its bytes by two keys: its communicator and its route. The first time
// that a communicator is used, its members are reported.
#pragma once

#include <expsh/collector.h>

// The keys of sums and of open calls.
enum {
	KEY_COMMUNICATOR,
	KEY_ROUTE,
	KEY_BYTES, // only in the report of a call's return
};

// A communicator's key has its size in the lowest bits. Then come the caller's rank in it, plus
// RANK_BIAS, and a serial number.
enum {
	SIZE_BITS = 21,
	RANK_BIAS = 8,
};

// A report has the communicator and one of these as its keys.
enum communicator_report {
	// The members are 0, 1, 2 and so on, until further reports say otherwise.
	COMMUNICATOR_NEW,
	// From the member in the third key on, each is the one before plus the fourth key.
	COMMUNICATOR_STEP,
	COMMUNICATOR_FREED,
};

int mpit_hook(struct expsh_run *run);
