// A command's result.
#include "cli/views/table.h"

#include <string.h>

#include "cli/common/text.h"

// Keys that are not for programs begin with this.
#define ASIDE "\n"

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
	for (char *key; (key = strsep(&rest, " ")) && *key;) {
		const char *mark = memchr(marks, *key, sizeof(marks));
		table_add_column(table, key + !!mark, mark ? mark - marks : COLUMN_TEXT);
	}
}

void table_add_row(struct table *table, json_t *row)
{
	table->rows = table->rows ?: json_array();
	json_array_append_new(table->rows, row);
}

void table_add_shown(struct table *table, json_t *row)
{
	table->shown = table->shown ?: json_array();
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
	cleanup_free char *text = xvasprintf(format, args), *aside = xasprintf(ASIDE "%s", key);
	va_end(args);
	row_set_text(row, aside, text);
}

const json_t *row_shown(const json_t *row, const char *key)
{
	cleanup_free char *aside = xasprintf(ASIDE "%s", key);
	return json_object_get(row, aside);
}

void row_dim(json_t *row)
{
	json_object_set_new(row, ASIDE ASIDE, json_true());
}

bool row_is_dim(const json_t *row)
{
	return json_object_get(row, ASIDE ASIDE);
}

static json_t *for_programs(json_t *row)
{
	json_t *copy = NULL, *value;
	const char *key;
	json_object_foreach(row, key, value) {
		if (*key != *ASIDE)
			continue;
		copy = copy ?: json_copy(row);
		json_object_del(copy, key);
	}
	return copy ?: json_incref(row);
}

void table_to_json(const struct table *table, json_t *into)
{
	json_t *rows = json_array();
	for (size_t i = 0; i < json_array_size(table->rows); i++)
		json_array_append_new(rows, for_programs(json_array_get(table->rows, i)));
	json_object_set_new(into, "rows", rows);
	if (table->about)
		json_object_set(into, "about", table->about);
}
