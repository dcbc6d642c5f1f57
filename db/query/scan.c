// The first half of a query: sums by frame or by thread.
#include "db/query/scan.h"

#include "base/aggregate.h"
#include "base/clock.h"
#include "db/schema.h"

// Records are read in pieces of about this many, so that commits and Ctrl-C get in between.
enum {
	ROWS_A_PIECE = 200000
};
#define LAST_SLICE (INT64_MAX / SLICE / 4)

void scan_combine(const struct collector *collector, int64_t *into, bool is_first,
		  const int64_t *values)
{
	for (size_t i = 0; i < collector->field_count; i++)
		into[i] = is_first ? values[i]
				   : aggregate_combine(collector->fields[i].aggregate, into[i],
						       values[i]);
}

static struct sum *find(struct sum *table, int64_t id)
{
	struct sum *sum;
	HASH_FIND(hh, table, &id, sizeof(id), sum);
	return sum;
}

static struct sum *find_or_add(struct sum **table, int64_t id)
{
	struct sum *sum = find(*table, id);
	if (!sum) {
		sum = NEW(struct sum, .id = id);
		HASH_ADD(hh, *table, id, sizeof(id), sum);
	}
	return sum;
}

static void add_row(const struct collector *collector, struct sum *sum, sqlite3_stmt *row, int keys)
{
	int64_t values[EXPSH_MAX_FIELDS];
	for (int i = 0; i < (int)collector->field_count; i++)
		values[i] = sql_int(row, keys + i);
	scan_combine(collector, sum->values, !sum->has_data, values);
	sum->has_data = true;
}

static int compare_choices(const void *a, const void *b)
{
	return COMPARE(((const struct choice *)a)->process, ((const struct choice *)b)->process);
}

// Both lists are in order of process. Gives the processes that were chosen whole, if all were.
static bool choose_threads(const struct query *query, const struct threads *threads,
			   struct scan *scan, struct idset *whole)
{
	cleanup_free struct choice *choices =
		xmemdup(query->choices, query->choice_count * sizeof(*choices));
	array_sort(choices, query->choice_count, sizeof(*choices), compare_choices);
	const struct choice *first = choices, *end = choices + query->choice_count;
	array_each(thread, threads->items, threads->count) {
		while (first < end && first->process < thread->process)
			first++;
		for (const struct choice *choice = first;
		     choice < end && choice->process == thread->process; choice++) {
			if (!selection_matches(choice->threads, thread->number, thread->tid,
					       thread->name))
				continue;
			struct sum *sum = find_or_add(&scan->threads, thread->id);
			sum->thread = thread;
			sum->host = choice->host;
		}
	}
	array_each(choice, choices, query->choice_count) {
		if (!selection_is_all(choice->threads))
			return false;
		idset_add(whole, choice->process, choice->process);
	}
	return true;
}

static int64_t to_slice(const struct span *span, int64_t value, int64_t slices, bool round_up)
{
	__int128 time = span->is_share ? (__int128)value * slices * SLICE / SECOND : value;
	return (int64_t)MIN((time + round_up * (SLICE - 1)) / SLICE, slices);
}

// The slices that the span touches.
static void find_slices(struct sql *sql, const struct query *query, struct result *result,
			int64_t *from, int64_t *to)
{
	int64_t first = LAST_SLICE, end = 0;
	for (size_t id = 1; id <= query->collector_count; id++) {
		cleanup_free char *text =
			xasprintf("SELECT (SELECT min(slice) FROM records_%1$zu), "
				  "(SELECT max(slice) FROM records_%1$zu)",
				  id);
		sqlite3_stmt *row = sql_query(sql, text, ALONE);
		while (sql_next(sql, row)) {
			if (sql_is_null(row, 0))
				continue;
			first = MIN(first, MAX(sql_int(row, 0), 0));
			end = MAX(end, MIN(sql_int(row, 1), LAST_SLICE) + 1);
		}
	}
	first = MIN(first, end);
	const struct span *span = &query->span;
	*from = span->given ? to_slice(span, span->from, end - first, false) : 0;
	*to = span->given ? to_slice(span, span->to, end - first, true) : end - first;
	result->from = *from * SLICE;
	result->to = *to * SLICE;
	*from += first;
	*to += first;
}

static void read_totals(struct sql *sql, const struct query *query, const struct idset *whole,
			struct scan *scan)
{
	cleanup_free char *by_thread = schema_select_data(query->collector, TABLE_BY_THREAD);
	sqlite3_stmt *row = sql_query(sql, by_thread, ALONE);
	for (struct sum *sum; sql_next(sql, row);)
		if ((sum = find(scan->threads, sql_int(row, 0))))
			add_row(query->collector, sum, row, 1);
	if (query->grouping >= BY_HOST)
		return;
	cleanup_free char *by_frame = schema_select_data(query->collector, TABLE_BY_FRAME);
	for (row = sql_query(sql, by_frame, ALONE); sql_next(sql, row);)
		if (idset_contains(whole, sql_int(row, 0)))
			add_row(query->collector, find_or_add(&scan->frames, sql_int(row, 1)), row,
				2);
}

// Gives the slice at which the next piece begins.
static int64_t read_piece(struct sql *sql, const struct query *query, int64_t from, int64_t to,
			  struct scan *scan)
{
	cleanup_free char *text = schema_select_data(query->collector, TABLE_RECORDS);
	sqlite3_stmt *row = sql_query(sql, text, WITH(INT(from), INT(to)));
	struct sum *thread = NULL;
	for (int64_t count = 0, slice = from; sql_next(sql, row); count++) {
		if (count >= ROWS_A_PIECE && sql_int(row, 0) > slice) {
			sqlite3_reset(row);
			return slice + 1;
		}
		slice = MAX(slice, sql_int(row, 0));
		if (!thread || thread->id != sql_int(row, 1))
			thread = find(scan->threads, sql_int(row, 1));
		if (!thread)
			continue;
		add_row(query->collector, thread, row, 3);
		if (query->grouping < BY_HOST)
			add_row(query->collector, find_or_add(&scan->frames, sql_int(row, 2)), row,
				3);
	}
	return to;
}

struct error *scan_run(struct store *store, const struct query *query, struct result *result,
		       struct scan *ret)
{
	cleanup_idset struct idset whole = { 0 };
	bool are_whole = choose_threads(query, &result->threads, ret, &whole);
	bool has_totals = !query->span.given && (are_whole || query->grouping >= BY_HOST);
	int64_t from, to;
	struct sql *sql = store_lock(store);
	find_slices(sql, query, result, &from, &to);
	if (has_totals)
		read_totals(sql, query, &whole, ret);
	TRY(store_unlock(store));
	while (!has_totals && from < to) {
		if (*query->cancelled)
			return error_new("interrupted");
		from = read_piece(store_lock(store), query, from, to, ret);
		TRY(store_unlock(store));
	}
	return NULL;
}

void scan_clear(struct scan *scan)
{
	hash_free(scan->threads, free);
	hash_free(scan->frames, free);
}
