// Lists of what an experiment has seen.
#include "db/query/catalog.h"

struct error *catalog_threads(struct store *store, struct threads *ret)
{
	struct sql *sql = store_lock(store);
	sqlite3_stmt *row = sql_query(sql,
				      "SELECT id, process, number, tid, name, threads.ended IS NOT "
				      "NULL, alive_at, collector FROM threads "
				      "LEFT JOIN coverage ON thread = id AND coverage.ended IS "
				      "NULL ORDER BY process, number",
				      ALONE);
	// A thread comes once for each collector that is on it.
	struct thread *thread = NULL;
	while (sql_next(sql, row)) {
		if (!thread || thread->id != sql_int(row, 0))
			thread = array_push(ret->items, ret->count,
					    { .id = sql_int(row, 0),
					      .process = sql_int(row, 1),
					      .number = (int32_t)sql_int(row, 2),
					      .tid = (int32_t)sql_int(row, 3),
					      .name = xstrdup(sql_text(row, 4)),
					      .ended = sql_int(row, 5),
					      .alive_at = sql_int(row, 6) });
		if (!sql_is_null(row, 7))
			idset_add(&thread->collectors, sql_int(row, 7), sql_int(row, 7));
	}
	return store_unlock(store);
}

void threads_clear(struct threads *threads)
{
	array_each(thread, threads->items, threads->count) {
		free(thread->name);
		idset_clear(&thread->collectors);
	}
	free(threads->items);
	*threads = (struct threads){ 0 };
}

void listing_clear(struct listing *listing)
{
	array_each(item, listing->items, listing->count)
		array_each(text, item->text, LENGTH(item->text))
			free(*text);
	free(listing->items);
	*listing = (struct listing){ 0 };
}

// The statement's first `texts` columns are text, and the rest are numbers.
static struct error *list(struct store *store, int texts, const char *statement,
			  struct listing *ret)
{
	struct sql *sql = store_lock(store);
	sqlite3_stmt *row = sql_query(sql, statement, ALONE);
	while (sql_next(sql, row)) {
		struct listed *item = array_push(ret->items, ret->count, { 0 });
		for (int i = 0; i < texts; i++)
			item->text[i] = xstrdup(sql_text(row, i));
		for (int i = texts; i < sqlite3_column_count(row); i++)
			item->number[i - texts] = sql_is_null(row, i) ? -1 : sql_int(row, i);
	}
	return store_unlock(store);
}

struct error *catalog_mechanisms(struct store *store, struct listing *ret)
{
	return list(store, 1,
		    "SELECT text, collector, host, sum(coverage.ended IS NULL), count(DISTINCT "
		    "thread) FROM coverage "
		    "JOIN threads ON threads.id = thread JOIN processes ON processes.id = process "
		    "JOIN texts ON texts.id = mechanism GROUP BY collector, mechanism, host",
		    ret);
}

struct error *catalog_hosts(struct store *store, struct listing *ret)
{
	return list(
		store, 2,
		"SELECT hostname, kernel, id, cpus, error FROM hosts LEFT JOIN "
		"(SELECT host, max(error) AS error FROM clock_offsets GROUP BY host) ON host = id "
		"ORDER BY id",
		ret);
}

struct error *catalog_events(struct store *store, struct listing *ret)
{
	return list(store, 2,
		    "SELECT kind, detail, time, host, process, thread, breakpoint FROM events "
		    "ORDER BY time, id",
		    ret);
}

struct error *catalog_breakpoints(struct store *store, struct listing *ret)
{
	return list(store, 2,
		    "SELECT location, condition, id, ifnull(hits, 0) FROM breakpoints LEFT JOIN "
		    "(SELECT breakpoint, count(*) AS hits FROM events WHERE kind = 'breakpoint' "
		    "GROUP BY 1) "
		    "ON breakpoint = id ORDER BY id",
		    ret);
}

// clang-format off
// A remark that holds for each of a collector's several processes names none of them.
#define COUNTED_LOSSES \
	"SELECT iif(count = 0 AND count(*) OVER (PARTITION BY collector, reason) = nullif(covered, 1), " \
	"    '', ifnull('pid ' || nullif(pid, 0) || ': ', '')) || ifnull(nullif(count, 0) || ' ', '') " \
	"  || reason, collector, host, process, singly " \
	"FROM losses LEFT JOIN processes ON id = process " \
	"  LEFT JOIN (SELECT collector, count(DISTINCT process) AS covered FROM rules GROUP BY 1) " \
	"  USING (collector) WHERE singly < 2"

// `back` is the time at which a process of the host joined again.
#define SILENT_HOSTS \
	"SELECT iif(kind = 'lost', " \
	"    'the connection was lost (' || detail || '), and with it the data ' || " \
	"      iif(back IS NULL, 'from then on', " \
	"        printf('of about %.0f s, until it was back', (back - time) / 1e9)), " \
	"    'it could not be reached (' || detail || '), and has no data'), " \
	"  NULL, host, iif(kind = 'lost', NULL, 0), 0 " \
	"FROM (SELECT *, (SELECT min(time) FROM events " \
	"                 WHERE kind = 'join' AND host = e.host AND id > e.id) AS back " \
	"      FROM events AS e WHERE kind IN ('lost', 'unreached')) " \
	"WHERE kind = 'lost' OR back IS NULL"

#define REFUSED_PROGRAMS \
	"SELECT 'after an exec, ' || detail || ': it has no data from then on', NULL, host, process, 0 " \
	"FROM events WHERE kind = 'refused'"

#define STOPPED_HOSTS \
	"SELECT printf('collection stopped %.0f s into the experiment: %s. ', time / 1e9, detail) || " \
	"    iif(back IS NULL, 'There is no data from then on', " \
	"        printf('It was back about %.0f s later', (back - time) / 1e9)), " \
	"  NULL, host, NULL, 0 " \
	"FROM (SELECT *, (SELECT min(time) FROM events " \
	"                 WHERE kind = 'join' AND host = e.host AND id > e.id) AS back " \
	"      FROM events AS e WHERE kind = 'stopped')"

// The 2 is GAP_OF_TIMES.
#define COARSEST_GRAIN \
	"SELECT 'some hosts have summed their data over up to ' || seconds || 's at a time; " \
	"each sum counts at one moment, and totals are exact', NULL, NULL, NULL, 2 " \
	"FROM (SELECT max(CAST(detail AS INTEGER)) AS seconds FROM events WHERE kind = 'grain') " \
	"WHERE seconds"
// clang-format on

struct error *catalog_gaps(struct store *store, struct listing *ret)
{
	return list(store, 1,
		    COUNTED_LOSSES " UNION ALL " SILENT_HOSTS " UNION ALL " REFUSED_PROGRAMS
				   " UNION ALL " STOPPED_HOSTS " UNION ALL " COARSEST_GRAIN,
		    ret);
}

#define CODE_BY(column)                                                                            \
	"SELECT DISTINCT names.text, objects.text FROM frames JOIN texts AS names ON names.id "    \
	"= " column " JOIN texts AS objects ON objects.id = object ORDER BY 2, 1"

struct error *catalog_objects(struct store *store, struct listing *ret)
{
	return list(store, 2, CODE_BY("object"), ret);
}

struct error *catalog_functions(struct store *store, struct listing *ret)
{
	return list(store, 2, CODE_BY("function"), ret);
}

struct error *catalog_sources(struct store *store, struct listing *ret)
{
	return list(store, 2, CODE_BY("file"), ret);
}

struct error *catalog_coverage(struct store *store, struct listing *ret)
{
	return list(store, 0,
		    "SELECT collector, thread, began, ifnull(coverage.ended, heard) FROM coverage "
		    "JOIN threads ON threads.id = thread JOIN processes ON processes.id = process "
		    "JOIN hosts ON hosts.id = host ORDER BY began",
		    ret);
}

struct error *catalog_saved_views(struct store *store, struct listing *ret)
{
	return list(store, 2, "SELECT name, arguments, id FROM saved_views ORDER BY id", ret);
}

struct error *catalog_lanes(struct store *store, struct listing *ret)
{
	return list(store, 2, "SELECT name, condition, id FROM lanes ORDER BY id", ret);
}

struct error *catalog_styles(struct store *store, struct listing *ret)
{
	return list(store, 2, "SELECT kind, settings FROM styles ORDER BY kind", ret);
}

struct error *catalog_tallies(struct store *store, struct listing *ret)
{
	return list(store, 0,
		    "SELECT collector, sum(count * (singly = 2)), sum(count * (singly = 0)) FROM "
		    "losses GROUP BY 1",
		    ret);
}

struct error *catalog_metrics(struct store *store, struct listing *ret)
{
	return list(
		store, 3,
		"SELECT name, unit, help, collector, is_counter, count(DISTINCT instance) FROM "
		"metric_names GROUP BY collector, name, unit, is_counter ORDER BY collector, name",
		ret);
}
