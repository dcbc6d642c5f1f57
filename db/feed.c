// One agent's stream of data, on its way into the file.
#include "db/feed.h"

#include "base/aggregate.h"
#include "db/schema.h"

enum {
	KEY_CELLS = 3
};

// From the agent's numbers to ids. Number 0 is id 0: none.
struct ids {
	int64_t *items;
	size_t count;
};

struct feed {
	uint32_t host;
	struct ids texts, frames, threads, processes;
};

static void ids_set(struct ids *ids, uint32_t number, int64_t id)
{
	while (ids->count <= number)
		array_push(ids->items, ids->count, 0);
	ids->items[number] = id;
}

static int64_t ids_get(const struct ids *ids, int64_t number)
{
	return (uint64_t)number < ids->count ? ids->items[number] : 0;
}

struct feed *feed_new(uint32_t host)
{
	return NEW(struct feed, .host = host);
}

void feed_free(void *data)
{
	struct feed *feed = data;
	free(feed->texts.items);
	free(feed->frames.items);
	free(feed->threads.items);
	free(feed->processes.items);
	free(feed);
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
	ids_set(&feed->texts, number, intern(sql, text));
}

void feed_frame(struct sql *sql, struct feed *feed, uint32_t number, const struct fed_frame *frame)
{
	ids_set(&feed->frames, number,
		find_or_add(sql,
			    "SELECT id FROM frames WHERE caller = ? AND object = ? AND function = "
			    "? AND file = ? AND line = ?",
			    "INSERT INTO frames VALUES(NULL, ?, ?, ?, ?, ?)",
			    WITH(INT(ids_get(&feed->frames, frame->caller)),
				 INT(ids_get(&feed->texts, frame->object)),
				 INT(ids_get(&feed->texts, frame->function)),
				 INT(ids_get(&feed->texts, frame->file)), INT(frame->line))));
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
	ids_set(&feed->threads, serial, id);
	ids_set(&feed->processes, serial, thread->process);
}

void feed_coverage(struct sql *sql, const struct feed *feed, uint32_t collector, uint32_t serial,
		   int64_t time, const char *mechanism)
{
	struct value thread = INT(ids_get(&feed->threads, serial));
	sql_run(sql,
		"UPDATE coverage SET ended = max(began, ?) WHERE thread = ? AND collector = ? AND "
		"ended IS NULL",
		WITH(INT(time), thread, INT(collector)));
	if (*mechanism)
		sql_run(sql, "REPLACE INTO coverage VALUES(?, ?, ?, NULL, ?)",
			WITH(thread, INT(collector), INT(time), INT(intern(sql, mechanism))));
}

static int compare_keys(const void *first, const void *second)
{
	const int64_t *a = first, *b = second;
	return COMPARE(a[0], b[0]) ?: COMPARE(a[1], b[1]) ?: COMPARE(a[2], b[2]);
}

// The key of a row in one of the tables, padded in front with zeros.
static void make_key(const struct feed *feed, enum data_table table, const int64_t *row,
		     int64_t *key)
{
	int64_t thread = ids_get(&feed->threads, row[1]), frame = ids_get(&feed->frames, row[2]);
	key[0] = table == TABLE_RECORDS ? row[0] : 0;
	key[1] = table == TABLE_RECORDS	   ? thread
		 : table == TABLE_BY_FRAME ? ids_get(&feed->processes, row[1])
					   : 0;
	key[2] = table == TABLE_BY_THREAD ? thread : frame;
}

// In order of key, and with equal keys combined first: that fills pages, and saves statements.
static void add_rows(struct sql *sql, const struct collector *collector, enum data_table table,
		     int64_t *rows, size_t count)
{
	size_t width = KEY_CELLS + collector->field_count;
	array_sort(rows, count, width * sizeof(*rows), compare_keys);
	cleanup_free char *text = schema_add_data(collector, table);
	sqlite3_stmt *add = sql_query(sql, text, ALONE);
	for (int64_t *row = rows, *end = rows + count * width; row < end; row += width) {
		int64_t *next = row + width;
		if (next < end && !compare_keys(row, next)) {
			for (size_t i = KEY_CELLS; i < width; i++)
				next[i] = aggregate_combine(
					collector->fields[i - KEY_CELLS].aggregate, row[i],
					next[i]);
			continue;
		}
		struct value values[KEY_CELLS + EXPSH_MAX_FIELDS];
		for (size_t i = 0; i < width; i++)
			values[i] = INT(row[i]);
		sql_rerun(sql, add, values + table, width - table); // each table has one key fewer
	}
}

void feed_rows(struct sql *sql, const struct feed *feed, const struct collector *collector,
	       const int64_t *cells, size_t count)
{
	size_t width = KEY_CELLS + collector->field_count;
	for (enum data_table table = 0; table < DATA_TABLES; table++) {
		cleanup_free int64_t *rows = xmemdup(cells, count * width * sizeof(*cells));
		for (size_t i = 0; i < count; i++)
			make_key(feed, table, cells + i * width, rows + i * width);
		add_rows(sql, collector, table, rows, count);
	}
}

void feed_loss(struct sql *sql, uint32_t collector, uint32_t process, const char *reason,
	       int64_t count)
{
	sql_run(sql,
		"INSERT INTO losses VALUES(?, ?, ?, ?) ON CONFLICT(collector, process, reason) "
		"DO UPDATE SET count = count + excluded.count",
		WITH(INT(collector), INT(process), TEXT(reason), INT(count)));
}

void feed_heard(struct sql *sql, const struct feed *feed, int64_t time)
{
	sql_run(sql, "UPDATE hosts SET heard = ? WHERE id = ?", WITH(INT(time), INT(feed->host)));
}
