// The first half of a query: reads the cheapest tables that can answer it.
#include "db/query/scan.h"

#include "base/aggregate.h"
#include "base/clock.h"
#include "base/ranklist.h"
#include "db/data.h"
#include "db/kinds.h"
#include "db/query/filter.h"
#include "db/query/group.h"
#include "db/query/rolled_up.h"
#include "db/query/span.h"

// Rows are read in pieces of about this many, so that commits get in between.
enum {
	ROWS_A_PIECE = 200000,
	ROWS_BETWEEN_CANCEL_CHECKS = 4096
};

struct scan {
	const struct query *query;
	struct result *result;
	struct choice const **by_process; // sorted
	unsigned keys;			  // the set of key fields that tell sums apart
	bool needs_frames, tests_records, has_totals;
	bool is_by_peer;
	unsigned rollup_detail;	  // of the roll-up that is being read
	bool lacks_threads;	  // some sums came from a roll-up that does not name their threads
	bool only_counts_threads; // in the second pass, which finds those threads
	struct chosen *recent;	  // the thread of the last row
	struct group *sums;
};

// A row of any table, or a sum of a roll-up.
struct row {
	bool is_of_process; // its owner is a process, and not a thread
	int64_t owner, frame;
	int64_t time; // of the result
	const int64_t *values;
};

static int compare_choices(const void *a, const void *b)
{
	return COMPARE((*(const struct choice *const *)a)->process.id,
		       (*(const struct choice *const *)b)->process.id);
}

// Fills result->chosen. The threads and the choices are both in order of process.
static void choose_threads(struct scan *scan)
{
	struct result *result = scan->result;
	const struct choice **first = scan->by_process;
	const struct choice **end = first + scan->query->choice_count;
	array_each(thread, result->threads.items, result->threads.count) {
		while (first < end && (*first)->process.id < thread->process)
			first++;
		for (const struct choice **choice = first;
		     choice < end && (*choice)->process.id == thread->process; choice++) {
			if (!selection_matches((*choice)->threads, thread->number, thread->tid,
					       thread->name))
				continue;
			struct chosen *chosen =
				NEW(struct chosen, .thread = thread, .choice = *choice);
			HASH_ADD_KEYPTR(hh, result->chosen, &thread->id, sizeof(thread->id),
					chosen);
			if (thread->number >= 0)
				result->threads_chosen++;
			break;
		}
	}
}

// Sets the process and the thread that a row belongs to. Returns false if they were not chosen.
static bool find_owner(struct scan *scan, const struct row *row, struct group *like)
{
	int64_t id = row->owner;
	if (row->is_of_process) {
		const struct choice *wanted = &(struct choice){ .process.id = id };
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

// Copies a row's keys into the group. Returns false for a row that a histogram leaves out.
static bool take_keys(struct scan *scan, struct sql *sql, const int64_t *values, struct group *like)
{
	if (!scan->keys && !scan->tests_records)
		return true;
	const struct collector *collector = scan->query->collector;
	size_t key = 0;
	for (size_t i = 0; i < collector->field_count; i++) {
		const struct field *field = &collector->fields[i];
		if (!aggregate_is_key(field->aggregate))
			continue;
		bool is_grouped = fields_contain(scan->keys, i);
		if (field->is_text && (is_grouped || scan->tests_records))
			like->texts[key] = codebook_text(&scan->result->book, sql, values[i]);
		if (is_grouped) {
			if (field->aggregate == EXPSH_BUCKET && values[i] < 0 &&
			    !scan->query->grouping.singly)
				return false;
			like->key.fields[key] = values[i];
		}
		key++;
	}
	return true;
}

static void count_thread(struct result *result, struct chosen *chosen)
{
	if (!chosen->has_data && chosen->thread->number >= 0)
		result->threads_with_data++;
	chosen->has_data = true;
}

// Adds a record that has passed the filter to its sum.
static void add_record(struct scan *scan, struct group *like, const int64_t *values)
{
	const struct query *query = scan->query;
	const struct collector *collector = query->collector;
	const struct grouping *grouping = &query->grouping;
	struct result *result = scan->result;
	like->key.is_hidden = !filter_passes(query, STAGE_CODE, result, like, values);
	// Where some code is hidden, the rest is scaled to the total as in a view by code.
	bool is_scaled = collector->is_sampled && filter_has(query->filter, STAGE_CODE);
	if (!grouping->code && !query->functions.count && !is_scaled)
		like->key.code = NULL;

	int64_t step = result->step ? (like->key.time - result->from) / result->step : 0;
	if (grouping->singly) {
		like->key.who = HASH_COUNT(scan->sums); // a serial, which keeps each record apart
	} else {
		like->key.who = group_who(grouping->across ?: grouping->who, like);
		like->key.time = grouping->steps ? result->from + step * result->step : 0;
	}
	struct group *group = group_get(&scan->sums, collector, like, values);
	if (grouping->series) {
		struct step addition = { .value = values[query->order], .readings = 1 };
		if (collector->fields[query->order].aggregate == EXPSH_GAUGE)
			addition.readings = values[collector_gauge_readings(collector)];
		series_add_step(query, result, &group->series, step, addition);
	}
	collector_combine(collector, group->values, !group->has_own, values);
	collector_combine(collector, result->totals, !scan->has_totals, values);
	group->has_own = true;
	scan->has_totals = true;
	if (like->thread)
		count_thread(result, scan->recent);
}

// The group has the record's owner, time and code.
static void take_record(struct scan *scan, struct sql *sql, struct group like,
			const int64_t *values)
{
	const struct query *query = scan->query;
	if (!take_keys(scan, sql, values, &like) ||
	    !filter_passes(query, STAGE_RECORDS, scan->result, &like, values))
		return;
	if (scan->only_counts_threads)
		count_thread(scan->result, scan->recent);
	else if (query->visit)
		query->visit(query->context, &like, values);
	else
		add_record(scan, &like, values);
}

// Takes a record of messages once for each of its partners. Its other sums are divided among them.
static void take_for_each_peer(struct scan *scan, struct sql *sql, const struct group *like,
			       const int64_t *values)
{
	const struct collector *collector = scan->query->collector;
	int64_t messages = kinds_value(collector, values, EXPSH_ROLE_MESSAGES);
	int64_t bytes = kinds_value(collector, values, EXPSH_ROLE_MESSAGE_BYTES);
	int64_t partners = kinds_value(collector, values, EXPSH_ROLE_PARTNERS);
	cleanup_ranklist struct ranklist peers = { 0 };
	if (!messages || !ranklist_parse(codebook_text(&scan->result->book, sql, partners), &peers))
		return;
	int64_t count = (int64_t)peers.count;
	for (int64_t index = 0; index < count; index++) {
		int64_t share[EXPSH_MAX_FIELDS] = { 0 };
		for (size_t i = 0; i < collector->field_count; i++) {
			share[i] = values[i];
			if (aggregate_adds_up(collector->fields[i].aggregate))
				share[i] = values[i] / count + (index < values[i] % count);
		}
		share[kinds_field(collector, EXPSH_ROLE_PEER)] = peers.items[index];
		share[kinds_field(collector, EXPSH_ROLE_MESSAGES)] = messages;
		share[kinds_field(collector, EXPSH_ROLE_MESSAGE_BYTES)] = bytes;
		share[kinds_field(collector, EXPSH_ROLE_BYTES)] = bytes;
		take_record(scan, sql, *like, share);
	}
}

static bool is_of_other_quantity(struct scan *scan, struct sql *sql, const int64_t *values)
{
	const struct query *query = scan->query;
	if (!query->quantity)
		return false;
	int64_t text = kinds_value(query->collector, values, EXPSH_ROLE_QUANTITY);
	bool is_other = strcmp(codebook_text(&scan->result->book, sql, text), query->quantity) != 0;
	scan->result->has_other_quantities |= is_other;
	return is_other;
}

static void take_row(struct scan *scan, struct sql *sql, const struct row *row)
{
	struct group like = { .key.time = row->time };
	if (!find_owner(scan, row, &like) || is_of_other_quantity(scan, sql, row->values))
		return;
	if (scan->needs_frames)
		like.key.code = codebook_frame(&scan->result->book, sql, row->frame);
	if (scan->is_by_peer)
		take_for_each_peer(scan, sql, &like, row->values);
	else
		take_record(scan, sql, like, row->values);
}

static void take_table_row(struct scan *scan, struct sql *sql, enum data_table table,
			   sqlite3_stmt *columns)
{
	int64_t values[EXPSH_MAX_FIELDS] = { 0 };
	for (size_t i = 0; i < scan->query->collector->field_count; i++)
		values[i] = sql_int(columns, (int)(data_leading_columns(table) + i));
	int owner_column = data_has_time(table) ? 1 : 0;
	struct row row = { .is_of_process = table == TABLE_BY_FRAME,
			   .owner = sql_int(columns, owner_column),
			   .values = values };
	if (scan->needs_frames)
		row.frame = sql_int(columns, owner_column + 1);
	if (table == TABLE_RECORDS)
		row.time = sql_int(columns, 0) * SLICE - scan->result->first;
	else if (table == TABLE_SINGLES)
		row.time = sql_int(columns, 0) - scan->result->first;
	take_row(scan, sql, &row);
}

static void take_rolled_up_sum(void *context, struct sql *sql, int64_t slice, const int64_t *sum)
{
	struct scan *scan = context;
	struct row row = { .is_of_process = !(scan->rollup_detail & ROLLUP_BY_THREAD),
			   .owner = sum[SUM_OWNER],
			   .frame = sum[SUM_FRAME],
			   .time = slice * SLICE - scan->result->first,
			   .values = sum + SUM_FIELDS };
	scan->lacks_threads |= row.is_of_process;
	take_row(scan, sql, &row);
}

// Reads about ROWS_A_PIECE rows, never splitting those of one time. Returns the time to go on from.
static int64_t read_piece(struct scan *scan, struct store *store, struct sql *sql,
			  enum data_table table, int64_t from, int64_t to)
{
	const struct query *query = scan->query;
	bool has_span = data_has_time(table);
	cleanup_free char *text = data_select(query->collector, table);
	sqlite3_stmt *row =
		sql_query(sql, text, (struct value[]){ INT(from), INT(to) }, has_span ? 2 : 0);
	for (int64_t count = 1, last = from; sql_next(sql, row); count++) {
		int64_t position = has_span ? sql_int(row, 0) : from;
		scan->result->has_more =
			query->most_singles && HASH_COUNT(scan->sums) == query->most_singles;
		if (scan->result->has_more ||
		    (count % ROWS_BETWEEN_CANCEL_CHECKS == 0 && *query->cancelled))
			break;
		if (count > ROWS_A_PIECE && position > last) {
			to = position;
			break;
		}
		last = MAX(last, position);
		if (position >= from && position < to)
			take_table_row(scan, sql, table, row);
		store_give_way(store);
	}
	sqlite3_reset(row);
	return to;
}

// Reads the rows from one slice or time up to another.
static struct error *read_table(struct scan *scan, struct store *store, enum data_table table,
				int64_t from, int64_t to)
{
	while (from < to) {
		from = read_piece(scan, store, store_lock(store), table, from, to);
		TRY(store_unlock(store));
		if (*scan->query->cancelled)
			return error_new("interrupted");
	}
	return NULL;
}

// Reads a roll-up's blocks, and the records that they leave.
static struct error *read_rolled_up(struct scan *scan, struct store *store, struct slices span,
				    unsigned detail)
{
	const struct query *query = scan->query;
	struct rolled_up_request request = {
		.rollup = { query->collector, detail },
		.span = span,
		.step = scan->only_counts_threads ? 0 : scan->result->step / SLICE,
		.take = take_rolled_up_sum,
		.context = scan,
		.cancelled = query->cancelled,
	};
	scan->rollup_detail = detail;
	struct slice_ranges rest = { 0 };
	struct error *err = rolled_up_read(store, &request, &rest);
	for (size_t i = 0; i < rest.count && !err; i++)
		err = read_table(scan, store, TABLE_RECORDS, rest.items[i].first,
				 rest.items[i].end);
	free(rest.items);
	return err;
}

static bool tells_threads_apart(const struct query *query)
{
	array_each(choice, query->choices, query->choice_count)
		if (!selection_is_all(choice->threads))
			return true;
	return query->grouping.who == WHO_THREAD || query->grouping.across == WHO_THREAD ||
	       filter_tests_threads(query);
}

static struct error *read_records(struct scan *scan, struct store *store, struct slices span)
{
	const struct query *query = scan->query;
	// Each record is divided among its peers by itself, with remainders that sums would change.
	bool needs_each_record = query->visit || scan->is_by_peer || filter_tests_time(query);
	if (needs_each_record)
		return read_table(scan, store, TABLE_RECORDS, span.first, span.end);

	unsigned detail = 0;
	if (tells_threads_apart(query))
		detail |= ROLLUP_BY_THREAD;
	if (scan->needs_frames)
		detail |= ROLLUP_BY_FRAME;
	TRY(read_rolled_up(scan, store, span, detail));
	if (!scan->lacks_threads)
		return NULL;
	scan->only_counts_threads = true;
	scan->needs_frames = false;
	return read_rolled_up(scan, store, span, ROLLUP_BY_THREAD);
}

static void count_threads(struct scan *scan, struct sql *sql)
{
	cleanup_free char *text = data_select(scan->query->collector, TABLE_BY_THREAD);
	for (sqlite3_stmt *row = sql_query(sql, text, ALONE); sql_next(sql, row);)
		if (find_owner(scan, &(struct row){ .owner = sql_int(row, 0) },
			       &(struct group){ 0 }))
			count_thread(scan->result, scan->recent);
}

static enum data_table choose_table(const struct scan *scan)
{
	const struct query *query = scan->query;
	const struct grouping *grouping = &query->grouping;
	if (grouping->singly)
		return TABLE_SINGLES;
	if (query->span.given || grouping->steps || grouping->series || scan->tests_records)
		return TABLE_RECORDS;
	if (!scan->needs_frames && !scan->keys && !query->quantity)
		return TABLE_BY_THREAD;
	return tells_threads_apart(query) ? TABLE_RECORDS : TABLE_BY_FRAME;
}

static struct error *read_all(struct scan *scan, struct store *store)
{
	const struct query *query = scan->query;
	struct result *result = scan->result;
	enum data_table table = choose_table(scan);
	struct sql *sql = store_lock(store);
	struct error *err = span_find(sql, query, result);
	if (table == TABLE_BY_FRAME)
		count_threads(scan, sql);
	TRY(error_first(store_unlock(store), err));

	int64_t unit = table == TABLE_SINGLES ? 1 : SLICE;
	int64_t from = (result->first + result->from) / unit;
	int64_t to = (result->first + result->to) / unit;
	if (table == TABLE_RECORDS)
		return read_records(scan, store, (struct slices){ from, to });
	return read_table(scan, store, table, from, to);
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
			     .keys = query->grouping.fields | query->grouping.typical,
			     .tests_records = filter_has(query->filter, STAGE_RECORDS) ||
					      filter_has(query->filter, STAGE_CODE) };
	scan.needs_frames = query->grouping.code || query->functions.count || scan.tests_records;
	int peer = kinds_field(query->collector, EXPSH_ROLE_PEER);
	scan.is_by_peer = peer != NO_FIELD && fields_contain(scan.keys, peer);
	result->book.is_sampled = query->collector->is_sampled;
	choose_threads(&scan);
	struct error *err = read_all(&scan, store);
	*ret = scan.sums;
	return err;
}
