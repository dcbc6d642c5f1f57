// The tables that hold one collector's data. Their columns are numbered, so that no name of a
// collector's choosing is ever part of a statement.
#include "db/data.h"

#include "base/aggregate.h"
#include "base/buffer.h"

static const struct {
	const char *name, *leading;
	size_t count;
	const char *span;
} tables[] = {
	[TABLE_RECORDS] = { "records", "slice, thread, frame", 3,
			    " WHERE slice >= ? AND slice < ? ORDER BY slice" },
	[TABLE_BY_FRAME] = { "by_frame", "process, frame", 2, "" },
	[TABLE_BY_THREAD] = { "by_thread", "thread", 1, "" },
	[TABLE_SINGLES] = { "singles", "time, thread, frame, serial", 4,
			    " WHERE time >= ? AND time < ? ORDER BY time" },
};

size_t data_leading_columns(enum data_table table)
{
	return tables[table].count;
}

static char *list_columns(const struct collector *collector, enum data_table table, bool key_only)
{
	bool is_apart_by_keys = table == TABLE_RECORDS || table == TABLE_BY_FRAME;
	struct buffer text = { 0 };
	buffer_printf(&text, "%s", tables[table].leading);
	for (size_t i = 0; i < collector->field_count; i++)
		if (!key_only ||
		    (is_apart_by_keys && aggregate_is_key(collector->fields[i].aggregate)))
			buffer_printf(&text, ", v%zu", i);
	return buffer_take(&text);
}

char *data_create(const struct collector *collector, enum data_table table)
{
	cleanup_free char *all = list_columns(collector, table, false);
	cleanup_free char *key = list_columns(collector, table, true);
	return xasprintf("CREATE TABLE IF NOT EXISTS %s_%u(%s, PRIMARY KEY(%s)) WITHOUT ROWID",
			 tables[table].name, collector->id, all, key);
}

char *data_insert(const struct collector *collector, enum data_table table)
{
	struct buffer text = { 0 };
	buffer_printf(&text, "INSERT INTO %s_%u VALUES(?", tables[table].name, collector->id);
	for (size_t i = 1; i < tables[table].count + collector->field_count; i++)
		buffer_printf(&text, ", ?");
	cleanup_free char *key = list_columns(collector, table, true);
	buffer_printf(&text, ") ON CONFLICT(%s) DO UPDATE SET", key);
	const char *comma = "";
	for (size_t i = 0; i < collector->field_count; i++) {
		enum expsh_aggregate aggregate = collector->fields[i].aggregate;
		if (aggregate_is_key(aggregate))
			continue;
		buffer_printf(&text, "%s v%zu = ", comma, i);
		comma = ",";
		if (aggregate == EXPSH_MIN)
			buffer_printf(&text, "min(v%zu, excluded.v%zu)", i, i);
		else if (aggregate == EXPSH_MAX)
			buffer_printf(&text, "max(v%zu, excluded.v%zu)", i, i);
		else
			buffer_printf(&text, "v%zu + excluded.v%zu", i, i);
	}
	return buffer_take(&text);
}

char *data_select(const struct collector *collector, enum data_table table)
{
	cleanup_free char *all = list_columns(collector, table, false);
	return xasprintf("SELECT %s FROM %s_%u%s", all, tables[table].name, collector->id,
			 tables[table].span);
}

char *data_select_records_from(const struct collector *collector)
{
	cleanup_free char *all = list_columns(collector, TABLE_RECORDS, false);
	return xasprintf("SELECT %s FROM records_%u WHERE (slice, thread) >= (?, ?) AND slice < ? "
			 "ORDER BY slice, thread",
			 all, collector->id);
}
