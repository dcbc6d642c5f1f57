// A command's result: rows as JSON objects, and the columns that people are shown.
#include "cli/views/tables/table.h"

#include <string.h>

#include "cli/common/text.h"

// A row's keys that begin with this are only for the terminal, and are left out of JSON and CSV.
#define HIDDEN_PREFIX "\n"

struct column *table_add_column(struct table *table, const char *key, enum column_kind kind)
{
	return array_push(table->columns, table->column_count,
			  { .key = xstrdup(key), .kind = kind });
}

void table_add_columns(struct table *table, const char *keys)
{
	static const char marks[] = { [COLUMN_NUMBER] = '#',
				      [COLUMN_SECONDS] = '~',
				      [COLUMN_TIME] = '@',
				      [COLUMN_PERCENT] = '%' };
	cleanup_free char *copy = xstrdup(keys);
	char *rest = copy;
	while (rest && *rest) {
		const char *key = strsep(&rest, " ");
		const char *mark = memchr(marks, *key, sizeof(marks));
		if (mark)
			table_add_column(table, key + 1, mark - marks);
		else
			table_add_column(table, key, COLUMN_TEXT);
	}
}

void table_add_row(struct table *table, json_t *row)
{
	if (!table->rows)
		table->rows = json_array();
	json_array_append_new(table->rows, row);
}

void table_add_shown(struct table *table, json_t *row)
{
	if (!table->shown)
		table->shown = json_array();
	json_array_append_new(table->shown, row);
}

void table_clear(struct table *table)
{
	json_decref(table->rows);
	json_decref(table->shown);
	json_decref(table->about);
	array_each(column, table->columns, table->column_count) {
		free(column->key);
		free(column->label);
	}
	free(table->columns);
	free(table->picture);
	free(table->title);
	free(table->footer);
	*table = (struct table){ 0 };
}

void row_set_text(json_t *row, const char *key, const char *text)
{
	json_object_set_new(row, key, text_to_json(text));
}

void row_show(json_t *row, const char *key, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	cleanup_free char *text = xvasprintf(format, args);
	cleanup_free char *hidden_key = xasprintf(HIDDEN_PREFIX "%s", key);
	va_end(args);
	row_set_text(row, hidden_key, text);
}

const json_t *row_shown(const json_t *row, const char *key)
{
	cleanup_free char *hidden_key = xasprintf(HIDDEN_PREFIX "%s", key);
	return json_object_get(row, hidden_key);
}

void row_dim(json_t *row)
{
	json_object_set_new(row, HIDDEN_PREFIX HIDDEN_PREFIX, json_true());
}

bool row_is_dim(const json_t *row)
{
	return json_object_get(row, HIDDEN_PREFIX HIDDEN_PREFIX);
}

static json_t *without_hidden_keys(json_t *row)
{
	json_t *copy = NULL;
	json_t *value;
	const char *key;
	json_object_foreach(row, key, value) {
		if (*key != *HIDDEN_PREFIX)
			continue;
		if (!copy)
			copy = json_copy(row);
		json_object_del(copy, key);
	}
	return copy ?: json_incref(row);
}

void table_to_json(const struct table *table, json_t *into)
{
	json_t *rows = json_array();
	for (size_t i = 0; i < json_array_size(table->rows); i++)
		json_array_append_new(rows, without_hidden_keys(json_array_get(table->rows, i)));
	json_object_set_new(into, "rows", rows);
	if (table->about)
		json_object_set(into, "about", table->about);
}

void table_add_to_footer(struct table *table, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	cleanup_free char *line = xvasprintf(format, args);
	va_end(args);
	cleanup_free char *before = table->footer;
	table->footer = before ? xasprintf("%s\n%s", before, line) : take_ptr(line);
}
