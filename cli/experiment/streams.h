// The agents' streams. A stream is all that one agent gathers for an experiment, and the numbers
// that it gives to names and threads hold throughout.
//
// Under unattended collection, a stream outlives its connection. Its messages then have sequence
// numbers, and the file records the last one together with its data. So a message that arrives
// twice, or by two ways, is stored once.
#pragma once

#include "cli/experiment/nodes.h"
#include "db/unattended.h"

struct stream {
	struct stream_record state; // its id is 0 unless its messages are numbered
	struct experiment_node *node;
	struct feed_counts recorded; // the numbers that the file has been given so far
	_Atomic uint64_t stored;     // the last sequence number that a commit has taken
	uint64_t confirmed;	     // as the agent was last told
	bool is_broken;		     // a message did not fit, so later ones cannot be used
	struct stream *next_of_node;
	UT_hash_handle hh;
};

struct stream_table {
	struct stream **items;
	size_t count;
	struct stream *by_id;
	uint64_t admitted; // how many numbered messages have been news
};

// Adds the stream of a new agent, which numbers everything afresh.
struct stream *streams_add(struct experiment *experiment, struct experiment_node *node,
			   const char *boot_id);
// Takes over a record from the file.
void streams_add_known(struct experiment *experiment, const struct stream_record *record);
// Gives a stream an id, with which its messages are numbered from now on.
void streams_set_id(struct experiment *experiment, struct stream *stream, int64_t id);
struct stream *streams_find(const struct experiment *experiment, uint64_t id);
// Takes every stream's id away, once the agents have ceased to number their messages.
void streams_drop_ids(struct experiment *experiment);
// Call after the experiment's file has been closed.
void streams_clear(struct stream_table *streams);

// Returns the stream of a numbered message if that is the next one, and otherwise NULL. Call
// streams_record once its effects have been queued.
struct stream *streams_admit(struct experiment *experiment, const Wire__Message *message);
void streams_record(struct experiment *experiment, struct stream *stream);

// For a batch, which must be committed together with its stream's position.
struct checkpoint;

// Returns NULL for a stream without an id. The next two take that too.
struct checkpoint *checkpoint_new(struct stream *stream);
void checkpoint_write(struct sql *sql, void *checkpoint);
void checkpoint_free(void *checkpoint);

// Whether an agent on the node may still be collecting into a spool.
bool streams_any_runs(const struct experiment_node *node);
// Notes that the agent has let its processes go. If that has cost data, or with `is_early`, the
// user is warned and views will say so.
void streams_stop(struct experiment *experiment, struct stream *stream, const char *reason,
		  bool is_early);
// Stops the node's streams, but for one, whose agents have gone without a word.
void streams_cut_short(struct experiment *experiment, struct experiment_node *node,
		       const struct stream *except);
