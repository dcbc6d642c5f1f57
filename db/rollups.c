// Keeps an experiment's roll-ups in step with its records.
#include "db/rollups.h"

#include "db/record.h"
#include "db/schema.h"

struct builders {
	struct builder **items; // by their collectors' ids; NULL where there is none
	size_t count;
};

static void builders_free(void *data)
{
	struct builders *builders = data;
	array_each(builder, builders->items, builders->count)
		if (*builder)
			builder_free(*builder);
	free(builders->items);
	free(builders);
}

struct builder *rollups_builder(struct sql *sql, const struct collector *collector)
{
	if (!sql->cache)
		sql_set_cache(sql, NEW(struct builders, 0), builders_free);
	struct builders *builders = sql->cache;
	while (builders->count <= collector->id)
		array_push(builders->items, builders->count, NULL);
	if (!builders->items[collector->id])
		builders->items[collector->id] = builder_new(sql, collector);
	return builders->items[collector->id];
}

void rollups_forget(struct sql *sql)
{
	sql_set_cache(sql, NULL, NULL);
}

bool rollups_advance(struct sql *sql)
{
	const struct builders *builders = sql->cache;
	if (!builders || sql->error)
		return false;
	bool is_behind = false;
	sql_script(sql, "SAVEPOINT rollups");
	array_each(builder, builders->items, builders->count)
		if (*builder && builder_advance(*builder, sql))
			is_behind = true;
	if (!sql->error)
		return is_behind;

	rollups_forget(sql);
	// After some failures, such as a full disk, SQLite rolls the whole transaction back.
	bool is_transaction_open = !sqlite3_get_autocommit(sql->handle);
	if (is_transaction_open) {
		error_free(sql_error(sql));
		sql_script(sql, "ROLLBACK TO rollups");
	}
	return false;
}

struct error *rollups_complete(struct sql *sql, const atomic_bool *cancelled)
{
	struct definition definition = { 0 };
	if (schema_version(sql) > 1 && record_load_collectors(sql, &definition))
		array_each(collector, definition.collectors, definition.collector_count)
			rollups_builder(sql, *collector);
	definition_clear(&definition);

	for (bool is_behind = true; is_behind;) {
		sql_script(sql, "BEGIN IMMEDIATE");
		is_behind = rollups_advance(sql);
		TRY(sql_end_transaction(sql));
		if (*cancelled)
			return error_new("interrupted");
	}
	return NULL;
}
