// Writing down an experiment's definition and history.
#include "db/record.h"

#include "config.h"
#include "db/data.h"
#include "db/kinds.h"
#include "db/schema.h"
#include "db/sqlviews.h"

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

// A table with times also gets an SQL view.
static void create_table(struct store *store, const struct collector *collector,
			 enum data_table table)
{
	cleanup_free char *create = data_create(collector, table);
	store_queue_sql(store, create, ALONE);
	if (!data_has_time(table))
		return;
	cleanup_free char *view = sqlviews_create(collector, table);
	store_queue_sql(store, view, ALONE);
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
				     TEXT(kinds_aggregate_name(field->aggregate)),
				     INT(field->is_text), TEXT(kinds_role_name(field->role))));
	array_each(view, collector->views, collector->view_count)
		store_queue_sql(store, "REPLACE INTO views VALUES(?, ?, ?, ?, ?, ?)",
				WITH(id, INT(view - collector->views), TEXT(view->name),
				     TEXT(view->summary), TEXT(view->modifier), INT(view->order)));
	array_each(param, collector->params, collector->param_count)
		store_queue_sql(store, "REPLACE INTO params VALUES(?, ?, ?, ?, ?, ?, ?)",
				WITH(id, INT(param - collector->params), TEXT(param->name),
				     TEXT(param->value), TEXT(param->summary), REAL(param->minimum),
				     REAL(param->maximum)));
	create_table(store, collector, TABLE_RECORDS);
	create_table(store, collector, TABLE_BY_FRAME);
	create_table(store, collector, TABLE_BY_THREAD);
	if (collector->keeps_events)
		create_table(store, collector, TABLE_SINGLES);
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
