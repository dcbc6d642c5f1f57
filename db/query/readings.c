// The readings of metrics, and the lines of logs.
#include "db/query/readings.h"

#include <math.h>

#include "base/clock.h"
#include "base/numbers.h"

#define FURTHEST (INT64_MAX / 4)
// Rows are read in pieces of about this many, so that commits get in between.
enum {
	ROWS_A_PIECE = 200000
};

enum {
	HOST,
	METRIC,
	INSTANCE,
	UNIT,
	TEXT_OF_LINE,
	VALUE,
	TIME
};

struct error *readings_parse_condition(const char *text, struct expr **ret)
{
	static const struct expr_variable variables[] = {
		{ "host", EXPR_TEXT, false },	  { "metric", EXPR_TEXT, false },
		{ "instance", EXPR_TEXT, false }, { "unit", EXPR_TEXT, false },
		{ "text", EXPR_TEXT, false },	  { "value", EXPR_REAL, false },
		{ "time", EXPR_REAL, false },	  { 0 }
	};
	return expr_parse_condition(text, variables, ret);
}

static union expr_value look_up(void *context, size_t variable, int64_t argument)
{
	(void)argument;
	const struct reading *reading = context;
	if (variable == VALUE)
		return (union expr_value){ .real = reading->value };
	if (variable == TIME)
		return (union expr_value){ .real = (double)reading->time / SECOND };
	const struct metric *metric = reading->metric ?: &(struct metric){ 0 };
	const char *const texts[] = { [HOST] = reading->host,
				      [METRIC] = metric->name,
				      [INSTANCE] = metric->instance,
				      [UNIT] = metric->unit,
				      [TEXT_OF_LINE] = reading->text };
	return (union expr_value){ .text = texts[variable] ?: "" };
}

// The chosen hosts' names, by the ids of their processes.
struct hosts {
	const char **items;
	size_t count;
};

static struct hosts list_hosts(const struct query *query)
{
	struct hosts hosts = { 0 };
	array_each(choice, query->choices, query->choice_count) {
		while (hosts.count <= choice->process.id)
			array_push(hosts.items, hosts.count, NULL);
		hosts.items[choice->process.id] = choice->host;
	}
	return hosts;
}

static const char *host_of(const struct hosts *hosts, int64_t process)
{
	return (uint64_t)process < hosts->count ? hosts->items[process] : NULL;
}

// The request's names as a list for number_is_among.
static char *resolve_names(struct sql *sql, const struct readings_request *request)
{
	cleanup_strings struct strings known = { 0 };
	sqlite3_stmt *row =
		sql_query(sql, "SELECT DISTINCT name FROM metric_names WHERE ? IN (0, collector)",
			  WITH(INT(request->collector)));
	while (sql_next(sql, row))
		strings_add(&known, sql_text(row, 0));
	return number_widen_to_prefixes(request->names, &known);
}

struct error *readings_choose(struct store *store, const struct readings_request *request,
			      struct metrics *ret)
{
	struct hosts hosts = list_hosts(request->query);
	struct sql *sql = store_lock(store);
	cleanup_free char *names = request->names ? resolve_names(sql, request) : NULL;
	sqlite3_stmt *row =
		sql_query(sql,
			  "SELECT id, collector, process, name, instance, unit || iif(is_counter "
			  "OR ?, '/s', ''), help, is_counter FROM metric_names WHERE ?2 IN (0, "
			  "collector) AND collector BETWEEN 1 AND ?3 ORDER BY id",
			  WITH(INT(request->as_rates), INT(request->collector),
			       INT(request->query->collector_count)));
	while (sql_next(sql, row)) {
		const char *host = host_of(&hosts, sql_int(row, 2));
		size_t place = names ? number_is_among(names, sql_text(row, 3)) : 1;
		if (!host || !place)
			continue;
		struct metric *metric = NEW(
			struct metric, .id = sql_int(row, 0), .index = HASH_COUNT(ret->table),
			.collector = sql_int(row, 1), .host = host,
			.name = xstrdup(sql_text(row, 3)), .instance = xstrdup(sql_text(row, 4)),
			.unit = xstrdup(sql_text(row, 5)), .help = xstrdup(sql_text(row, 6)),
			.is_counter = sql_int(row, 7), .place = place);
		HASH_ADD(hh, ret->table, id, sizeof(metric->id), metric);
	}
	free(hosts.items);
	return store_unlock(store);
}

static void metric_free(struct metric *metric)
{
	free(metric->name);
	free(metric->instance);
	free(metric->unit);
	free(metric->help);
	free(metric);
}

void metrics_clear(struct metrics *metrics)
{
	hash_free(metrics->table, metric_free);
}

double reading_weight(const struct reading *reading, int64_t from, int64_t to)
{
	if (!reading->span)
		return reading->time >= from && reading->time < to ? 1 : 0;
	int64_t overlap = MIN(reading->time, to) - MAX(reading->time - reading->span, from);
	return (double)MAX(overlap, 0) / SECOND;
}

struct scan {
	const struct readings_request *request;
	const struct metrics *metrics;
	const struct result *span;
	struct hosts hosts;
	struct reading *last; // of each metric
	bool of_lines;
};

// Turns a gauge's reading into its rate of change since the last one. Returns false if it has none.
static bool make_rate(struct reading *last, struct reading *reading)
{
	struct reading before = *last;
	*last = *reading;
	reading->span = reading->time - before.time;
	reading->value = (reading->value - before.value) * SECOND / (double)MAX(reading->span, 1);
	return before.metric && reading->span > 0;
}

static bool meets_condition(const struct expr *condition, struct reading *reading)
{
	bool holds;
	return !condition || (expr_test(condition, look_up, reading, &holds) && holds);
}

static void take_row(struct scan *scan, sqlite3_stmt *row)
{
	const struct readings_request *request = scan->request;
	int64_t id = sql_int(row, 1);
	int64_t span = sql_int(row, 2);
	struct metric *metric;
	HASH_FIND(hh, scan->metrics->table, &id, sizeof(id), metric);
	struct reading reading = { .metric = metric,
				   .time = sql_int(row, 0) - scan->span->first,
				   .span = MIN(MAX(span, 0), FURTHEST),
				   .value = NAN };
	if (metric) {
		reading.value = sqlite3_column_double(row, 3);
		reading.host = metric->host;
	}
	if (scan->of_lines) {
		reading.host = host_of(&scan->hosts, sql_int(row, 4));
		reading.text = sql_text(row, 5);
	}
	if (!reading.host || (metric && !isfinite(reading.value)))
		return;
	bool needs_rate = metric && request->as_rates && !metric->is_counter;
	if (needs_rate && !make_rate(&scan->last[metric->index], &reading))
		return;
	bool is_in_span = reading_weight(&reading, scan->span->from, scan->span->to) > 0;
	if (is_in_span && meets_condition(request->condition, &reading))
		request->visit(request->context, &reading);
}

// A line comes with the first of the readings that were found in it.
static sqlite3_stmt *select_rows(const struct scan *scan, struct sql *sql, int64_t from, int64_t to)
{
	if (!scan->of_lines)
		return sql_query(sql,
				 "SELECT time, metric, span, value FROM readings "
				 "WHERE time >= ? AND time < ? ORDER BY time",
				 WITH(INT(from), INT(to)));
	return sql_query(
		sql,
		"SELECT l.time, metric, 0, value, process, text FROM log_lines AS l "
		"LEFT JOIN readings AS r ON r.time = l.time AND metric = ("
		"  SELECT min(metric) FROM readings JOIN metric_names AS m ON m.id = metric "
		"  WHERE time = l.time AND m.collector = l.collector AND m.process = l.process) "
		"WHERE l.time >= ? AND l.time < ? AND collector = ? ORDER BY l.time",
		WITH(INT(from), INT(to), INT(scan->request->collector)));
}

// Reads about ROWS_A_PIECE rows, never splitting those of one time. Returns the time to go on from.
static int64_t read_piece(struct scan *scan, struct store *store, struct sql *sql, int64_t from,
			  int64_t to)
{
	sqlite3_stmt *row = select_rows(scan, sql, from, to);
	for (int64_t count = 0, last = from; sql_next(sql, row); count++) {
		int64_t time = sql_int(row, 0);
		if (count > ROWS_A_PIECE && time > last) {
			to = MIN(time, to);
			break;
		}
		last = MAX(last, time);
		if (time >= from && time < to)
			take_row(scan, row);
		store_give_way(store);
	}
	sqlite3_reset(row);
	return to;
}

static struct error *scan_all(struct store *store, struct scan *scan)
{
	const struct result *span = scan->span;
	int64_t from = span->first + span->from;
	int64_t to = span->first + span->to;
	// A rate that was read after the span may reach back into it.
	int64_t longest = sql_run(
		store_lock(store),
		"SELECT max(span) FROM (SELECT span FROM readings WHERE time >= ? LIMIT 20000)",
		WITH(INT(to)));
	struct error *err = store_unlock(store);
	to += MIN(MAX(longest, 0), FURTHEST);
	// The rate of a gauge needs the readings on both sides of the span, however far away.
	if (scan->request->as_rates) {
		from = span->first + span->begin;
		to = span->first + span->length;
	}
	scan->hosts = list_hosts(scan->request->query);
	scan->last = xcalloc(HASH_COUNT(scan->metrics->table), sizeof(*scan->last));
	while (!err && from < to) {
		from = read_piece(scan, store, store_lock(store), from, to);
		err = store_unlock(store);
		if (!err && *scan->request->query->cancelled)
			err = error_new("interrupted");
	}
	free(scan->hosts.items);
	free(scan->last);
	return err;
}

struct error *readings_scan(struct store *store, const struct readings_request *request,
			    const struct metrics *metrics, const struct result *span)
{
	return scan_all(store, &(struct scan){ request, metrics, span, .of_lines = false });
}

struct error *readings_scan_lines(struct store *store, const struct readings_request *request,
				  const struct metrics *metrics, const struct result *span)
{
	return scan_all(store, &(struct scan){ request, metrics, span, .of_lines = true });
}
