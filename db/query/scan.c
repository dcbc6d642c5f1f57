// The first half of a query: reads the cheapest table that can answer it.
#include "db/query/scan.h"

#include "base/aggregate.h"
#include "base/clock.h"
#include "db/data.h"

// Rows are read in pieces of about this many, so that commits get in between.
enum {
	ROWS_A_PIECE = 200000,
	ROWS_A_GLANCE = 4096
};

#define LAST_SLICE (INT64_MAX / SLICE / 4)

struct scan {
	const struct query *query;
	struct result *result;
	struct choice const **by_process; // sorted
	bool needs_frames, has_totals;
	struct chosen *recent;
	struct group *sums;
};

struct group *scan_group(struct group **table, const struct collector *collector,
			 const struct group *like, const int64_t *values)
{
	struct group *group;
	HASH_FIND(hh, *table, &like->key, sizeof(like->key), group);
	if (group)
		return group;
	group = xcalloc(1, sizeof(*group) + 2 * collector->field_count * sizeof(*values));
	*group = (struct group){ .key = like->key,
				 .choice = like->choice,
				 .thread = like->thread,
				 .inclusive = group->values + collector->field_count };
	memcpy(group->texts, like->texts, sizeof(group->texts));
	for (size_t i = 0; i < collector->field_count; i++)
		if (aggregate_is_key(collector->fields[i].aggregate))
			group->values[i] = values[i];
	HASH_ADD(hh, *table, key, sizeof(group->key), group);
	return group;
}

static int compare_choices(const void *a, const void *b)
{
	return COMPARE((*(const struct choice *const *)a)->process->id,
		       (*(const struct choice *const *)b)->process->id);
}

// Both lists are in order of process.
static void choose_threads(struct scan *scan)
{
	struct result *result = scan->result;
	const struct choice **first = scan->by_process, **end = first + scan->query->choice_count;
	array_each(thread, result->threads.items, result->threads.count) {
		while (first < end && (*first)->process->id < thread->process)
			first++;
		for (const struct choice **choice = first;
		     choice < end && (*choice)->process->id == thread->process; choice++) {
			if (!selection_matches((*choice)->threads, thread->number, thread->tid,
					       thread->name))
				continue;
			struct chosen *chosen =
				NEW(struct chosen, .thread = thread, .choice = *choice);
			HASH_ADD_KEYPTR(hh, result->chosen, &thread->id, sizeof(thread->id),
					chosen);
			result->threads_chosen += thread->number >= 0;
			break;
		}
	}
}

static int64_t to_time(const struct span *span, int64_t value, int64_t length)
{
	__int128 time = span->is_share ? (__int128)value * length / SECOND : value;
	return (int64_t)MIN(time, length);
}

// 100 ms times 1, 2, 5, 10 and so on.
static int64_t round_step(int64_t length, size_t most)
{
	int64_t step = SLICE;
	for (int i = 0; (size_t)((length + step - 1) / step) > most; i++)
		step = i % 3 == 1 ? step / 2 * 5 : step * 2;
	return step;
}

static void find_span(struct sql *sql, const struct query *query, struct result *result)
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
	result->first = MIN(first, end) * SLICE;
	const struct span *span = &query->span;
	int64_t length = MAX(end - first, 0) * SLICE, grain = query->grouping.singly ? 1 : SLICE;
	result->from = span->given ? to_time(span, span->from, length) / grain * grain : 0;
	result->to = span->given ? (to_time(span, span->to, length) + grain - 1) / grain * grain
				 : length;
	if (query->grouping.steps)
		result->step = round_step(result->to - result->from, query->grouping.steps);
}

static int64_t who_of(enum who_level level, const struct group *like)
{
	const struct process *process = like->choice->process;
	switch (level) {
	case WHO_HOST:
		return process->host;
	case WHO_PROCESS:
		return process->id;
	case WHO_RANK:
		return process->rank >= 0 ? process->rank : (int64_t)ID_MAX + process->id;
	case WHO_THREAD:
		return like->thread ? like->thread->id : 0;
	default:
		return 0;
	}
}

// Whose row it is. False if that was not chosen.
static bool find_owner(struct scan *scan, enum data_table table, sqlite3_stmt *row,
		       struct group *like)
{
	int64_t id = sql_int(row, table == TABLE_RECORDS || table == TABLE_SINGLES);
	if (table == TABLE_BY_FRAME) {
		const struct choice *wanted =
			&(struct choice){ .process = &(struct process){ .id = id } };
		const struct choice **found =
			bsearch(&wanted, scan->by_process, scan->query->choice_count,
				sizeof(wanted), compare_choices);
		like->choice = found ? *found : NULL;
		return found;
	}
	if (!scan->recent || scan->recent->thread->id != id)
		HASH_FIND(hh, scan->result->chosen, &id, sizeof(id), scan->recent);
	if (!scan->recent)
		return false;
	like->choice = scan->recent->choice;
	like->thread = scan->recent->thread;
	return true;
}

// False for a row that a histogram leaves out.
static bool take_keys(struct scan *scan, struct sql *sql, const int64_t *values, struct group *like)
{
	const struct collector *collector = scan->query->collector;
	const struct grouping *grouping = &scan->query->grouping;
	for (size_t i = 0, key = 0; grouping->fields >> i;
	     key += aggregate_is_key(collector->fields[i++].aggregate)) {
		if (!(grouping->fields >> i & 1))
			continue;
		if (collector->fields[i].aggregate == EXPSH_BUCKET && values[i] < 0 &&
		    !grouping->singly)
			return false;
		like->key.fields[key] = values[i];
		if (collector->fields[i].is_text)
			like->texts[key] = codebook_text(&scan->result->book, sql, values[i]);
	}
	return true;
}

static void count_thread(struct result *result, struct chosen *chosen)
{
	result->threads_with_data += !chosen->has_data && chosen->thread->number >= 0;
	chosen->has_data = true;
}

static void take_row(struct scan *scan, struct sql *sql, enum data_table table, sqlite3_stmt *row)
{
	const struct query *query = scan->query;
	const struct collector *collector = query->collector;
	struct result *result = scan->result;
	struct group like = { 0 };
	if (!find_owner(scan, table, row, &like))
		return;
	int64_t values[EXPSH_MAX_FIELDS];
	for (size_t i = 0; i < collector->field_count; i++)
		values[i] = sql_int(row, (int)(data_leading_columns(table) + i));
	if (!take_keys(scan, sql, values, &like))
		return;
	if (scan->needs_frames)
		like.key.code = codebook_frame(&result->book, sql,
					       sql_int(row, table == TABLE_BY_FRAME ? 1 : 2));
	like.key.who = who_of(query->grouping.who, &like);
	if (table == TABLE_SINGLES) {
		like.key.time = sql_int(row, 0) - result->first;
		like.key.who = HASH_COUNT(scan->sums);
	} else if (result->step) {
		like.key.time =
			result->from + (sql_int(row, 0) * SLICE - result->first - result->from) /
					       result->step * result->step;
	}

	struct group *group = scan_group(&scan->sums, collector, &like, values);
	collector_combine(collector, group->values, !group->has_own, values);
	collector_combine(collector, result->totals, !scan->has_totals, values);
	group->has_own = scan->has_totals = true;
	if (like.thread)
		count_thread(result, scan->recent);
}

// Reads until the first column has moved on past a piece's worth, and gives its value then.
static int64_t read_piece(struct scan *scan, struct sql *sql, enum data_table table, int64_t from,
			  int64_t to)
{
	const struct query *query = scan->query;
	bool has_span = table == TABLE_RECORDS || table == TABLE_SINGLES;
	cleanup_free char *text = data_select(query->collector, table);
	sqlite3_stmt *row =
		sql_query(sql, text, (struct value[]){ INT(from), INT(to) }, has_span ? 2 : 0);
	for (int64_t count = 1, last = from; sql_next(sql, row); count++) {
		int64_t position = has_span ? sql_int(row, 0) : from;
		scan->result->has_more =
			query->most_singles && HASH_COUNT(scan->sums) == query->most_singles;
		if (scan->result->has_more || (count % ROWS_A_GLANCE == 0 && *query->cancelled))
			break;
		if (count > ROWS_A_PIECE && position > last) {
			to = position;
			break;
		}
		last = MAX(last, position);
		if (position >= from && position < to)
			take_row(scan, sql, table, row);
	}
	sqlite3_reset(row);
	return to;
}

static void count_threads(struct scan *scan, struct sql *sql)
{
	cleanup_free char *text = data_select(scan->query->collector, TABLE_BY_THREAD);
	for (sqlite3_stmt *row = sql_query(sql, text, ALONE); sql_next(sql, row);)
		if (find_owner(scan, TABLE_BY_THREAD, row, &(struct group){ 0 }))
			count_thread(scan->result, scan->recent);
}

static enum data_table choose_table(const struct scan *scan)
{
	const struct query *query = scan->query;
	const struct grouping *grouping = &query->grouping;
	if (grouping->singly)
		return TABLE_SINGLES;
	if (query->span.given || grouping->steps)
		return TABLE_RECORDS;
	if (!scan->needs_frames && !grouping->fields)
		return TABLE_BY_THREAD;
	array_each(choice, query->choices, query->choice_count)
		if (!selection_is_all(choice->threads))
			return TABLE_RECORDS;
	return grouping->who == WHO_THREAD ? TABLE_RECORDS : TABLE_BY_FRAME;
}

static struct error *read_all(struct scan *scan, struct store *store)
{
	const struct query *query = scan->query;
	struct result *result = scan->result;
	enum data_table table = choose_table(scan);
	struct sql *sql = store_lock(store);
	find_span(sql, query, result);
	if (table == TABLE_BY_FRAME)
		count_threads(scan, sql);
	TRY(store_unlock(store));

	int64_t unit = table == TABLE_SINGLES ? 1 : SLICE;
	for (int64_t from = (result->first + result->from) / unit,
		     to = (result->first + result->to) / unit;
	     from < to;) {
		from = read_piece(scan, store_lock(store), table, from, to);
		TRY(store_unlock(store));
		if (*query->cancelled)
			return error_new("interrupted");
	}
	return NULL;
}

struct error *scan_run(struct store *store, const struct query *query, struct result *result,
		       struct group **ret)
{
	TRY(catalog_threads(store, &result->threads));
	cleanup_free const struct choice **sorted = xcalloc(query->choice_count, sizeof(*sorted));
	for (size_t i = 0; i < query->choice_count; i++)
		sorted[i] = &query->choices[i];
	array_sort(sorted, query->choice_count, sizeof(*sorted), compare_choices);
	struct scan scan = { .query = query,
			     .result = result,
			     .by_process = sorted,
			     .needs_frames = query->grouping.code || query->functions.count };
	choose_threads(&scan);
	struct error *err = read_all(&scan, store);
	*ret = scan.sums;
	return err;
}
