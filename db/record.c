// Writing down an experiment's definition and history, and reading the definition back.
#include "db/record.h"

#include "base/aggregate.h"
#include "config.h"
#include "db/data.h"
#include "db/kinds.h"
#include "db/schema.h"
#include "db/sqlviews.h"

static const char *const aggregates[] = {
	[EXPSH_SUM] = "sum",	 [EXPSH_MIN] = "min",	    [EXPSH_MAX] = "max",
	[EXPSH_KEY] = "key",	 [EXPSH_BUCKET] = "bucket", [EXPSH_COUNTER] = "counter",
	[EXPSH_GAUGE] = "gauge",
};

void record_settings(struct store *store, const struct settings *settings)
{
	store_queue_sql(store, "REPLACE INTO experiment VALUES(1, ?, ?, ?, ?, ?)",
			WITH(INT(settings->origin), INT(settings->nostop), INT(settings->nopatch),
			     INT(settings->max_pause), TEXT(PACKAGE_VERSION)));
}

void record_host(struct store *store, uint32_t id, const struct host_facts *facts)
{
	store_queue_sql(store, "REPLACE INTO hosts VALUES(?, ?, ?, ?, ?, NULL)",
			WITH(INT(id), TEXT(facts->name), TEXT(facts->hostname), TEXT(facts->kernel),
			     INT(facts->cpus)));
}

void record_clock(struct store *store, uint32_t host, int64_t time, int64_t offset, int64_t error)
{
	store_queue_sql(store, "INSERT INTO clock_offsets VALUES(?, ?, ?, ?)",
			WITH(INT(host), INT(time), INT(offset), INT(error)));
}

void record_silence(struct store *store, uint32_t host)
{
	store_queue_sql(
		store,
		"UPDATE coverage SET ended = max(began, ifnull((SELECT heard FROM hosts WHERE id = "
		"?1), 0)) "
		"WHERE ended IS NULL AND thread IN (SELECT threads.id FROM processes JOIN threads "
		"ON process = processes.id WHERE host = ?1)",
		WITH(INT(host)));
}

void record_process(struct store *store, const struct process *process)
{
	store_queue_sql(store, "REPLACE INTO processes VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
			WITH(INT(process->id), INT(process->host), INT(process->pid),
			     INT(process->start), TEXT(process->boot_id), TEXT(process->name),
			     TEXT(process->command), INT_IF(process->rank >= 0, process->rank),
			     INT(process->ended), INT_IF(process->status >= 0, process->status),
			     TEXT(process->job ?: "")));
	store_queue_sql(store, "DELETE FROM rules WHERE process = ?", WITH(INT(process->id)));
	for (size_t i = 0; i < process->rules.count; i++) {
		const struct rule *rule = &process->rules.items[i];
		store_queue_sql(store, "INSERT INTO rules VALUES(?, ?, ?, ?, ?)",
				WITH(INT(process->id), INT(i), INT(rule->collector), INT(rule->on),
				     TEXT(rule->threads)));
	}
}

static void upgrade_file(struct sql *sql, void *unused)
{
	(void)unused;
	schema_upgrade(sql);
}

void record_collector(struct store *store, const struct collector *collector)
{
	// Only descriptions need the present format, so an older file keeps its version until now.
	store_queue(store, &(struct change){ .make = upgrade_file, .free = free });
	struct value id = INT(collector->id);
	store_queue_sql(store, "REPLACE INTO collectors VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
			WITH(id, TEXT(collector->name), TEXT(collector->type),
			     TEXT(collector->summary), INT(collector->covers_all),
			     INT(collector->keeps_events), INT(collector->keeps_stacks),
			     INT(collector->is_sampled), INT(collector->for_hosts),
			     TEXT(kinds_kind_name(collector->kind)), TEXT(collector->headlines)));
	array_each(field, collector->fields, collector->field_count)
		store_queue_sql(store, "REPLACE INTO fields VALUES(?, ?, ?, ?, ?, ?, ?, ?)",
				WITH(id, INT(field - collector->fields), TEXT(field->name),
				     TEXT(field->unit), TEXT(field->summary),
				     TEXT(aggregates[field->aggregate]), INT(field->is_text),
				     TEXT(kinds_role_name(field->role))));
	array_each(view, collector->views, collector->view_count)
		store_queue_sql(store, "REPLACE INTO views VALUES(?, ?, ?, ?, ?, ?)",
				WITH(id, INT(view - collector->views), TEXT(view->name),
				     TEXT(view->summary), TEXT(view->modifier), INT(view->order)));
	array_each(param, collector->params, collector->param_count)
		store_queue_sql(store, "REPLACE INTO params VALUES(?, ?, ?, ?, ?, ?, ?)",
				WITH(id, INT(param - collector->params), TEXT(param->name),
				     TEXT(param->value), TEXT(param->summary), REAL(param->minimum),
				     REAL(param->maximum)));
	for (enum data_table table = 0;
	     table <= (collector->keeps_events ? TABLE_SINGLES : TABLE_BY_THREAD); table++) {
		cleanup_free char *create = data_create(collector, table);
		store_queue_sql(store, create, ALONE);
		cleanup_free char *view = table == TABLE_RECORDS || table == TABLE_SINGLES
						  ? sqlviews_create(collector, table)
						  : NULL;
		if (view)
			store_queue_sql(store, view, ALONE);
	}
}

void record_breakpoint(struct store *store, uint32_t id, const char *location,
		       const char *condition)
{
	store_queue_sql(store, "REPLACE INTO breakpoints VALUES(?, ?, ?)",
			WITH(INT(id), TEXT(location), TEXT(condition)));
}

void record_event(struct store *store, const struct event *event)
{
	store_queue_sql(store, "INSERT INTO events VALUES(NULL, ?, ?, ?, ?, ?, ?, ?)",
			WITH(INT(event->time), TEXT(event->kind), INT_IF(event->host, event->host),
			     INT_IF(event->process, event->process),
			     INT_IF(event->has_thread, event->thread),
			     INT_IF(event->breakpoint, event->breakpoint), TEXT(event->detail)));
}

void record_saved_view(struct store *store, const char *name, const char *arguments)
{
	store_queue_sql(store, "INSERT INTO saved_views VALUES(NULL, ?, ?)",
			WITH(TEXT(name), TEXT(arguments)));
}

void record_saved_view_gone(struct store *store, int64_t id)
{
	store_queue_sql(store, "DELETE FROM saved_views WHERE id = ?", WITH(INT(id)));
}

void record_lane(struct store *store, const char *name, const char *condition)
{
	store_queue_sql(store, "INSERT INTO lanes VALUES(NULL, ?, ?)",
			WITH(TEXT(name), TEXT(condition)));
}

void record_lane_gone(struct store *store, int64_t id)
{
	store_queue_sql(store, "DELETE FROM lanes WHERE id = ?", WITH(INT(id)));
}

void record_style(struct store *store, const char *kind, const char *settings)
{
	if (*settings)
		store_queue_sql(store,
				"INSERT INTO styles VALUES(?, ?) ON CONFLICT(kind) DO UPDATE SET "
				"settings = settings || ' ' || excluded.settings",
				WITH(TEXT(kind), TEXT(settings)));
	else
		store_queue_sql(store, "DELETE FROM styles WHERE kind = ?", WITH(TEXT(kind)));
}

static char *copy_column(sqlite3_stmt *row, int column)
{
	return xstrdup(sql_text(row, column));
}

static bool load_fields(struct sql *sql, struct collector *collector)
{
	bool fits = true;
	size_t keys = 0;
	sqlite3_stmt *row = sql_query(sql,
				      "SELECT name, unit, summary, aggregate, is_text FROM fields "
				      "WHERE collector = ? ORDER BY position",
				      WITH(INT(collector->id)));
	while (sql_next(sql, row)) {
		size_t aggregate = 0;
		while (aggregate < LENGTH(aggregates) &&
		       strcmp(aggregates[aggregate], sql_text(row, 3)) != 0)
			aggregate++;
		fits &= aggregate < LENGTH(aggregates) &&
			(!sql_int(row, 4) || aggregate == EXPSH_KEY);
		keys += aggregate_is_key(aggregate);
		array_push(collector->fields, collector->field_count,
			   { copy_column(row, 0), copy_column(row, 1), copy_column(row, 2),
			     aggregate, sql_int(row, 4), EXPSH_ROLE_NONE });
	}
	return fits && collector->field_count <= EXPSH_MAX_FIELDS && keys <= EXPSH_MAX_KEYS;
}

static bool load_description(struct sql *sql, struct collector *collector)
{
	struct value id = INT(collector->id);
	bool fits = load_fields(sql, collector);
	sqlite3_stmt *row = sql_query(
		sql,
		"SELECT name, value, summary, minimum, maximum FROM params WHERE collector = ? "
		"ORDER BY position",
		WITH(id));
	while (sql_next(sql, row))
		array_push(collector->params, collector->param_count,
			   { copy_column(row, 0), copy_column(row, 1), copy_column(row, 2),
			     sqlite3_column_double(row, 3), sqlite3_column_double(row, 4) });

	row = sql_query(sql,
			"SELECT name, summary, modifier, field FROM views WHERE collector = ? "
			"ORDER BY position",
			WITH(id));
	while (sql_next(sql, row))
		fits &= array_push(collector->views, collector->view_count,
				   { copy_column(row, 0), copy_column(row, 1), copy_column(row, 2),
				     sql_int(row, 3) })
				->order < collector->field_count;
	return fits && collector->view_count;
}

// The kind and the roles, of a collector whose fields are loaded.
static bool load_kind(struct sql *sql, struct collector *collector)
{
	struct value id = INT(collector->id);
	collector->lacks_kind =
		schema_version(sql) < 2 ||
		sql_run(sql, "SELECT kind IS NULL FROM collectors WHERE id = ?", WITH(id));
	if (collector->lacks_kind)
		return true;

	bool fits = true;
	sqlite3_stmt *row =
		sql_query(sql, "SELECT kind, headlines FROM collectors WHERE id = ?", WITH(id));
	while (sql_next(sql, row)) {
		fits &= kinds_parse_kind(sql_text(row, 0), &collector->kind);
		string_set(&collector->headlines, sql_text(row, 1));
	}
	row = sql_query(sql, "SELECT role FROM fields WHERE collector = ? ORDER BY position",
			WITH(id));
	for (size_t i = 0; sql_next(sql, row); i++)
		fits &= i < collector->field_count &&
			kinds_parse_role(sql_text(row, 0), &collector->fields[i].role);
	cleanup_error struct error *misfit = kinds_check(collector);
	return fits && !misfit;
}

static bool load_collectors(struct sql *sql, struct definition *ret)
{
	bool fits = true;
	sqlite3_stmt *row =
		sql_query(sql,
			  "SELECT id, name, type, summary, covers_all, keeps_events, "
			  "keeps_stacks, is_sampled, for_hosts FROM collectors ORDER BY id",
			  ALONE);
	while (sql_next(sql, row)) {
		struct collector *collector =
			NEW(struct collector, .id = sql_int(row, 0), .name = copy_column(row, 1),
			    .type = copy_column(row, 2), .summary = copy_column(row, 3),
			    .covers_all = sql_int(row, 4), .keeps_events = sql_int(row, 5),
			    .keeps_stacks = sql_int(row, 6), .is_sampled = sql_int(row, 7),
			    .for_hosts = sql_int(row, 8), .headlines = xstrdup(""));
		array_push(ret->collectors, ret->collector_count, collector);
		fits &= collector->id == ret->collector_count && load_description(sql, collector) &&
			load_kind(sql, collector);
	}
	return fits;
}

static bool load_processes(struct sql *sql, struct definition *ret)
{
	bool fits = true;
	sqlite3_stmt *row =
		sql_query(sql,
			  "SELECT id, host, pid, start, boot_id, name, command, ifnull(rank, -1), "
			  "ended, ifnull(status, -1), job FROM processes ORDER BY id",
			  ALONE);
	while (sql_next(sql, row)) {
		struct process process = { sql_int(row, 0),	     sql_int(row, 1),
					   (int32_t)sql_int(row, 2), sql_int(row, 3),
					   copy_column(row, 4),	     copy_column(row, 5),
					   copy_column(row, 6),	     copy_column(row, 10),
					   (int32_t)sql_int(row, 7), sql_int(row, 8),
					   (int)sql_int(row, 9),     { 0 } };
		sqlite3_stmt *rule =
			sql_query(sql,
				  "SELECT collector, is_on, threads FROM rules WHERE process = ? "
				  "ORDER BY position",
				  WITH(INT(process.id)));
		while (sql_next(sql, rule))
			fits &= array_push(process.rules.items, process.rules.count,
					   { sql_int(rule, 0), sql_int(rule, 1),
					     copy_column(rule, 2) })
						->collector -
					1 <
				ret->collector_count;
		array_push(ret->processes, ret->process_count, process);
		fits &= process.id == ret->process_count && process.host - 1 < ret->hosts.count;
	}
	return fits;
}

struct error *record_load(struct store *store, struct definition *ret)
{
	struct sql *sql = store_lock(store);
	sqlite3_stmt *row =
		sql_query(sql, "SELECT origin, nostop, nopatch, max_pause FROM experiment", ALONE);
	while (sql_next(sql, row))
		ret->settings = (struct settings){ sql_int(row, 0), sql_int(row, 1),
						   sql_int(row, 2), sql_int(row, 3) };
	bool fits = ret->settings.origin >= 0 && ret->settings.max_pause >= 0;
	row = sql_query(sql, "SELECT id, name FROM hosts ORDER BY id", ALONE);
	while (sql_next(sql, row)) {
		strings_add(&ret->hosts, sql_text(row, 1));
		fits &= (size_t)sql_int(row, 0) == ret->hosts.count;
	}
	fits &= load_collectors(sql, ret);
	fits &= load_processes(sql, ret);
	ret->last_breakpoint = sql_run(sql, "SELECT max(id) FROM breakpoints", ALONE);
	bool lacks_tables = sql->error && sql->code == SQLITE_ERROR;
	struct error *err = store_unlock(store);
	if (lacks_tables || (!err && !fits)) {
		error_free(err);
		return error_new("%s: the file is damaged: its tables do not fit together",
				 store_path(store));
	}
	return err;
}
