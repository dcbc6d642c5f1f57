// Speed-up and efficiency of runs, and of their rows.
#include "cli/views/compare_scaling.h"

#include <math.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "cli/views/figures.h"
#include "cli/views/rows.h"
#include "cli/views/tables/units.h"

// More ranks help a row if its time falls by at least this part of what perfect scaling would give.
#define LEAST_GAIN 0.5
// Lost time within this many standard errors is put down to sampling.
#define NOISE_ERRORS 3

bool scaling_applies(const struct comparison *comparison)
{
	bool differ = false;
	array_each(side, comparison->sides, comparison->count) {
		if (!side->run.ranks)
			return false;
		differ |= side->run.ranks != comparison->sides->run.ranks;
	}
	return differ;
}

bool scaling_suits_rows(const struct query *query)
{
	bool is_time = rows_kind(&query->collector->fields[query->order]) == COLUMN_SECONDS;
	return is_time && figures_have_shares(query) && !query->grouping.who &&
	       !query->grouping.steps;
}

// Times count from the experiment's origin.
struct interval {
	int64_t from, to;
};

static int64_t overlap(struct interval a, struct interval b)
{
	int64_t from = MAX(a.from, b.from);
	int64_t to = MIN(a.to, b.to);
	return to > from ? to - from : 0;
}

// The interval is empty if no chosen thread was covered.
static struct error *find_covered(const struct profile *profile, const struct result *result,
				  struct interval *ret)
{
	cleanup_listing struct listing coverage = { 0 };
	TRY(catalog_coverage(profile->scope.store, &coverage));
	*ret = (struct interval){ NEVER, 0 };
	array_each(item, coverage.items, coverage.count) {
		struct chosen *chosen;
		HASH_FIND(hh, result->chosen, &item->number[1], sizeof(int64_t), chosen);
		if (!chosen || item->number[0] != profile->query.collector->id)
			continue;
		ret->from = MIN(ret->from, item->number[2]);
		ret->to = MAX(ret->to, item->number[3]);
	}
	return NULL;
}

static struct error *sum_pauses(struct store *store, struct interval within, int64_t *ret)
{
	cleanup_listing struct listing events = { 0 };
	TRY(catalog_events(store, &events));
	int64_t paused_at = NEVER;
	array_each(event, events.items, events.count) {
		int64_t time = event->number[0];
		if (!strcmp(event->text[0], "pause")) {
			paused_at = MIN(paused_at, time);
		} else if (!strcmp(event->text[0], "resume")) {
			*ret += overlap(within, (struct interval){ paused_at, time });
			paused_at = NEVER;
		}
	}
	*ret += overlap(within, (struct interval){ paused_at, NEVER });
	return NULL;
}

struct error *scaling_measure(struct side *side, const struct result *result)
{
	struct profile *profile = &side->profile;
	struct interval covered;
	TRY(find_covered(profile, result, &covered));
	struct interval span = { 0, NEVER };
	if (profile->query.span.given)
		span = (struct interval){ result->first + result->from,
					  result->first + result->to };
	else if (!side->run.has_ended)
		strings_add(&profile->warnings,
			    "not all ranks were seen to end, so the elapsed time "
			    "is only how long they were watched");
	struct interval both = { MAX(covered.from, span.from), MIN(covered.to, span.to) };
	int64_t paused = 0;
	TRY(sum_pauses(profile->scope.store, both, &paused));
	side->run.elapsed = (double)(overlap(covered, span) - paused) / SECOND;
	return NULL;
}

static double ranks_of(const struct comparison *comparison, size_t side)
{
	return (double)comparison->sides[side].run.ranks;
}

// Returns the first side that has the most ranks below the limit, or -1.
static ssize_t largest_below(const struct comparison *comparison, double limit)
{
	ssize_t largest = -1;
	for (size_t i = 0; i < comparison->count; i++) {
		double ranks = ranks_of(comparison, i);
		if (ranks < limit && (largest < 0 || ranks > ranks_of(comparison, largest)))
			largest = (ssize_t)i;
	}
	return largest;
}

static size_t smallest_side(const struct comparison *comparison)
{
	size_t smallest = 0;
	for (size_t i = 1; i < comparison->count; i++)
		if (ranks_of(comparison, i) < ranks_of(comparison, smallest))
			smallest = i;
	return smallest;
}

// Goes down from the largest run, for as long as the step up to it has not helped.
static size_t find_stop(const struct comparison *comparison, const double *times)
{
	size_t stops_at = 0;
	ssize_t larger = largest_below(comparison, INFINITY);
	for (;;) {
		ssize_t smaller = largest_below(comparison, ranks_of(comparison, larger));
		if (smaller < 0)
			return stops_at;
		double ratio = ranks_of(comparison, smaller) / ranks_of(comparison, larger);
		double perfect_gain = times[smaller] * (1 - ratio);
		if (times[smaller] - times[larger] >= LEAST_GAIN * perfect_gain)
			return stops_at;
		stops_at = comparison->sides[smaller].run.ranks;
		larger = smaller;
	}
}

struct scaling scaling_judge(const struct comparison *comparison, const double *times,
			     const double *periods)
{
	size_t smallest = smallest_side(comparison);
	size_t largest = largest_below(comparison, INFINITY);
	double ratio = ranks_of(comparison, smallest) / ranks_of(comparison, largest);
	struct scaling scaling = { .times = times,
				   .lost = times[largest] - times[smallest] * ratio };
	// A time of n samples has the variance of a Poisson count: n periods squared.
	double variance = times[largest] * periods[largest] +
			  times[smallest] * periods[smallest] * ratio * ratio;
	scaling.is_noise = variance > 0 && fabs(scaling.lost) <= NOISE_ERRORS * sqrt(variance);
	if (!scaling.is_noise)
		scaling.stops_at = find_stop(comparison, times);
	return scaling;
}

// Returns NAN unless both sides have a time.
static double speedup_of(double baseline, double time)
{
	return baseline > 0 && time > 0 ? baseline / time : NAN;
}

// In percent.
static double efficiency_of(const struct comparison *comparison, size_t side, double speedup)
{
	return 100 * speedup * ranks_of(comparison, 0) / ranks_of(comparison, side);
}

void scaling_set(json_t *row, const struct comparison *comparison, const struct scaling *scaling)
{
	for (size_t i = 0; i < comparison->count; i++) {
		double speedup = speedup_of(scaling->times[0], scaling->times[i]);
		compare_set(row, "speedup", i, json_real(speedup));
		compare_set(row, "efficiency", i, json_real(efficiency_of(comparison, i, speedup)));
		cleanup_free char *key = compare_key("speedup", i);
		if (!isnan(speedup))
			row_show(row, key, "%.2f", speedup);
	}
	json_object_set_new(row, "lost", json_real(scaling->lost));
	cleanup_free char *lost = units_format_change(COLUMN_SECONDS, scaling->lost);
	row_show(row, "lost", "%s %s", lost, scaling->is_noise ? "~" : " ");
	size_t stops_at = scaling->stops_at;
	json_object_set_new(row, "stops_at",
			    stops_at ? json_integer((json_int_t)stops_at) : json_null());
	if (stops_at)
		row_show(row, "stops_at", "%zu rank%s", stops_at, plural(stops_at));
	else
		row_show(row, "stops_at", "%s", "");
}

char *scaling_label(const struct comparison *comparison, size_t side)
{
	const struct side *own = &comparison->sides[side];
	size_t ranks = own->run.ranks;
	array_each(other, comparison->sides, comparison->count)
		if (other != own && other->run.ranks == ranks)
			return xasprintf("%s, %zu rank%s", own->label, ranks, plural(ranks));
	return xasprintf("%zu rank%s", ranks, plural(ranks));
}

void scaling_add_side_columns(const struct comparison *comparison, size_t side, struct table *table)
{
	cleanup_free char *time = compare_key("max", side);
	table_add_column(table, time, COLUMN_SECONDS)->label = scaling_label(comparison, side);
	cleanup_free char *speedup = compare_key("speedup", side);
	if (side)
		table_add_column(table, speedup, COLUMN_NUMBER)->label = xstrdup("speed-up");
}

void scaling_add_verdict_columns(struct table *table)
{
	table_add_column(table, "lost", COLUMN_SECONDS);
	table_add_column(table, "stops_at", COLUMN_TEXT)->label = xstrdup("stops at");
}

void scaling_explain_rows(const struct query *query, struct table *table)
{
	static const char *const owners[] = { [WHO_STEP] = "step",
					      [WHO_HOST] = "host",
					      [WHO_PROCESS] = "process",
					      [WHO_RANK] = "rank",
					      [WHO_THREAD] = "thread" };
	table_add_to_footer(table,
			    "A row goes by its slowest %s. Lost is its time beyond perfect scaling "
			    "in the largest run.",
			    owners[query->grouping.across]);
}

void scaling_describe(const struct comparison *comparison, struct table *table)
{
	struct buffer title = { 0 };
	buffer_printf(&title, "%s", table->title);
	for (size_t i = 0; i < comparison->count; i++) {
		const struct side *side = &comparison->sides[i];
		const struct run *run = &side->run;
		double speedup = speedup_of(comparison->sides->run.elapsed, run->elapsed);
		double efficiency = efficiency_of(comparison, i, speedup);
		json_object_update_new(json_array_get(json_object_get(table->about, "sides"), i),
				       json_pack("{sI sf so? so?}", "ranks", (json_int_t)run->ranks,
						 "elapsed", run->elapsed, "speedup",
						 json_real(speedup), "efficiency",
						 json_real(efficiency)));
		cleanup_free char *elapsed = units_format(COLUMN_SECONDS, run->elapsed);
		buffer_printf(&title, "\n%s: %zu rank%s, elapsed %s", side->label, run->ranks,
			      plural(run->ranks), elapsed);
		if (i && !isnan(speedup))
			buffer_printf(&title, ", speed-up %.2f, efficiency %.0f%%", speedup,
				      efficiency);
	}
	free(table->title);
	table->title = buffer_take(&title);
}
