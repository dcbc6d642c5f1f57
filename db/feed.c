// One agent's stream of data, on its way into the file.
#include "db/feed.h"

#include "base/aggregate.h"
#include "db/data.h"
#include "db/rollups.h"

// From the agent's numbers to ids. Number 0 is id 0: none.
struct ids {
	int64_t *items;
	size_t count;
};

struct feed {
	uint32_t host;
	struct ids ids[FEED_KINDS];
};

void feed_set_id(struct feed *feed, enum feed_kind kind, uint32_t number, int64_t id)
{
	struct ids *ids = &feed->ids[kind];
	while (ids->count <= number)
		array_push(ids->items, ids->count, 0);
	ids->items[number] = id;
}

int64_t feed_get_id(const struct feed *feed, enum feed_kind kind, int64_t number)
{
	const struct ids *ids = &feed->ids[kind];
	return (uint64_t)number < ids->count ? ids->items[number] : 0;
}

struct feed *feed_new(uint32_t host)
{
	return NEW(struct feed, .host = host);
}

void feed_free(void *data)
{
	struct feed *feed = data;
	array_each(ids, feed->ids, FEED_KINDS)
		free(ids->items);
	free(feed);
}

uint32_t feed_count_of(const struct feed_counts *counts, enum feed_kind kind)
{
	const uint32_t by_kind[FEED_KINDS] = {
		[FEED_TEXTS] = counts->texts,	    [FEED_LABELS] = counts->labels,
		[FEED_FRAMES] = counts->frames,	    [FEED_THREADS] = counts->threads,
		[FEED_PROCESSES] = counts->threads, [FEED_METRICS] = counts->metrics,
	};
	return by_kind[kind];
}

static int64_t find_or_add(struct sql *sql, const char *find, const char *add,
			   const struct value *values, size_t count)
{
	int64_t id = sql_run(sql, find, values, count);
	if (id)
		return id;
	sql_run(sql, add, values, count);
	return sqlite3_last_insert_rowid(sql->handle);
}

static int64_t intern(struct sql *sql, const char *text)
{
	return find_or_add(sql, "SELECT id FROM texts WHERE text = ?",
			   "INSERT INTO texts VALUES(NULL, ?)", WITH(TEXT(text)));
}

void feed_text(struct sql *sql, struct feed *feed, uint32_t number, const char *text)
{
	feed_set_id(feed, FEED_TEXTS, number, intern(sql, text));
}

void feed_label(struct sql *sql, struct feed *feed, uint32_t number, const char *text)
{
	feed_set_id(feed, FEED_LABELS, number, intern(sql, text));
}

void feed_frame(struct sql *sql, struct feed *feed, uint32_t number, const struct fed_frame *frame)
{
	int64_t caller = feed_get_id(feed, FEED_FRAMES, frame->caller);
	int64_t physical = 0; // the frame of the real function around an inlined one
	if (frame->inlined)
		physical = sql_run(sql, "SELECT iif(inlined, inlined, id) FROM frames WHERE id = ?",
				   WITH(INT(caller)));
	feed_set_id(
		feed, FEED_FRAMES, number,
		find_or_add(
			sql,
			"SELECT id FROM frames WHERE caller = ? AND object = ? AND function = ? "
			"AND file = ? AND line = ? AND inlined = ?",
			"INSERT INTO frames VALUES(NULL, ?, ?, ?, ?, ?, ?)",
			WITH(INT(caller), INT(feed_get_id(feed, FEED_TEXTS, frame->object)),
			     INT(feed_get_id(feed, FEED_TEXTS, frame->function)),
			     INT(feed_get_id(feed, FEED_TEXTS, frame->file)), INT(frame->line),
			     INT(physical))));
}

void feed_thread(struct sql *sql, struct feed *feed, uint32_t serial,
		 const struct fed_thread *thread)
{
	int64_t id = find_or_add(sql, "SELECT id FROM threads WHERE process = ? AND number = ?",
				 "INSERT INTO threads(process, number) VALUES(?, ?)",
				 WITH(INT(thread->process), INT(thread->number)));
	sql_run(sql,
		"UPDATE threads SET tid = ?, name = ifnull(nullif(?, ''), name), seen = "
		"ifnull(seen, ?), "
		"ended = ?, alive_at = ? WHERE id = ?",
		WITH(INT(thread->tid), TEXT(thread->name), INT(thread->seen),
		     INT_IF(thread->has_ended, thread->ended), INT(thread->alive_at), INT(id)));
	feed_set_id(feed, FEED_THREADS, serial, id);
	feed_set_id(feed, FEED_PROCESSES, serial, thread->process);
}

void feed_coverage(struct sql *sql, const struct feed *feed, uint32_t collector, uint32_t serial,
		   int64_t time, const char *mechanism)
{
	struct value thread = INT(feed_get_id(feed, FEED_THREADS, serial));
	sql_run(sql,
		"UPDATE coverage SET ended = max(began, ?) WHERE thread = ? AND collector = ? AND "
		"ended IS NULL",
		WITH(INT(time), thread, INT(collector)));
	if (*mechanism)
		sql_run(sql, "REPLACE INTO coverage VALUES(?, ?, ?, NULL, ?)",
			WITH(thread, INT(collector), INT(time), INT(intern(sql, mechanism))));
}

// A row of any of a collector's tables. The leading columns that its table lacks are 0.
struct row {
	int64_t leading[4], values[EXPSH_MAX_FIELDS];
};

static int compare_rows(const void *first, const void *second, void *context)
{
	const struct row *a = first, *b = second;
	const struct collector *collector = context;
	int order = 0;
	for (size_t i = 0; !order && i < LENGTH(a->leading); i++)
		order = COMPARE(a->leading[i], b->leading[i]);
	for (size_t i = 0; !order && i < collector->field_count; i++)
		if (aggregate_is_key(collector->fields[i].aggregate))
			order = COMPARE(a->values[i], b->values[i]);
	return order;
}

static struct row make_row(const struct feed *feed, const struct fed_rows *rows,
			   enum data_table table, size_t index)
{
	const struct collector *collector = rows->collector;
	const int64_t *cells = rows->cells + index * (FEED_LEADING_CELLS + collector->field_count);
	int64_t time = cells[0];
	int64_t thread = feed_get_id(feed, FEED_THREADS, cells[1]);
	int64_t frame = feed_get_id(feed, FEED_FRAMES, cells[2]);
	struct row row;
	if (table == TABLE_BY_FRAME)
		row = (struct row){ .leading = { feed_get_id(feed, FEED_PROCESSES, cells[1]),
						 frame } };
	else if (table == TABLE_BY_THREAD)
		row = (struct row){ .leading = { thread } };
	else if (table == TABLE_SINGLES)
		row = (struct row){ .leading = { time, thread, frame,
						 rows->first_serial + (int64_t)index } };
	else
		row = (struct row){ .leading = { time, thread, frame } };
	for (size_t i = 0; i < collector->field_count; i++) {
		const struct field *field = &collector->fields[i];
		int64_t value = cells[FEED_LEADING_CELLS + i];
		if (table != TABLE_BY_THREAD || !aggregate_is_key(field->aggregate))
			row.values[i] =
				field->is_text ? feed_get_id(feed, FEED_LABELS, value) : value;
	}
	return row;
}

// Inserts in order of key, which fills SQLite's pages. Rows with equal keys are combined first.
static void add_rows(struct sql *sql, const struct feed *feed, const struct fed_rows *fed,
		     enum data_table table)
{
	const struct collector *collector = fed->collector;
	cleanup_free struct row *rows = xcalloc(fed->count, sizeof(*rows));
	for (size_t i = 0; i < fed->count; i++)
		rows[i] = make_row(feed, fed, table, i);
	qsort_r(rows, fed->count, sizeof(*rows), compare_rows, (void *)collector);

	cleanup_free char *text = data_insert(collector, table);
	sqlite3_stmt *add = sql_query(sql, text, ALONE);
	size_t leading = data_leading_columns(table);
	size_t width = leading + collector->field_count;
	array_each(row, rows, fed->count) {
		if (row + 1 < rows + fed->count && !compare_rows(row, row + 1, (void *)collector)) {
			collector_combine(collector, row[1].values, false, row->values);
			continue;
		}
		struct value values[LENGTH(row->leading) + EXPSH_MAX_FIELDS];
		for (size_t i = 0; i < width; i++)
			values[i] = INT(i < leading ? row->leading[i] : row->values[i - leading]);
		sql_rerun(sql, add, values, width);
		if (table == TABLE_RECORDS)
			builder_note_record(rollups_builder(sql, collector), sql, row->leading[0],
					    row->leading[1], row->leading[2], row->values);
	}
}

void feed_rows(struct sql *sql, const struct feed *feed, const struct fed_rows *rows)
{
	if (rows->singly) {
		add_rows(sql, feed, rows, TABLE_SINGLES);
		return;
	}
	add_rows(sql, feed, rows, TABLE_RECORDS);
	add_rows(sql, feed, rows, TABLE_BY_FRAME);
	add_rows(sql, feed, rows, TABLE_BY_THREAD);
}

void feed_metric(struct sql *sql, struct feed *feed, uint32_t number,
		 const struct fed_metric *metric)
{
	feed_set_id(
		feed, FEED_METRICS, number,
		find_or_add(sql,
			    "SELECT id, ?7 FROM metric_names WHERE collector = ?1 AND process = ?2 "
			    "AND name = ?3 AND instance = ?4 AND unit = ?5 AND is_counter = ?6",
			    "INSERT INTO metric_names VALUES(NULL, ?, ?, ?, ?, ?, ?, ?)",
			    WITH(INT(metric->collector), INT(metric->process), TEXT(metric->name),
				 TEXT(metric->instance), TEXT(metric->unit),
				 INT(metric->is_counter), TEXT(metric->help))));
}

// If the metric already has a reading at this time, the new one gets the next free nanosecond.
void feed_reading(struct sql *sql, const struct feed *feed, uint32_t metric, int64_t time,
		  int64_t span, double value)
{
	for (;; time++) {
		sql_run(sql, "INSERT OR IGNORE INTO readings VALUES(?, ?, ?, ?)",
			WITH(INT(time), INT(feed_get_id(feed, FEED_METRICS, metric)), INT(span),
			     REAL(value)));
		if (sql->error || sqlite3_changes(sql->handle) || time >= INT64_MAX - 1)
			return;
	}
}

void feed_line(struct sql *sql, uint32_t collector, uint32_t process, int64_t time,
	       const char *text)
{
	sql_run(sql, "INSERT INTO log_lines VALUES(?, ?, ?, ?)",
		WITH(INT(time), INT(collector), INT(process), TEXT(text)));
}

void feed_loss(struct sql *sql, const struct fed_loss *loss)
{
	sql_run(sql,
		"INSERT INTO losses VALUES(?, ?, ?, ?, ?) ON CONFLICT(collector, process, reason) "
		"DO UPDATE SET count = count + excluded.count",
		WITH(INT(loss->collector), INT(loss->process), TEXT(loss->reason), INT(loss->count),
		     INT(loss->extent)));
}

void feed_heard(struct sql *sql, const struct feed *feed, int64_t time)
{
	sql_run(sql, "UPDATE hosts SET heard = ? WHERE id = ?", WITH(INT(time), INT(feed->host)));
}
