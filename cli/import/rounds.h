// Tests whether a table's rows come in rounds over the values of one column, as when a monitor
// writes a row for each device, waits, and begins again. Such a column names the device.
#pragma once

#include "base/alloc.h"
#include "base/hash.h"

struct rounds {
	struct round_member *members;
	size_t rows;
	size_t count;	    // of rounds begun
	size_t pauses;	    // how many rounds began after a pause
	size_t latecomers;  // members that the first round did not have
	int64_t time;	    // of the last row
	int64_t widest_gap; // between two rows of the present round, or -1 if it has one row
};

// Adds a row of the member with this name, in order of time. A new round begins when a member comes
// again.
void rounds_add(struct rounds *rounds, const char *name, int64_t time);
size_t rounds_members(const struct rounds *rounds);
// Whether there are two whole rounds or more, and each has the same members.
bool rounds_are_regular(const struct rounds *rounds);
// Whether most rounds are set off from the next by a pause.
bool rounds_have_pauses(const struct rounds *rounds);
// Whether all rows are one short round, as when the monitor ran once.
bool rounds_are_one_burst(const struct rounds *rounds);
void rounds_clear(struct rounds *rounds);
#define cleanup_rounds __attribute__((cleanup(rounds_clear)))
