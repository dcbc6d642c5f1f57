// Finds what a watchpoint is to watch, and writes down the values that it has seen.
#pragma once

#include "hostd/inspect/question.h"

// What one watched variable is.
struct watched_type {
	struct type type; // of the variable, or of each element
	int64_t count;	  // of elements, or 0 if it is no array
	unsigned bit_offset, bit_size;
};

// A watchpoint in one process. The two arrays have the same length.
struct watchpoint {
	uint32_t id;
	Wire__Watched **watched;
	struct watched_type *types;
	size_t count;
	struct watchpoint *next;
};

// Gives NULL, with a finding in the reply that says why, if no thread can see the variable.
struct error *watched_find(const struct inquiry *inquiry, Wire__Reply *reply,
			   struct watchpoint **ret);
Wire__Value *watched_render(struct inspector *inspector, const struct watched_type *type,
			    const ProtobufCBinaryData *bytes);
void watchpoint_free(struct watchpoint *watchpoint);
DEFINE_CLEANUP(struct watchpoint *, watchpoint_free)
#define cleanup_watchpoint CLEANUP(watchpoint_free)
