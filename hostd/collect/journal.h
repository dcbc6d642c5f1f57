// What one experiment has gathered on this host since its last batch.
//
// Records are summed here by time slice, thread and place, so that the wire and the file carry a
// row where there were many samples. Frames are still offsets in files; namer.c names them.
#pragma once

#include <expsh/collector.h>

#include "base/clock.h"
#include "hostd/collect/labels.h"
#include "hostd/collect/row_budget.h"
#include "hostd/symbols/object.h"
#include "protocol/frame.h"

// A place in the code that the shell has yet to hear of.
struct new_frame {
	struct object *object; // NULL for a stand-in, whose offset is an enum stand_in
	uint64_t offset;
	const char *name; // NULL, or one that the object keeps, in place of the offset
	const char *file; // NULL, or the same for a source file, whose line is then the offset
	uint32_t caller;
	uint16_t version;  // of the object's names
	uint16_t in_stack; // whether inlined functions get frames of their own
};

enum stand_in {
	FRAME_UNKNOWN,
	FRAME_TRUNCATED
};

struct new_frames {
	struct new_frame *items;
	size_t count;
};

struct journal {
	int64_t origin;		     // of the time slices, on the shell's clock
	const int64_t *clock_offset; // this host's clock minus the shell's
	Wire__Batch *batch;
	struct frame *frames;
	struct new_frames new_frames;
	struct row *rows;
	struct tally *tallies; // of the rows, by collector and process
	struct labels labels;
	uint32_t thread_count, frame_count, metric_count;
	bool congested; // the link is behind, so all goes into one slice until it has caught up
	int64_t congested_slice;
	uint32_t coarseness; // the shell is behind, so this many slices go into one
	int64_t least_grain; // the least time that records are summed over: whole slices, or 0
	struct row_budget budget;
	// While the budget holds the rows, new records are summed in the hold's first slice.
	struct held_slices {
		int64_t first, last; // last is that of the latest record
	} held;
	int64_t grain; // the longest time summed into one slice since rows were last taken, or 0
};

// Which of the summed rows a batch gets. It always gets the names, single records and readings.
enum journal_extent {
	TAKE_FINISHED,	    // all but the time slice that is still filling, if the budget allows
	TAKE_EVERYTHING,    // whatever the budget
	TAKE_WITHIN_BUDGET, // everything, if the budget allows
};

// Converts a time from this host's clock to the shell's.
int64_t journal_time(const struct journal *journal, int64_t time);
// Returns the batch that will be sent next, to which callers add threads, coverage and the like.
Wire__Batch *journal_batch(struct journal *journal);
// Returns the frame's number. A new frame is queued for naming.
uint32_t journal_frame(struct journal *journal, const struct new_frame *key);

struct entry {
	uint32_t collector, process;
	const Wire__Stamp *stamp;
	const Wire__Description *description;
	const int64_t *values;
};

// Adds a record to the sums.
void journal_add(struct journal *journal, const struct entry *entry);
// Adds a record as a single event, with its exact time.
void journal_add_singly(struct journal *journal, const struct entry *entry);
// Whether the stamp's thread, frame and time exist. A plugin's worker can send any numbers.
bool journal_has(const struct journal *journal, const Wire__Stamp *stamp);
size_t journal_row_count(const struct journal *journal);
// How many of the rows one collector has made in one process.
size_t journal_row_count_of(const struct journal *journal, uint32_t collector, uint32_t process);
// Counts something that the data lacks. The reason reads on from the count: "samples were lost".
Wire__Loss *journal_note_loss(struct journal *journal, uint32_t collector, uint32_t process,
			      const char *reason, int64_t count);
// Whether the budget keeps rows from being sent.
bool journal_is_holding(const struct journal *journal);
void journal_set_congested(struct journal *journal, bool congested);
// Whether single records are to be dropped.
bool journal_is_strained(const struct journal *journal);
// Returns the next batch, or NULL if there is nothing to send.
Wire__Batch *journal_take(struct journal *journal, enum journal_extent extent,
			  struct new_frames *frames);
void journal_clear(struct journal *journal);
