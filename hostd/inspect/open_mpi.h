// Reads the requests that a thread waits for in Open MPI, which needs no debug information.
#pragma once

#include "hostd/inspect/frames.h"

struct pending_request {
	uint64_t address;
	bool is_send;
	Wire__Wait__Kind kind; // RANK, ANY_RANK or UNKNOWN
	int32_t rank;	       // in MPI_COMM_WORLD
	int32_t tag;
	uint64_t sequence;
};

struct pending_requests {
	struct pending_request *items;
	size_t count;
	bool is_whole; // the thread waits for no others
};

// `caller` is the frame that has called MPI. With takes_request, the call got a request from it.
void open_mpi_find_requests(struct inspector *inspector, const struct frame *caller,
			    bool takes_request, struct pending_requests *ret);
