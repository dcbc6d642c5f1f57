// The agent's side of the shared memory through which one program or library passes the events of
// its trace points. It has a ring, called a lane, for each CPU. expsh/trace.h is the application's
// side. The application can write anything there, so nothing that is read is trusted.
#pragma once

#include <sys/types.h>

#include "protocol/frame.h"

#define EXPSH_TRACE_DISABLED
#include <expsh/trace.h>

enum {
	CLASS_NAME_SIZE = 32
};

struct rings {
	uint64_t inode; // of the memfd, which identifies it
	int fd;
	struct expsh_trace_header *header;
	uint64_t filter; // the bits of the classes that are on
	uint64_t lane_count;
	uint64_t slots;			   // in each lane
	uint64_t tails[EXPSH_TRACE_LANES]; // how many events of each lane were read or given up
	uint64_t seen;			   // the sum of the lanes' heads at the last renewal
	int64_t clock_offset;		   // the application's clock minus the agent's
};

struct trace_events {
	struct expsh_trace_event *items; // with times on the agent's clock
	size_t count;
	uint64_t lost;
};

// Finds the inodes of all such memory that a process has mapped, and returns their number.
size_t rings_list(pid_t pid, uint64_t **inodes);
// Maps the memory, and marks the wanted classes. Events begin with the first rings_renew.
struct error *rings_open(pid_t pid, uint64_t inode, const Wire__TracePoints *wanted,
			 struct rings *ret);
// Tells the application that the agent lives; without that, its points go off after a minute.
// Returns how many events have come since the last call.
uint64_t rings_renew(struct rings *rings);
// Appends the waiting events. One that is half written is left for the next call, unless `is_last`.
void rings_read(struct rings *rings, bool is_last, struct trace_events *ret);
// Copies the name of an event's class.
void rings_class(const struct rings *rings, const struct expsh_trace_event *event,
		 char ret[CLASS_NAME_SIZE]);
void rings_switch_off(struct rings *rings);
// Also gives the lanes' memory back to the system.
void rings_close(struct rings *rings);
