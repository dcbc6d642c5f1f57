// What MPI's functions send, and to whom, as expressions over their arguments.
//
// Words in capitals stand for what differs among implementations; programs.c replaces them.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// A route is one of these, plus ROUTE_KINDS times a rank of the call's communicator.
enum route_kind {
	ROUTE_NONE,
	ROUTE_TO,
	ROUTE_FROM,
	ROUTE_TO_ALL,	// each of the others gets the bytes
	ROUTE_TO_LATER, // each of the higher ranks does
	ROUTE_SPLIT,	// each rank gets an equal part of them
	ROUTE_WITH_ALL, // all are partners, but this record has no messages
	ROUTE_UNKNOWN,	// the call may have sent something
	// Records of these are no calls, but parts of one.
	ROUTE_SHARE,		// of a collective with a count for each rank
	ROUTE_STARTED,		// by a persistent request
	ROUTE_UNKNOWN_REQUESTS, // the value is their number
	ROUTE_KINDS = 16
};

// Functions with the same arguments, as far as they matter here.
struct mpi_signature {
	const char *names; // without "PMPI_"
	const char *communicator;
	const char *route;
	// The type is looked at only if the count is above 0 and `is_ignored` does not hold. A
	// valid call may have junk in the arguments that MPI does not read on this rank.
	const char *count, *type, *is_ignored;
	const char *counts;  // in place of `count`: an array with one for each rank, or 0
	const char *types;   // likewise
	const char *status;  // tells the sender, if the route has MPI_ANY_SOURCE
	const char *request; // the call sends nothing, but makes this persistent request
	bool is_of_window;   // `communicator` is a window
};

extern const struct mpi_signature mpi_signatures[];
extern const size_t mpi_signature_count;
// The functions that send something which is not worked out.
extern const char mpi_unknown_senders[];
