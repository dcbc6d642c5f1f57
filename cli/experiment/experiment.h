// An open experiment. The shell alone knows what is wanted of each process; it tells the agents all
// of that whenever any of it changes, so that they have no history to get wrong.
#pragma once

#include "cli/experiment/hooking.h"
#include "cli/experiment/jobs.h"
#include "cli/experiment/members.h"
#include "cli/experiment/nodes.h"
#include "cli/experiment/runstate.h"
#include "cli/experiment/storage.h"
#include "cli/experiment/streams.h"
#include "cli/experiment/unattended.h"
#include "db/record.h"

struct experiment {
	uint32_t id;	  // as the user knows it; the id of a failed expCreate is used again
	uint32_t wire_id; // as the agents know it; never used again
	struct workspace *workspace;
	struct fleet *fleet;
	struct store *store;
	bool is_changing; // a transaction is under way

	// What the user has asked for.
	struct settings settings;
	struct hooking hooking;
	bool disabled; // by expDisable
	struct strings debug_paths;
	struct strings source_paths;
	struct collector **collectors; // a collector's id is its index plus 1
	size_t collector_count;
	struct breakpoint **breakpoints;
	size_t breakpoint_count;

	// Each of these is kept by the file of the same name.
	struct node_table nodes;
	struct member_table members;
	struct runstate runstate;
	struct storage storage;
	struct stream_table streams;
	struct job_table jobs;
	struct unattended unattended;
};

// Adds an empty experiment to the workspace. The experiment takes over the store.
struct experiment *experiment_new(struct workspace *workspace, struct store *store,
				  const struct settings *settings);
// Starts an experiment in a new, unsaved file.
struct error *experiment_create(struct workspace *workspace, const struct settings *settings,
				struct experiment **ret);
// Opens a saved experiment. A temporary file is a copy, and is deleted with the experiment.
struct error *experiment_restore(struct workspace *workspace, const char *path, bool temporary,
				 struct experiment **ret);
// Call after the experiment's processes have been released.
struct error *experiment_close(struct experiment *experiment, bool discard_unsaved);
struct experiment *experiment_find(const struct workspace *workspace, uint32_t id);

// Nanoseconds since the experiment was created.
int64_t experiment_now(const struct experiment *experiment);
// The same for a time that an agent has given, which is taken to be no later than now.
int64_t experiment_time_of(const struct experiment *experiment, int64_t time);
void experiment_note_at(struct experiment *experiment, int64_t time, const char *kind,
			const struct member *member, const char *detail);
// Records an event at the present time. The member and the detail may be NULL.
void experiment_note(struct experiment *experiment, const char *kind, const struct member *member,
		     const char *detail);
