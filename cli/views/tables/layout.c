// Lays tables out as aligned text.
#include "cli/views/tables/layout.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "cli/common/text.h"
#include "cli/views/tables/shorten.h"
#include "cli/views/tables/units.h"

#define BOLD "\033[1m"
#define DIM "\033[2m"
#define CYAN "\033[36m"
#define PLAIN "\033[0m"

enum {
	GAP = 2,	     // between columns
	BAR = 10,	     // the width of a bar of 100%
	NARROWEST = 12,	     // no column of text is cut to less
	WIDEST_PADDED = 100, // in a pipe, no cell is padded to more
	// The terminal's width from which percentages get bars, without and with a sparkline.
	WIDTH_FOR_BARS = 80,
	WIDTH_FOR_BARS_AND_SPARK = 130
};

// Draws a sparkline, scaled to its own highest value. A dot is zero, and a blank is no value at
// all.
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
		const char *bar = " ";
		if (value > 0)
			bar = bars[MAX(lround(8 * value / highest), 1)];
		else if (json_is_number(item))
			bar = bars[0];
		buffer_printf(&text, "%s", bar);
	}
	return buffer_take(&text);
}

// In a pipe, figures are plain numbers, in seconds and bytes.
static char *format_number(const struct column *column, const json_t *value, bool is_pipe)
{
	enum column_kind kind = column->kind;
	if (kind == COLUMN_BYTES && is_pipe)
		kind = COLUMN_NUMBER;
	if (json_is_integer(value) && kind != COLUMN_BYTES)
		return xasprintf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
	if (kind == COLUMN_TIME || (kind == COLUMN_SECONDS && is_pipe))
		return xasprintf("%.*f", column->decimals, json_number_value(value));
	return units_format(kind, json_number_value(value));
}

static char *format_cell(const struct column *column, const json_t *value,
			 const struct style *style)
{
	if (column->kind == COLUMN_SPARK && json_is_array(value))
		return format_spark(value);
	if (json_is_number(value))
		return format_number(column, value, !style->width);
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

static bool has_bar(const struct table *table, const struct column *column,
		    const struct style *style)
{
	if (column->kind != COLUMN_PERCENT)
		return false;
	array_each(other, table->columns, table->column_count)
		if (other->kind == COLUMN_SPARK)
			return style->width >= WIDTH_FOR_BARS_AND_SPARK;
	return style->width >= WIDTH_FOR_BARS;
}

// Narrows the widest column of text, again and again, until the table fits the terminal.
static void fit(const struct table *table, const struct style *style, size_t *widths)
{
	size_t total = 0;
	for (size_t i = 0; i < table->column_count; i++) {
		widths[i] = MIN(widths[i], style->width ?: WIDEST_PADDED);
		total += widths[i];
		if (i > 0)
			total += GAP;
		if (has_bar(table, &table->columns[i], style))
			total += BAR + 1;
	}
	if (!style->width)
		return;
	for (; total > style->width; total--) {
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

// Returns the text of one cell. A row of NULL is the header.
static char *cell_of(const struct column *column, const json_t *row, const struct style *style)
{
	if (!row)
		return text_for_terminal(column->label ?: column->key, false);
	const json_t *shown = row_shown(row, column->key);
	if (shown)
		return text_for_terminal(json_string_value(shown), false);
	return format_cell(column, json_object_get(row, column->key), style);
}

// A column of times has one decimal, and one of durations three. Either gets six if a value needs
// more.
static int count_decimals(const json_t *rows, const struct column *column)
{
	bool is_time = column->kind == COLUMN_TIME;
	for (size_t i = 0; i < json_array_size(rows); i++) {
		double value =
			json_real_value(json_object_get(json_array_get(rows, i), column->key));
		if (is_time && fabs(remainder(value, 0.1)) > 1e-9)
			return 6;
		if (!is_time && value > 0 && value < 0.001)
			return 6;
	}
	return is_time ? 1 : 3;
}

void layout_show_numbers(const struct table *table, json_t *rows)
{
	array_each(column, table->columns, table->column_count) {
		column->decimals = count_decimals(rows, column);
		size_t index;
		json_t *row;
		json_array_foreach(rows, index, row) {
			const json_t *value = json_object_get(row, column->key);
			if (!json_is_number(value) || row_shown(row, column->key))
				continue;
			cleanup_free char *text = format_number(column, value, false);
			row_show(row, column->key, "%s", text);
		}
	}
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

// Returns the escape sequence that a row begins with, or "". A row of NULL is the header.
static const char *row_escape(const json_t *row, const struct style *style)
{
	if (!style->colour)
		return "";
	if (!row)
		return BOLD;
	return row_is_dim(row) ? DIM : "";
}

// The index past the last row is the header's. Only columns that were cut have shortened cells.
static void add_row(struct buffer *out, const struct table *table, size_t index,
		    const size_t *widths, const struct strings *shortened,
		    const struct style *style)
{
	const json_t *row = json_array_get(table->shown ?: table->rows, index);
	const char *escape = row_escape(row, style);
	bool has_accents = style->colour && !*escape;
	buffer_printf(out, "%s", escape);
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
	buffer_printf(out, "%s\n", *escape ? PLAIN : "");
}

// Copies the picture, and drops its colour codes if the style has no colour.
static void add_picture(struct buffer *out, const char *picture, const struct style *style)
{
	while (*picture) {
		size_t plain = strcspn(picture, "\033");
		buffer_append(out, picture, plain);
		picture += plain;
		if (!*picture)
			return;
		size_t escape = strcspn(picture, "m") + 1;
		if (style->colour)
			buffer_append(out, picture, escape);
		picture += escape;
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
	for (size_t row = 0; row <= count; row++) { // the row past the end is the header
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
