// Writes tables as CSV.
#include "cli/views/tables/csv.h"

#include <string.h>

#include "base/strings.h"
#include "cli/common/text.h"

// A spreadsheet would run a text that begins like a formula, unless an apostrophe comes first.
static void add_text(struct buffer *out, const char *text)
{
	cleanup_free char *safe = text_for_file(text, true);
	const char *quote = strpbrk(safe, ",;\"\n") ? "\"" : "";
	char first = safe[strspn(safe, " \n")];
	buffer_printf(out, "%s%s", quote, first && strchr("=+-@", first) ? "'" : "");
	for (const char *next = safe; *next; next++) {
		buffer_append(out, next, 1);
		if (*next == '"')
			buffer_append(out, next, 1);
	}
	buffer_printf(out, "%s", quote);
}

// Numbers and booleans are bare, an array of texts is joined with semicolons, and any other array
// or object is written as JSON.
static void add_value(struct buffer *out, const json_t *value)
{
	if (!value || json_is_null(value))
		return;
	if (json_is_string(value)) {
		add_text(out, json_string_value(value));
		return;
	}
	cleanup_free char *dumped = json_dumps(value, JSON_ENCODE_ANY | TEXT_JSON_FLAGS);
	if (json_is_number(value) || json_is_boolean(value)) {
		buffer_printf(out, "%s", dumped);
		return;
	}
	cleanup_buffer struct buffer joined = { 0 };
	for (size_t i = 0; json_is_string(json_array_get(value, i)); i++)
		buffer_join(&joined, ";", json_string_value(json_array_get(value, i)));
	add_text(out, joined.size ? buffer_text(&joined) : dumped);
}

// The file has every key of the rows; or the table's columns, if the user has chosen them or there
// are no rows.
static void list_keys(const struct table *table, const json_t *rows, struct strings *ret)
{
	if (!table->columns_chosen) {
		const char *key;
		json_t *value;
		for (size_t i = 0; i < json_array_size(rows); i++)
			json_object_foreach(json_array_get(rows, i), key, value)
				strings_add_once(ret, key);
	}
	if (ret->count)
		return;
	array_each(column, table->columns, table->column_count)
		if (!column->is_only_shown)
			strings_add_once(ret, column->key);
}

static void end_cell(struct buffer *out, size_t index, size_t count)
{
	buffer_append(out, index + 1 < count ? "," : "\n", 1);
}

static void add_rows(const struct table *table, struct buffer *out)
{
	cleanup_json json_t *whole = json_object();
	table_to_json(table, whole);
	const json_t *rows = json_object_get(whole, "rows");
	cleanup_strings struct strings keys = { 0 };
	list_keys(table, rows, &keys);
	for (size_t i = 0; i < keys.count; i++) {
		add_text(out, keys.items[i]);
		end_cell(out, i, keys.count);
	}
	for (size_t row = 0; row < json_array_size(rows); row++) {
		for (size_t i = 0; i < keys.count; i++) {
			add_value(out, json_object_get(json_array_get(rows, row), keys.items[i]));
			end_cell(out, i, keys.count);
		}
	}
}

void csv_table(const struct table *table, struct buffer *out)
{
	if (!table->is_on_terminal) {
		add_rows(table, out);
		return;
	}
	cleanup_buffer struct buffer rows = { 0 };
	add_rows(table, &rows);
	cleanup_free char *safe = text_for_terminal(buffer_text(&rows), true);
	buffer_printf(out, "%s", safe);
}
