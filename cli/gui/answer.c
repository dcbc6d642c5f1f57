// A table in the form that the page gets.
#include "cli/gui/answer.h"

#include "cli/common/text.h"
#include "cli/views/tables/layout.h"
#include "cli/views/tables/shorten.h"

// The widths to which functions' names are shortened: for tables, and for a flame graph's boxes.
enum {
	WIDE_NAME = 72,
	NARROW_NAME = 28
};

static void add_if_long(json_t *names, const json_t *name)
{
	if (json_string_length(name) > NARROW_NAME)
		json_object_set_new(names, json_string_value(name), json_array());
}

static void add_shortened(json_t *names, size_t width)
{
	cleanup_strings struct strings texts = { 0 };
	const char *name;
	json_t *forms;
	json_object_foreach(names, name, forms)
		array_push(texts.items, texts.count, text_for_terminal(name, false));
	shorten_column(texts.items, texts.count, TEXT_FUNCTION, width);
	size_t next = 0;
	json_object_foreach(names, name, forms)
		json_array_append_new(forms, text_to_json(texts.items[next++]));
}

// Returns a wide and a narrow form of each long name of a function. Both tell it from the others.
static json_t *shorten_names(const json_t *rows)
{
	json_t *names = json_object();
	size_t index;
	json_t *row;
	json_array_foreach(rows, index, row) {
		add_if_long(names, json_object_get(row, "function"));
		add_if_long(names, json_object_get(row, "caller"));
	}
	add_shortened(names, WIDE_NAME);
	add_shortened(names, NARROW_NAME);
	return names;
}

static json_t *describe_columns(const struct table *table)
{
	static const char *const kinds[] = {
		[COLUMN_TEXT] = "text",	      [COLUMN_NUMBER] = "number", [COLUMN_EXACT] = "number",
		[COLUMN_SECONDS] = "seconds", [COLUMN_BYTES] = "bytes",	  [COLUMN_TIME] = "time",
		[COLUMN_PERCENT] = "percent", [COLUMN_SHARE] = "percent", [COLUMN_SPARK] = "spark"
	};
	json_t *columns = json_array();
	array_each(column, table->columns, table->column_count)
		json_array_append_new(columns,
				      json_pack("{so so ss}", "key", text_to_json(column->key),
						"label", text_to_json(column->label ?: column->key),
						"kind", kinds[column->kind]));
	return columns;
}

json_t *answer_make(const struct table *table, const struct strings *warnings,
		    const struct error *err)
{
	if (err)
		return json_pack("{so}", "error", text_to_json(err->message));
	layout_show_numbers(table, table->rows);
	layout_show_numbers(table, table->shown);
	json_t *answer = json_object();
	row_set_text(answer, "title", table->title ?: "");
	row_set_text(answer, "footer", table->footer ?: "");
	json_object_set_new(answer, "columns", describe_columns(table));
	json_object_set_new(answer, "rows", json_incref(table->rows) ?: json_array());
	if (table->shown)
		json_object_set(answer, "shown", table->shown);
	json_object_set_new(answer, "short_names", shorten_names(table->shown ?: table->rows));
	json_object_set_new(answer, "about", json_incref(table->about) ?: json_object());
	json_object_set_new(answer, "warnings", texts_to_json(warnings));
	return answer;
}
