// Reads an experiment's definition back from its file. Each load_* function returns whether what it
// has read fits together.
#include "base/aggregate.h"
#include "db/kinds.h"
#include "db/record.h"
#include "db/schema.h"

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
		struct field field = { .name = copy_column(row, 0),
				       .unit = copy_column(row, 1),
				       .summary = copy_column(row, 2),
				       .is_text = sql_int(row, 4) };
		fits &= kinds_parse_aggregate(sql_text(row, 3), &field.aggregate);
		fits &= !field.is_text || field.aggregate == EXPSH_KEY;
		if (aggregate_is_key(field.aggregate))
			keys++;
		array_push(collector->fields, collector->field_count, field);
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
			   { .name = copy_column(row, 0),
			     .value = copy_column(row, 1),
			     .summary = copy_column(row, 2),
			     .minimum = sqlite3_column_double(row, 3),
			     .maximum = sqlite3_column_double(row, 4) });

	row = sql_query(sql,
			"SELECT name, summary, modifier, field FROM views WHERE collector = ? "
			"ORDER BY position",
			WITH(id));
	while (sql_next(sql, row)) {
		struct view view = { .name = copy_column(row, 0),
				     .summary = copy_column(row, 1),
				     .modifier = copy_column(row, 2),
				     .order = sql_int(row, 3) };
		fits &= view.order < collector->field_count;
		array_push(collector->views, collector->view_count, view);
	}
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

bool record_load_collectors(struct sql *sql, struct definition *ret)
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

static bool load_rules(struct sql *sql, size_t collector_count, struct process *process)
{
	bool fits = true;
	sqlite3_stmt *row = sql_query(
		sql,
		"SELECT collector, is_on, threads FROM rules WHERE process = ? ORDER BY position",
		WITH(INT(process->id)));
	while (sql_next(sql, row)) {
		struct rule rule = { .collector = sql_int(row, 0),
				     .on = sql_int(row, 1),
				     .threads = copy_column(row, 2) };
		fits &= rule.collector >= 1 && rule.collector <= collector_count;
		array_push(process->rules.items, process->rules.count, rule);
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
		struct process process = { .id = sql_int(row, 0),
					   .host = sql_int(row, 1),
					   .pid = (int32_t)sql_int(row, 2),
					   .start = sql_int(row, 3),
					   .boot_id = copy_column(row, 4),
					   .name = copy_column(row, 5),
					   .command = copy_column(row, 6),
					   .rank = (int32_t)sql_int(row, 7),
					   .ended = sql_int(row, 8),
					   .status = (int)sql_int(row, 9),
					   .job = copy_column(row, 10) };
		fits &= load_rules(sql, ret->collector_count, &process);
		array_push(ret->processes, ret->process_count, process);
		fits &= process.id == ret->process_count && process.host >= 1 &&
			process.host <= ret->hosts.count;
	}
	return fits;
}

struct error *record_load(struct store *store, struct definition *ret)
{
	struct sql *sql = store_lock(store);
	sqlite3_stmt *row =
		sql_query(sql, "SELECT origin, nostop, nopatch, max_pause FROM experiment", ALONE);
	while (sql_next(sql, row))
		ret->settings = (struct settings){ .origin = sql_int(row, 0),
						   .nostop = sql_int(row, 1),
						   .nopatch = sql_int(row, 2),
						   .max_pause = sql_int(row, 3) };
	bool fits = ret->settings.origin >= 0 && ret->settings.max_pause >= 0;
	row = sql_query(sql, "SELECT id, name FROM hosts ORDER BY id", ALONE);
	while (sql_next(sql, row)) {
		strings_add(&ret->hosts, sql_text(row, 1));
		fits &= (size_t)sql_int(row, 0) == ret->hosts.count;
	}
	fits &= record_load_collectors(sql, ret);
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
