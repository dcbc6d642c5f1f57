// A profile is the request for one view: which data, in which shape, for which reader. It holds
// copies of all that could change in the experiment, so any thread may run it.
#pragma once

#include "cli/experiment/target.h"
#include "cli/views/tables/table.h"
#include "db/query/query.h"

// The name of the view that has the readings of every collector.
#define VIEW_OF_ALL_READINGS "metrics"

// And that of expStack's snapshots.
#define VIEW_OF_SNAPSHOTS "snapshot"

struct shape;

// The part of an experiment that a view looks at. profile_begin fills it in.
struct view_scope {
	struct store *store;
	int64_t origin;			     // the experiment's creation, since 1970
	struct strings hosts;		     // all of the experiment's, in order of id
	const struct collector **collectors; // likewise; the query has their number
	struct targets targets;
	struct choice *choices; // the processes that the targets mean; the query has their number
	char *lag;		// a warning that their hosts still hold the latest sums, or NULL
};

// What the view's name and condition have selected, besides the query's collector.
struct view_subject {
	const struct view *view; // one of the collector's
	bool is_named;		 // if not, the view is the first collector's
	bool is_every_probe;	 // all probes of the collector's type
	bool is_every_metric;	 // the readings of all collectors
	bool expects_stacks;	 // it deserves a warning if the data has none
	char *condition;	 // the text after "where", or NULL
};

// A figure that is worked out from a row's sums.
struct formula {
	char *name;
	struct expr *expr;
};

// The figures that -m has chosen in a view of sums, and those that the view itself lists.
struct chosen_figures {
	struct column *columns;
	size_t count;
	bool is_ordered; // one of them has set the query's order
	bool wants_inclusive;
	unsigned listed_fields; // a set, or 0 if the view lists none
	struct formula *formulas;
	size_t formula_count;
};

// What -m and the condition have chosen in a view of readings.
struct chosen_readings {
	char *names; // of metrics, with commas; or NULL for all
	struct expr *filter;
	bool as_rates;
	bool only_numbers; // -v metrics: not the lines of a log
	bool by_host;	   // -v hosts: a comparison keeps the hosts apart
	bool is_rolling;   // only the latest steps are shown, as in a live table
};

enum sort_direction {
	SORT_USUAL, // texts go up, and figures down
	SORT_UP,
	SORT_DOWN,
};

// Who reads the view, and how much of it they want.
struct view_display {
	char *search; // NULL, or the text that a row must have
	char *sort;   // NULL, or the key of the column that orders the rows
	enum sort_direction sort_direction;
	size_t limit;	    // of rows, or 0
	size_t steps;	    // of time, for a shape that divides the span itself
	bool is_brief;	    // the limit is the prompt's default, and was not typed
	bool has_summary;   // a row of totals is wanted
	bool is_for_people; // as text, whose rows may differ from those of JSON and CSV
	bool is_for_page;   // the page draws its own charts
};

struct profile {
	struct view_scope scope;
	struct view_subject subject;
	const struct shape *shape;
	struct query query;
	struct chosen_figures figures;
	struct chosen_readings readings;
	struct view_display display;
	struct strings warnings; // about what the data lacks
};

// Fills in the profile's scope, with the threads that the targets mean.
struct error *profile_begin(struct profile *profile, const struct experiment *experiment,
			    const struct targets *targets);
// Takes a process out of the view. The last choice moves into its place.
void profile_drop_choice(struct profile *profile, size_t index);
void profile_clear(struct profile *profile);
#define cleanup_profile __attribute__((cleanup(profile_clear)))

// Runs the query, and adds a warning for whatever its data lacks.
struct error *profile_run(struct profile *profile, struct result *ret);
// Adds a warning for each loss of the collector's that concerns the chosen hosts and processes.
struct error *profile_warn_of_gaps(struct profile *profile, const struct collector *of);
// Says how well the clocks agree, if the view has several hosts.
struct error *profile_describe_clocks(const struct profile *profile, struct table *table);
// Returns what to compare by default: ranks if the chosen processes have them, and otherwise
// threads.
enum who_level profile_peers(const struct profile *profile);
// Sets the table's title, and its "about" for JSON.
void profile_describe(const struct profile *profile, const struct result *result,
		      struct table *table);
