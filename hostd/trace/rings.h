// The shared memory of one program or library with trace points, from the agent's side.
// The application can write anything there, so nothing that is read is trusted.
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/strings.h"

#define EXPSH_TRACE_DISABLED
#include <expsh/trace.h>

enum ring_mode {
	MODE_STREAMING,
	MODE_FIXED,
	MODE_CIRCULAR
};

struct ring_settings {
	struct strings classes;
	uint64_t capacity;
	enum ring_mode mode;
};

struct rings {
	uint64_t inode;
	int fd;
	struct expsh_trace_header *header;
	uint64_t filter, lane_count, slots;
	uint64_t tails[EXPSH_TRACE_LANES],
		counted; // events that have been read or given up, and seen

	int64_t clock_offset; // the application's clock minus the agent's
};

struct trace_events {
	struct expsh_trace_event *items; // with times on the agent's clock
	size_t count;
	uint64_t lost;
};

// The files of events that a process has mapped.
size_t rings_list(pid_t pid, uint64_t **inodes);
// Switches the classes on.
struct error *rings_open(pid_t pid, uint64_t inode, const struct ring_settings *settings,
			 struct rings *ret);
// Tells the application that the agent lives. Gives how many events have come since the last time.
uint64_t rings_renew(struct rings *rings);
void rings_read(struct rings *rings, bool is_last, struct trace_events *ret);
// Copies its name, and gives the copy.
const char *rings_class(const struct rings *rings, unsigned kind, char name[32]);
void rings_switch_off(struct rings *rings);
void rings_close(struct rings *rings);
