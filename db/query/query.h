// The query layer: from a request (collector, grouping, threads, time span) to groups of sums.
// Whatever shows data renders this.
#pragma once

#include <stdatomic.h>

#include "base/hash.h"
#include "base/selection.h"
#include "db/model.h"
#include "db/query/catalog.h"
#include "db/query/python.h"

struct group;

// A set of a collector's fields has a bit for each field's index.
static inline bool fields_contain(unsigned fields, size_t index)
{
	return fields & 1U << index;
}

enum who_level {
	WHO_NONE,
	WHO_STEP, // of a Slurm job
	WHO_HOST,
	WHO_PROCESS,
	WHO_RANK,
	WHO_THREAD,
};

// What sets one group apart from another: any of these together.
struct grouping {
	enum code_level code;
	enum who_level who;
	unsigned fields; // a set of key fields
	size_t steps;	 // time is cut into at most this many steps, of a round length
	bool singly;	 // no sums, but the single records
	// For statements: innermost code that has no lines gets a group for each line that called
	// it. That line becomes the code's caller.
	bool by_call_site;

	// These set nothing apart, but say more about each group.
	enum who_level across; // how it is spread over hosts, processes, ranks or threads
	unsigned typical;      // a set of key fields: their values in its largest part
	size_t series;	       // how it is spread over at most this many steps of time
};

// A process, and which of its threads.
struct choice {
	struct process process; // a copy, with no boot id and no rules

	const char *host;
	const struct selection *threads;
	bool is_alone; // the experiment has no other process on its host
};

// One end of a span.
struct bound {
	int64_t time;	     // since the experiment's first data; if negative, before its last
	uint32_t breakpoint; // if not 0, the bound is a hit of this breakpoint
	uint32_t hit;	     // which hit, from 1; 0 is the first one after the span's start
};

struct span {
	bool given;
	bool is_share;	     // times are in billionths of the whole
	bool is_absolute;    // times count from the experiment's origin
	bool shows_absolute; // the result's times count from the origin too
	struct bound from, to;
};

struct query {
	const struct collector *collector;
	size_t collector_count; // of the experiment, whose first data may be another's
	size_t order;		// the field that sorts the groups
	bool by_inclusive;	// sort by the figures that include callees
	struct filter *filter;	// or NULL
	bool is_unfitted;	// samples keep their own time, and the unsampled may be negative
	bool for_tree;		// the filter's tests of sums are left to the tree's nodes
	struct grouping grouping;
	enum shown_frames frames; // the filter still sees them all
	const struct choice *choices;
	size_t choice_count;
	struct span span;
	bool covers_snapshots;	  // expStack's count as data, when the span is worked out
	struct strings functions; // globs that limit the code; none means all
	char *quantity;		  // NULL, or the only value of that role's key to take
	unsigned needed_fields;	  // 0, or a set: a group is left out if it has 0 in all of these
	size_t most_singles;	  // the limit of single records, or 0 for none
	// Gets each single record in order of time, in place of the result.
	void (*visit)(void *context, const struct group *record, const int64_t *values);
	void *context;
	int64_t least_step; // of a series
	const atomic_bool *cancelled;
};

struct step {
	int64_t value, readings; // with no readings, there is no value
};

// How a group's figure divides among its parts.
struct spread {
	const struct group *lowest, *highest;
	double least, most, sum;
	size_t count;
};

struct group {
	// What the grouping does not use is 0.
	struct group_key {
		const struct code *code;
		int64_t who, time, fields[EXPSH_MAX_KEYS];
		int64_t is_hidden; // by the filter, but still part of the totals
	} key;
	const struct choice *choice; // its process, or any one of its host's
	const struct thread *thread;
	const char *texts[EXPSH_MAX_KEYS]; // of the keys, in their order

	bool has_own, has_inclusive;
	const void *visitor; // the last sum that was added to `inclusive`
	int64_t *inclusive;  // the figures including callees
	struct step *series; // of the field that sorts
	struct spread *spread;
	const struct group *largest; // the part whose typical keys the group has
	UT_hash_handle hh;
	int64_t values[];
};

struct result {
	struct group **groups; // in order of time, then of any histogram, then largest first
	size_t count;
	bool has_more;		   // single records are left out by most_singles
	bool has_other_quantities; // records of those were left out
	bool has_stacks;
	bool has_python, has_hidden_frames;
	double truncated;		  // the share whose stacks are cut short
	int64_t totals[EXPSH_MAX_FIELDS]; // also of what the functions leave out
	struct threads threads;
	struct chosen *chosen; // of those threads, by id
	size_t threads_chosen, threads_with_data;
	// The moment from which the result's times count, since the experiment's origin. It is that
	// of the first data, or 0 if the span shows_absolute.
	int64_t first;
	int64_t from, to, step;
	int64_t begin, length;	       // all the data lies between these
	size_t step_count;	       // of each series
	struct group *parts, *members; // the groups that spreads point to
	struct group *key_parts;       // the groups that `largest` points to
	struct codebook book;
};

struct chosen {
	const struct thread *thread;
	const struct choice *choice;
	bool has_data;
	UT_hash_handle hh;
};

struct error *query_run(struct store *store, const struct query *query, struct result *ret);
// Fills in only the result's times.
struct error *query_find_span(struct store *store, const struct query *query, struct result *ret);
// The span between two times of the query's result, for a further query whose times count alike.
struct span query_subspan(const struct query *query, int64_t from, int64_t to);
void result_clear(struct result *result);
#define cleanup_result __attribute__((cleanup(result_clear)))

// The text of one of a group's key fields.
const char *group_text(const struct collector *collector, const struct group *group, size_t field);

// Returns the group's value in the field that sorts, as it is shown.
double group_figure(const struct query *query, const struct group *group);
// Returns the values' share of the result's total, in percent.
double result_share(const struct query *query, const struct result *result, const int64_t *values);
