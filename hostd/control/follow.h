// The system calls of chosen threads, by PTRACE_SYSCALL. Other threads are not stopped for them.
#pragma once

#include "base/hash.h"
#include "hostd/arch/arch.h"
#include "protocol/frame.h"

struct tracer;
struct tracee;

struct following {
	bool is_on;
	bool of_all;	    // report every call, and not only those on files, pipes and sockets
	bool of_stacks;	    // copy the stack at each call
	bool of_metadata;   // report stat and its kin too, and offsets
	bool is_foreign;    // the thread's latest call is a 32-bit one
	bool has_odd_stops; // in a 32-bit image: an odd number of stops has been seen
	int64_t entered;    // when the current call began, or 0 between calls
	long number;	    // of the current call
	char *file;	    // the name that the call's descriptor had at the entry
	int64_t offset;	    // in that file, or IO_UNKNOWN_OFFSET
	struct last_access *accesses; // by descriptor
};

// Where the thread's last read or write of a descriptor ended.
struct last_access {
	int fd;
	char *file;
	long next_offset;
	UT_hash_handle hh;
};

void following_clear(struct following *following);
void follow_request(struct tracer *tracer, const Wire__Follow *request);
void follow_on_call(struct tracee *tracee, const struct registers *registers);
// Replaces follow_on_call for a thread that runs a 32-bit image, whose registers are not read.
void follow_on_32_bit_stop(struct tracee *tracee);
// Queues an event for the agent. The queue is written when the tracer's loop next polls.
void follow_send(struct tracee *tracee, uint32_t experiment, Wire__Event *event);
