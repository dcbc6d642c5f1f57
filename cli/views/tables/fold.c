// Shortens a long list of hosts, processes or threads by merging like rows.
#include "cli/views/tables/fold.h"

#include <math.h>

#include "base/buffer.h"
#include "base/idset.h"
#include "cli/common/text.h"
#include "cli/fleet/hostlist.h"
#include "cli/views/tables/units.h"

static bool is_of_host(const struct column *column)
{
	return starts_with(column->key, "host");
}

// Returns one text for the column's values in all the rows: a list of hosts or ids, or a range.
static char *fold_column(const struct column *column, const json_t *rows)
{
	cleanup_strings struct strings hosts = { 0 };
	cleanup_idset struct idset ids = { 0 };
	bool has_ids = !strcmp(column->key, "rank") || !strcmp(column->key, "thread");
	double least = INFINITY, most = -INFINITY;
	for (size_t i = 0; i < json_array_size(rows); i++) {
		const json_t *value = json_object_get(json_array_get(rows, i), column->key);
		if (json_is_string(value))
			strings_add(&hosts, json_string_value(value));
		if (!json_is_number(value))
			continue;
		least = fmin(least, json_number_value(value));
		most = fmax(most, json_number_value(value));
		if (has_ids)
			idset_add(&ids, json_integer_value(value) & ID_MAX,
				  json_integer_value(value) & ID_MAX);
	}
	if (has_ids)
		return idset_format(&ids);
	if (is_of_host(column))
		return hostlist_format(&hosts);
	if (least > most) // no row has a number
		return xstrdup("-");
	cleanup_free char *from = units_format(column->kind, least);
	if (least == most)
		return take_ptr(from);
	cleanup_free char *to = units_format(column->kind, most);
	return xasprintf("%s–%s", from, to);
}

void fold_rows(struct table *table)
{
	cleanup_json json_t *groups = json_object();
	for (size_t i = 0; i < json_array_size(table->rows); i++) {
		json_t *row = json_array_get(table->rows, i);
		cleanup_json json_t *texts = json_array();
		array_each(column, table->columns, table->column_count)
			if (column->kind == COLUMN_TEXT && !is_of_host(column))
				json_array_append(texts, json_object_get(row, column->key));
		cleanup_free char *key = json_dumps(texts, JSON_COMPACT);
		if (!json_object_get(groups, key))
			json_object_set_new(groups, key, json_array());
		json_array_append(json_object_get(groups, key), row);
	}
	const char *key;
	json_t *rows;
	json_object_foreach(groups, key, rows) {
		json_t *shown = json_copy(json_array_get(rows, 0));
		array_each(column, table->columns, table->column_count) {
			if (column->kind == COLUMN_TEXT && !is_of_host(column))
				continue;
			cleanup_free char *text = fold_column(column, rows);
			row_show(shown, column->key, "%s", text);
		}
		json_object_set_new(shown, "count",
				    json_integer((json_int_t)json_array_size(rows)));
		table_add_shown(table, shown);
	}
	table_add_columns(table, "#count");
	table->footer = xstrdup(
		"Like rows are folded. Narrow the list with targets, or send it to a file.");
	table->pages = true;
}
