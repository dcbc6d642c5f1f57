// Scaling runs: a comparison whose sides are runs of one problem on different numbers of ranks.
//
// A run is judged by its elapsed time. A row is judged by its slowest rank, which the others wait
// for: a mean would hide a serial part that only one rank does.
#pragma once

#include "cli/views/compare.h"

// How one row scales. Its times are those of the slowest rank, one for each side.
struct scaling {
	const double *times;
	double lost;	 // on the side with the most ranks, the time beyond perfect scaling
	bool is_noise;	 // sampling noise explains `lost`
	size_t stops_at; // the number of ranks beyond which more do not help, or 0
};

// Whether the sides are runs with different numbers of ranks.
bool scaling_applies(const struct comparison *comparison);
// Whether the view's rows can be judged too: they are times, and not by rank, thread or step of
// time.
bool scaling_suits_rows(const struct query *query);
// Sets the side's elapsed time: from when the collector first covered a chosen thread to when it
// last did, within the span, and without pauses.
struct error *scaling_measure(struct side *side, const struct result *result);
// `periods` has the time that one sample stands for on each side, or 0 for exact figures.
struct scaling scaling_judge(const struct comparison *comparison, const double *times,
			     const double *periods);

// Sets speedup_N and efficiency_N for each side, and lost and stops_at.
void scaling_set(json_t *row, const struct comparison *comparison, const struct scaling *scaling);
// Adds the columns of one side's time and speed-up.
void scaling_add_side_columns(const struct comparison *comparison, size_t side,
			      struct table *table);
void scaling_add_verdict_columns(struct table *table);
// Says in the footer how rows are judged.
void scaling_explain_rows(const struct query *query, struct table *table);
// Returns a heading such as "4 ranks".
char *scaling_label(const struct comparison *comparison, size_t side);
// Adds each run's elapsed time, speed-up and efficiency to the table's title and to its "sides".
void scaling_describe(const struct comparison *comparison, struct table *table);
