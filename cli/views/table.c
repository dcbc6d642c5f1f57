// Tables, laid out for people.
#include "cli/views/table.h"
#include "cli/views/units.h"

#include <math.h>

#define BOLD "\033[1m"
#define DIM "\033[2m"
#define CYAN "\033[36m"
#define PLAIN "\033[0m"

enum {
	GAP = 2,
	BAR = 10,
	NARROWEST = 12,
	WIDEST_PADDED = 100
};

void table_add_column(struct table *table, const char *key, enum column_kind kind)
{
	array_push(table->columns, table->column_count, { xstrdup(key), kind, 0 });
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

json_t *table_to_json(const struct table *table)
{
	json_t *rows = table->rows ? json_copy(table->rows) : json_array();
	array_each(column, table->columns, table->column_count) {
		cleanup_free char *shown = xasprintf("_%s", column->key);
		for (size_t i = 0; i < json_array_size(rows); i++) {
			if (!json_object_get(json_array_get(rows, i), shown))
				continue;
			json_array_set_new(rows, i, json_copy(json_array_get(rows, i)));
			json_object_del(json_array_get(rows, i), shown);
		}
	}
	return rows;
}

void table_add_row(struct table *table, json_t *row)
{
	if (!table->rows)
		table->rows = json_array();
	json_array_append_new(table->rows, row);
}

void table_clear(struct table *table)
{
	json_decref(table->rows);
	array_each(column, table->columns, table->column_count)
		free(column->key);
	free(table->columns);
	free(table->title);
	free(table->footer);
	*table = (struct table){ 0 };
}

// In a pipe, figures are plain numbers, in seconds and bytes.
static char *format_cell(const struct column *column, const json_t *value,
			 const struct style *style)
{
	double number = json_number_value(value);
	if (json_is_integer(value) && (!style->width || column->kind != COLUMN_BYTES))
		return xasprintf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
	if (json_is_real(value) &&
	    (column->kind == COLUMN_TIME || (column->kind == COLUMN_SECONDS && !style->width)))
		return xasprintf("%.*f", column->decimals, number);
	if (json_is_number(value))
		return units_format(column->kind == COLUMN_BYTES && !style->width ? COLUMN_NUMBER
										  : column->kind,
				    number);
	if (json_is_boolean(value))
		return xstrdup(json_is_true(value) ? "*" : "");
	cleanup_buffer struct buffer text = { 0 };
	buffer_printf(&text, "%s", json_string_value(value) ?: "");
	for (size_t i = 0; i < json_array_size(value); i++)
		buffer_join(&text, strcmp(column->key, "stack") ? ", " : " > ",
			    json_string_value(json_array_get(value, i)));
	return text_for_terminal(text.size ? buffer_text(&text) : "-", false);
}

static void add_bar(struct buffer *out, double percent, bool colour)
{
	static const char *const eighths[] = { " ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█" };
	long length = lround(percent * BAR * 8 / 100);
	buffer_printf(out, " %s", colour ? CYAN : "");
	for (long i = 0; i < BAR; i++)
		buffer_printf(out, "%s", eighths[MAX(0, MIN(length - 8 * i, 8))]);
	buffer_printf(out, "%s", colour ? PLAIN : "");
}

static void add_cell(struct buffer *out, const char *text, size_t width,
		     const struct column *column, const struct style *style, bool is_last)
{
	size_t used = text_width(text);
	if (used > width && style->width) {
		// The end of a path says more than its beginning.
		const char *tail = text + text_fit(text, used - width + 1);
		if (*text == '/')
			buffer_printf(out, "…%s", tail);
		else
			buffer_printf(out, "%.*s…", (int)text_fit(text, width - 1), text);
		return;
	}
	int padding = (int)(width - MIN(used, width));
	if (column->kind == COLUMN_TEXT)
		buffer_printf(out, "%s%*s", text, is_last ? 0 : padding, "");
	else
		buffer_printf(out, "%*s%s", padding, "", text);
}

static bool has_bar(const struct column *column, const struct style *style)
{
	return column->kind == COLUMN_PERCENT && style->width >= 80;
}

// The widest column of text gives way, until all fit.
static void fit(const struct table *table, const struct style *style, size_t *widths)
{
	size_t total = 0;
	for (size_t i = 0; i < table->column_count; i++) {
		widths[i] = MIN(widths[i], style->width ?: WIDEST_PADDED);
		total += widths[i] + (i ? GAP : 0) +
			 (has_bar(&table->columns[i], style) ? BAR + 1 : 0);
	}
	for (; style->width && total > style->width; total--) {
		size_t *widest = NULL;
		for (size_t i = 0; i < table->column_count; i++)
			if (table->columns[i].kind == COLUMN_TEXT &&
			    widths[i] > (widest ? *widest : NARROWEST))
				widest = &widths[i];
		if (!widest)
			return;
		(*widest)--;
	}
}

static void add_line(struct buffer *out, const char *text, const char *escape,
		     const struct style *style)
{
	if (!text)
		return;
	cleanup_free char *safe = text_for_terminal(text, true);
	buffer_printf(out, "%s%s%s\n", style->colour ? escape : "", safe,
		      style->colour ? PLAIN : "");
}

// A row of NULL is the header.
static char *cell_of(const struct column *column, const json_t *row, const struct style *style)
{
	cleanup_free char *shown = xasprintf("_%s", column->key);
	return row ? format_cell(column,
				 json_object_get(row, shown) ?: json_object_get(row, column->key),
				 style)
		   : text_for_terminal(column->key, false);
}

// As many as its finest figure needs, in threes.
static int count_decimals(const struct table *table, const struct column *column)
{
	int decimals = column->kind == COLUMN_TIME ? 1 : 3;
	for (size_t i = 0; i < json_array_size(table->rows); i++) {
		double value = json_real_value(
			json_object_get(json_array_get(table->rows, i), column->key));
		if (column->kind == COLUMN_TIME ? fabs(remainder(value, 0.1)) > 1e-9
						: value > 0 && value < 0.001)
			decimals = 6;
	}
	return decimals;
}

static void add_row(struct buffer *out, const struct table *table, const json_t *row,
		    const size_t *widths, const struct style *style)
{
	buffer_printf(out, "%s", !row && style->colour ? BOLD : "");
	for (size_t i = 0; i < table->column_count; i++) {
		const struct column *column = &table->columns[i];
		cleanup_free char *text = cell_of(column, row, style);
		buffer_printf(out, "%*s", i ? GAP : 0, "");
		add_cell(out, text, widths[i], column, style, i + 1 == table->column_count);
		if (has_bar(column, style))
			add_bar(out, json_number_value(json_object_get(row, column->key)),
				row && style->colour);
	}
	buffer_printf(out, "%s\n", !row && style->colour ? PLAIN : "");
}

void table_render(const struct table *table, const struct style *style, struct buffer *out)
{
	add_line(out, table->title, BOLD, style);
	array_each(column, table->columns, table->column_count)
		column->decimals = count_decimals(table, column);
	size_t count = table->column_count ? json_array_size(table->rows) : 0;
	cleanup_free size_t *widths = xcalloc(table->column_count, sizeof(*widths));
	for (size_t row = 0; row <= count; row++) { // the one past the end is NULL
		for (size_t i = 0; i < table->column_count; i++) {
			cleanup_free char *text = cell_of(&table->columns[i],
							  json_array_get(table->rows, row), style);
			size_t width = text_width(text);
			widths[i] = MAX(widths[i], width);
		}
	}
	fit(table, style, widths);
	if (count)
		add_row(out, table, NULL, widths, style);
	for (size_t row = 0; row < count; row++)
		add_row(out, table, json_array_get(table->rows, row), widths, style);
	add_line(out, table->footer, DIM, style);
}
