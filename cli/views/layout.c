// Tables, laid out for people.
#include "cli/views/layout.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "cli/common/text.h"
#include "cli/views/shorten.h"
#include "cli/views/units.h"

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

// Each is drawn to its own scale. A dot is zero, and a blank is no value at all.
static char *format_spark(const json_t *values)
{
	static const char *const bars[] = { "·", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	double highest = 0;
	for (size_t i = 0; i < json_array_size(values); i++)
		highest = MAX(highest, json_number_value(json_array_get(values, i)));
	struct buffer text = { 0 };
	for (size_t i = 0; i < json_array_size(values); i++) {
		const json_t *item = json_array_get(values, i);
		double value = json_number_value(item);
		buffer_printf(&text, "%s",
			      !json_is_number(item)
				      ? " "
				      : bars[value > 0 ? MAX(lround(8 * value / highest), 1) : 0]);
	}
	return buffer_take(&text);
}

// In a pipe, figures are plain numbers, in seconds and bytes.
static char *format_cell(const struct column *column, const json_t *value,
			 const struct style *style)
{
	double number = json_number_value(value);
	if (column->kind == COLUMN_SPARK && json_is_array(value))
		return format_spark(value);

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
		     const struct column *column, bool is_last)
{
	size_t used = text_width(text);
	int padding = (int)(width - MIN(used, width));
	if (column->kind == COLUMN_TEXT || column->kind == COLUMN_SPARK)
		buffer_printf(out, "%s%*s", text, is_last ? 0 : padding, "");
	else
		buffer_printf(out, "%*s%s", padding, "", text);
}

// A chart over time needs the room more.
static bool has_bar(const struct table *table, const struct column *column,
		    const struct style *style)
{
	size_t needed = 80;
	array_each(other, table->columns, table->column_count)
		needed = other->kind == COLUMN_SPARK ? 130 : needed;
	return column->kind == COLUMN_PERCENT && style->width >= needed;
}

// The widest column of text gives way, until all fit.
static void fit(const struct table *table, const struct style *style, size_t *widths)
{
	size_t total = 0;
	for (size_t i = 0; i < table->column_count; i++) {
		widths[i] = MIN(widths[i], style->width ?: WIDEST_PADDED);
		total += widths[i] + (i ? GAP : 0) +
			 (has_bar(table, &table->columns[i], style) ? BAR + 1 : 0);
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
	const json_t *shown = row_shown(row, column->key);
	return !row    ? text_for_terminal(column->label ?: column->key, false)
	       : shown ? text_for_terminal(json_string_value(shown), false)
		       : format_cell(column, json_object_get(row, column->key), style);
}

// As many as its finest figure needs, in threes.
static int count_decimals(const json_t *rows, const struct column *column)
{
	int decimals = column->kind == COLUMN_TIME ? 1 : 3;
	for (size_t i = 0; i < json_array_size(rows); i++) {
		double value =
			json_real_value(json_object_get(json_array_get(rows, i), column->key));
		if (column->kind == COLUMN_TIME ? fabs(remainder(value, 0.1)) > 1e-9
						: value > 0 && value < 0.001)
			decimals = 6;
	}
	return decimals;
}

static enum text_kind find_text_kind(const struct column *column)
{
	if (!strcmp(column->key, "stack"))
		return TEXT_STACK;
	bool is_name = !strcmp(column->key, "function") || !strcmp(column->key, "caller");
	return is_name ? TEXT_FUNCTION : TEXT_PLAIN;
}

// Returns the column's cells, cut to its width, with the header's last.
static struct strings shorten_cells(const struct column *column, const json_t *rows, size_t width,
				    const struct style *style)
{
	struct strings cells = { 0 };
	for (size_t row = 0; row <= json_array_size(rows); row++)
		array_push(cells.items, cells.count,
			   cell_of(column, json_array_get(rows, row), style));
	shorten_column(cells.items, cells.count, find_text_kind(column), width);
	return cells;
}

// The index past the last row is the header's. Only columns that were cut have shortened cells.
static void add_row(struct buffer *out, const struct table *table, size_t index,
		    const size_t *widths, const struct strings *shortened,
		    const struct style *style)
{
	const json_t *row = json_array_get(table->shown ?: table->rows, index);
	const char *manner = !style->colour ? "" : !row ? BOLD : row_is_dim(row) ? DIM : "";
	bool has_accents = style->colour && !*manner;
	buffer_printf(out, "%s", manner);
	for (size_t i = 0; i < table->column_count; i++) {
		const struct column *column = &table->columns[i];
		cleanup_free char *text = shortened[i].count ? xstrdup(shortened[i].items[index])
							     : cell_of(column, row, style);
		bool is_accent = has_accents && column->kind == COLUMN_SPARK;
		buffer_printf(out, "%*s%s", i ? GAP : 0, "", is_accent ? CYAN : "");
		add_cell(out, text, widths[i], column, i + 1 == table->column_count);
		buffer_printf(out, "%s", is_accent ? PLAIN : "");
		if (has_bar(table, column, style))
			add_bar(out, json_number_value(json_object_get(row, column->key)),
				has_accents);
	}
	while (out->size && buffer_text(out)[out->size - 1] == ' ')
		out->size--;
	buffer_printf(out, "%s\n", *manner ? PLAIN : "");
}

static void add_picture(struct buffer *out, const char *picture, const struct style *style)
{
	while (*picture) {
		size_t plain = strcspn(picture, "\033"),
		       escape = picture[plain] ? strcspn(picture + plain, "m") + 1 : 0;
		buffer_append(out, picture, plain + (style->colour ? escape : 0));
		picture += plain + escape;
	}
}

void layout_table(const struct table *table, const struct style *style, struct buffer *out)
{
	const json_t *rows = table->shown ?: table->rows;
	add_line(out, table->title, BOLD, style);
	add_picture(out, table->picture ?: "", style);
	array_each(column, table->columns, table->column_count)
		column->decimals = count_decimals(rows, column);
	size_t count = table->column_count && !table->picture ? json_array_size(rows) : 0;
	cleanup_free size_t *widths = xcalloc(table->column_count, sizeof(*widths));
	for (size_t row = 0; row <= count; row++) { // the one past the end is NULL
		for (size_t i = 0; i < table->column_count; i++) {
			cleanup_free char *text =
				cell_of(&table->columns[i], json_array_get(rows, row), style);
			size_t width = text_width(text);
			widths[i] = MAX(widths[i], width);
		}
	}
	cleanup_free size_t *needed = xmemdup(widths, table->column_count * sizeof(*widths));
	fit(table, style, widths);
	cleanup_free struct strings *shortened = xcalloc(table->column_count, sizeof(*shortened));
	for (size_t i = 0; i < table->column_count; i++)
		if (count && style->width && widths[i] < needed[i])
			shortened[i] = shorten_cells(&table->columns[i], rows, widths[i], style);
	if (count)
		add_row(out, table, count, widths, shortened, style);
	for (size_t row = 0; row < count; row++)
		add_row(out, table, row, widths, shortened, style);
	array_each(cells, shortened, table->column_count)
		strings_clear(cells);
	add_line(out, table->footer, DIM, style);
}
