// What a later shell needs in order to carry on with collection that has outlived this one: its
// terms, the jobs that are followed, and how far each agent's stream has been stored.
//
// The tables are made when they are first needed. No view reads them.
#pragma once

#include "base/idset.h"
#include "db/feed.h"
#include "db/store.h"

struct unattended_terms {
	int64_t duration; // for how long collection goes on without a shell; 0 if it does not
	char *spool_dir;  // "" for each agent's own folder
	int64_t spool_size;
};

struct unattended_record {
	struct unattended_terms terms;
	int64_t key; // names the collection on the hosts; 0 if there is none
	uint32_t wire_id;
	int hooks; // the experiment's parameters, with which the agents' collectors have started
	bool trusts_seccomp;
};

// A Slurm job whose tasks join as they start.
struct job_record {
	char *job;		     // as typed, without its login host
	char *login;		     // the host that can ask Slurm
	struct strings hosts, names; // that its tasks must have, unless empty
	struct idset ranks;	     // likewise
	struct rules rules;	     // that they get
	int64_t since;		     // when the experiment began to follow it
	bool is_over;
};

void job_record_clear(struct job_record *job);

// All that one agent has gathered for the experiment, as numbered messages.
struct stream_record {
	int64_t id;
	uint32_t host;
	char *boot_id;
	uint64_t sequence; // of the last message
	int64_t heard;	   // the time up to which that has told of everything
	bool is_running;   // the agent has not said that it has stopped
	uint64_t singles;  // how many single events it has had
	struct feed_counts counts;
	struct feed *feed;
};

void unattended_record(struct store *store, const struct unattended_record *record);
// Queues the removal of the terms and of all streams.
void unattended_record_end(struct store *store);
// Replaces the job at this position in the experiment's list. NULL removes it and those after it.
void unattended_record_job(struct store *store, size_t position, const struct job_record *job);
// Call within the change that stores the stream's last message. `recorded` is what the last such
// call had as counts.
void unattended_write_stream(struct sql *sql, const struct stream_record *stream,
			     const struct feed_counts *recorded);

struct unattended_state {
	struct unattended_record record;
	struct job_record *jobs;
	size_t job_count;
	struct stream_record *streams;
	size_t stream_count;
};

// Refuses a state that does not fit the definition.
struct error *unattended_load(struct store *store, const struct definition *definition,
			      struct unattended_state *ret);
void unattended_state_clear(struct unattended_state *state);
