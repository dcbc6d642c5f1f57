// Finds the stretch of time that a query is about, and its steps.
#include "db/query/span.h"

#include "base/clock.h"
#include "db/data.h"

#define LAST_SLICE (INT64_MAX / SLICE / 4)

// Widens the slices to hold a table's times, which count per_slice in each.
static void cover_table(struct sql *sql, const char *table, const char *column, int64_t per_slice,
			struct slices *slices)
{
	cleanup_free char *text = xasprintf(
		"SELECT (SELECT min(%1$s) FROM %2$s), (SELECT max(%1$s) FROM %2$s)", column, table);
	sqlite3_stmt *row = sql_query(sql, text, ALONE);
	while (sql_next(sql, row)) {
		if (sql_is_null(row, 0))
			continue;
		slices->first = MIN(slices->first, MAX(sql_int(row, 0) / per_slice, -LAST_SLICE));
		slices->end = MAX(slices->end, MIN(sql_int(row, 1) / per_slice, LAST_SLICE) + 1);
	}
}

// Finds where the data of all collectors begins, and how long it lasts. Sums that were made within
// a process have the time at which they were fetched, so single records can lie outside them.
static void measure(struct sql *sql, const struct query *query, struct result *result)
{
	struct slices slices = { LAST_SLICE, -LAST_SLICE };
	for (size_t id = 1; id <= query->collector_count; id++) {
		cleanup_free char *table = xasprintf("records_%zu", id);
		cover_table(sql, table, "slice", 1, &slices);
	}
	cover_table(sql, "readings", "time", SLICE, &slices);
	cover_table(sql, "log_lines", "time", SLICE, &slices);
	if (query->covers_snapshots)
		cover_table(sql, "stack_snapshots", "time", SLICE, &slices);
	sqlite3_stmt *row =
		sql_query(sql, "SELECT id FROM collectors WHERE keeps_events AND id <= ?",
			  WITH(INT(query->collector_count)));
	while (sql_next(sql, row)) {
		cleanup_free char *table = xasprintf("singles_%jd", sql_int(row, 0));
		cover_table(sql, table, "time", SLICE, &slices);
	}
	result->first = slices.first < slices.end ? slices.first * SLICE : 0;
	result->length = MAX(slices.end - slices.first, 0) * SLICE;
}

// Sets *time, since the origin, to that of a breakpoint's hit. A bound that names no particular hit
// means the first one after the time that *time has on entry.
static struct error *find_hit(struct sql *sql, const struct bound *bound, int64_t *time)
{
	bool found = false;
	sqlite3_stmt *row =
		sql_query(sql,
			  "SELECT time FROM events WHERE kind = 'breakpoint' AND breakpoint = ? "
			  "AND time > ? ORDER BY time LIMIT 1 OFFSET ?",
			  WITH(INT(bound->breakpoint), INT(bound->hit ? INT64_MIN : *time),
			       INT(MAX(bound->hit, 1) - 1)));
	while (sql_next(sql, row)) {
		*time = sql_int(row, 0);
		found = true;
	}
	if (!found)
		return error_new("breakpoint #%u has no such hit\n  list -v events shows the hits.",
				 bound->breakpoint);
	return NULL;
}

static struct error *resolve(struct sql *sql, const struct span *span, const struct bound *bound,
			     const struct result *result, int64_t *time)
{
	if (bound->breakpoint)
		return find_hit(sql, bound, time);
	if (span->is_absolute) {
		*time = bound->time;
		return NULL;
	}
	__int128 offset =
		span->is_share ? (__int128)bound->time * result->length / SECOND : bound->time;
	if (offset < 0)
		offset = MAX(result->length + offset, 0);
	*time = result->first + (int64_t)MIN(offset, result->length);
	return NULL;
}

// Returns the shortest round step, 100 ms times 1, 2, 5, 10 and so on, that cuts the length into at
// most `most` steps and is at least `least`.
static int64_t round_step(int64_t length, size_t most, int64_t least)
{
	int64_t step = SLICE;
	for (int i = 0; (size_t)((length + step - 1) / step) > most || step < least; i++)
		step = i % 3 == 1 ? step / 2 * 5 : step * 2;
	return step;
}

struct error *span_find(struct sql *sql, const struct query *query, struct result *result)
{
	const struct span *span = &query->span;
	const struct grouping *grouping = &query->grouping;
	measure(sql, query, result);
	int64_t end = result->first + result->length;
	int64_t from = INT64_MIN;
	int64_t to = end;
	int64_t grain = grouping->singly ? 1 : SLICE;
	if (span->given) {
		TRY(resolve(sql, span, &span->from, result, &from));
		to = from;
		TRY(resolve(sql, span, &span->to, result, &to));
	}
	from = MIN(MAX(from, result->first), end) - result->first;
	to = MIN(MAX(to, result->first), end) - result->first;
	result->from = from / grain * grain;
	result->to = MAX((to + grain - 1) / grain * grain, result->from);
	int64_t least_step = grouping->series ? query->least_step : 0;
	size_t most_steps = grouping->steps ?: grouping->series;
	if (most_steps)
		result->step = round_step(result->to - result->from, most_steps, least_step);
	if (grouping->series)
		result->step_count = (result->to - result->from + result->step - 1) / result->step;
	if (span->shows_absolute) {
		result->from += result->first;
		result->to += result->first;
		result->begin = result->first;
		result->length += result->first;
		result->first = 0;
	}
	return NULL;
}

struct span query_subspan(const struct query *query, int64_t from, int64_t to)
{
	return (struct span){ .given = true,
			      .is_absolute = query->span.shows_absolute,
			      .shows_absolute = query->span.shows_absolute,
			      .from.time = from,
			      .to.time = to };
}

struct error *query_find_span(struct store *store, const struct query *query, struct result *ret)
{
	struct error *err = span_find(store_lock(store), query, ret);
	return error_first(store_unlock(store), err);
}
