// An open experiment. The shell alone knows what is wanted of each process; it tells the agents all
// of that whenever any of it changes, so that they have no history to get wrong.
#pragma once

#include "cli/experiment/backpressure.h"
#include "cli/fleet/fanout.h"
#include "db/query/catalog.h"
#include "db/record.h"

// The experiment on one host.
struct experiment_node {
	uint32_t id;
	char *name;
	struct host *host; // NULL unless it is connected for this experiment
	struct feed *feed;
	uint32_t texts, labels, frames, threads, metrics; // how many the agent has numbered
	uint64_t singles;
	struct offset clock_recorded;
	struct member *itself; // or NULL
	struct member *by_pid; // the latest member with each pid
	struct strings sought; // debug information
	UT_hash_handle hh;
};

enum member_state {
	MEMBER_ATTACHED,
	MEMBER_RELEASED,
	MEMBER_LOST,
	MEMBER_ENDED,
	MEMBER_STATES,
};

// A process in the experiment; or a host itself, for the collectors that are for hosts.
struct member {
	struct process process;
	struct experiment_node *node;
	enum member_state state; // changed only by members_set_state
	bool launched;		 // by expsh, or forked by one that was
	bool is_launcher;	 // of ranks, and no part of the application
	int32_t gate;		 // the sleep that a launched rank still waits for
	bool has_run;		 // else it is still before its first instruction
	struct strings program;	 // its arguments, if expsh started it itself
	struct strings found_as; // the names given to -n that its host knew it by
	bool joining, changed;	 // the agent has yet to be told
	Wire__Configure *known;	 // its threads' numbers, when it joins again
	Wire__Placed *placed;
	struct rules detached_rules; // what expDetach took off, for expEnable to put back
	UT_hash_handle hh;	     // in its node
};

enum stop_reason {
	STOP_NONE,
	STOP_PAUSED,
	STOP_BREAKPOINT
};

struct experiment {
	uint32_t id;
	uint32_t wire_id; // never reused, where an id that a failed command took is
	struct fleet *fleet;
	struct store *store;
	struct settings settings;
	bool restored; // and not written since
	char *copy_of; // the file, if the store is only a copy of it
	bool disabled;

	struct strings debug_paths, source_paths;

	// An id is the place in its array, from 1.
	struct experiment_node **nodes;
	size_t node_count;
	struct member **members;
	size_t member_count;
	size_t processes_in_state[MEMBER_STATES];
	struct experiment_node *by_name;
	struct join *joins;
	struct rank_arrivals *rank_arrivals; // while a launcher's ranks are awaited
	struct collector **collectors;
	size_t collector_count;
	struct breakpoint **breakpoints;
	size_t breakpoint_count;

	enum stop_reason stop;
	struct fanout *pausing; // until all hosts have stopped
	struct error *pause_failure;
	int64_t paused_at;
	int64_t resumed;  // in the experiment's time
	struct hit *hits; // of this stop
	size_t hit_count, hits_announced;

	struct feed **feeds;
	size_t feed_count;
	struct commit *commit; // under way
	int64_t next_commit;
	bool cannot_write;
	struct backpressure backpressure;

	size_t readers;	     // queries under way that no command waits for
	atomic_bool closing; // which ends them
};

struct error *experiment_create(struct fleet *fleet, const struct settings *settings,
				struct experiment **ret);
// A temporary file is a copy of a saved one, and goes with the experiment.
struct error *experiment_restore(struct fleet *fleet, const char *path, bool temporary,
				 struct experiment **ret);
// Its processes must have been released.
struct error *experiment_close(struct experiment *experiment, bool discard_unsaved);
struct experiment *experiment_find(const struct fleet *fleet, uint32_t id);

// Must come before a restored experiment is changed.
struct error *experiment_claim(struct experiment *experiment);
void experiment_tick(struct experiment *experiment);
// Has the agents send all they have; writes what has arrived; and both. These fail only on Ctrl-C:
// whatever else stands in the way is a warning.
struct error *experiment_gather(struct experiment *experiment, bool kept_too);
struct error *experiment_commit(struct experiment *experiment);
struct error *experiment_flush(struct experiment *experiment);
// The same, with what circular buffers hold: for when the user asks for the data.
struct error *experiment_flush_all(struct experiment *experiment);
// These read the file as it is.
struct error *experiment_threads(struct experiment *experiment, struct threads *ret);
struct error *experiment_list(struct experiment *experiment, catalog_function *list,
			      struct listing *ret);
// Whether closing it would throw something away.
bool experiment_has_unsaved_data(const struct experiment *experiment);
// As the user knows it.
const char *experiment_file(const struct experiment *experiment);

// Since the origin.
int64_t experiment_now(const struct experiment *experiment);
// Writes down that something has happened, now. The member may be NULL.
void experiment_note(struct experiment *experiment, const char *kind, const struct member *member,
		     const char *detail);

struct experiment_node *experiment_find_node(const struct experiment *experiment, const char *name);
// A new one is not connected.
struct experiment_node *experiment_get_node(struct experiment *experiment, const char *name);
// Connects, and gives each host a node.
struct error *experiment_connect(struct experiment *experiment, const struct strings *hosts);
// The same, but hosts that are down are only warned of and noted, if there are others.
struct error *experiment_reach(struct experiment *experiment, const struct strings *hosts);
// Sends a request to every connected node.
struct fanout *experiment_broadcast(struct experiment *experiment, const Wire__Message *request);
