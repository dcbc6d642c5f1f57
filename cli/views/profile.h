// A request for a view of a collector's data, and the running of its query, with a warning for
// whatever the data lacks. It holds copies of all that could change, so any thread may run it.
#pragma once

#include "cli/experiment/target.h"
#include "cli/views/table.h"
#include "db/query/query.h"

// The name of the view that has the readings of every collector.
#define VIEW_OF_ALL_READINGS "metrics"

enum shape {
	SHAPE_ROWS,
	SHAPE_CALLTREE,
	SHAPE_TRACEBACK,
	SHAPE_BUTTERFLY,
	SHAPE_SOURCE,
	SHAPE_TIMELINE,
	SHAPE_LANES,
	SHAPE_AGGREGATIONS,
	SHAPE_CHARTS, // from here on, of metrics
	SHAPE_STEPS,
	SHAPE_READINGS,
	SHAPE_LINES,
	SHAPE_CHANGES,
};

struct profile {
	struct store *store;
	int64_t origin;
	struct strings hosts;		     // the experiment's, by id
	const struct collector **collectors; // likewise
	struct targets targets;
	struct choice *choices;

	const struct view *view;
	bool is_named; // else it is the first collector's
	bool is_every_probe, is_every_metric;
	struct query query;
	enum shape shape;
	struct column *metrics; // of -m
	size_t metric_count;
	bool is_ordered, wants_inclusive; // by those
	size_t limit;			  // of rows, or 0
	size_t lane_steps;
	char *metric_names; // of -m, for metrics
	struct expr *reading_filter;
	bool as_rates, is_rolling;
	char *condition; // of the filter
	bool is_brief;	 // the limit is only the prompt's
	bool has_summary;
	bool is_for_people; // as text, whose rows need not be those of JSON and CSV
	bool is_for_page;   // which draws its own charts
	struct strings warnings;
};

// Begins it, with the threads that the targets mean.
struct error *profile_begin(struct profile *profile, const struct experiment *experiment,
			    const struct targets *targets);
void profile_drop_choice(struct profile *profile, size_t index);
void profile_clear(struct profile *profile);
#define cleanup_profile __attribute__((cleanup(profile_clear)))

struct error *profile_run(struct profile *profile, struct result *ret);
struct error *profile_warn_of_gaps(struct profile *profile, const struct collector *of);
// Says how well the clocks agree, if the view has several hosts.
struct error *profile_describe_clocks(const struct profile *profile, struct table *table);
// Ranks if the chosen processes have them, and otherwise threads.
enum who_level profile_peers(const struct profile *profile);
// Gives the table its title and what it is about.
void profile_describe(const struct profile *profile, const struct result *result,
		      struct table *table);
