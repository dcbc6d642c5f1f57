// Applies --search, --sort and the limit of rows.
#include "cli/views/row_picker.h"

#include <string.h>

#include "base/buffer.h"

struct picked_row {
	json_t *row;
	size_t arrival;
	// What the row is sorted by: a text, or else a number.
	char *text;
	const json_t *number;
};

bool row_picker_is_needed(const struct view_display *display)
{
	return display->search || display->sort;
}

bool row_picker_finds(const struct view_display *display, const char *text)
{
	return !display->search || strcasestr(text, display->search);
}

// Returns a cell's text, or its texts with blanks between them.
static char *text_of_cell(const json_t *cell)
{
	struct buffer text = { 0 };
	buffer_printf(&text, "%s", json_string_value(cell) ?: "");
	for (size_t i = 0; i < json_array_size(cell); i++)
		buffer_join(&text, " ", json_string_value(json_array_get(cell, i)) ?: "");
	return buffer_take(&text);
}

// A whole number matches only in full, so that 12 finds rank 12 and not rank 120.
static bool cell_matches(const struct view_display *display, const struct column *column,
			 const json_t *cell)
{
	if (column->kind == COLUMN_NUMBER && json_is_integer(cell)) {
		cleanup_free char *digits = xasprintf("%jd", (intmax_t)json_integer_value(cell));
		return !strcmp(digits, display->search);
	}
	if (column->kind != COLUMN_TEXT)
		return false;
	cleanup_free char *text = text_of_cell(cell);
	return row_picker_finds(display, text);
}

static bool row_matches(const struct row_picker *picker, const json_t *row)
{
	if (!picker->display->search)
		return true;
	array_each(column, picker->table->columns, picker->table->column_count)
		if (cell_matches(picker->display, column, json_object_get(row, column->key)))
			return true;
	return false;
}

static const struct column *find_sort_column(const struct view_display *display,
					     const struct table *table)
{
	if (!display->sort)
		return NULL;
	array_each(column, table->columns, table->column_count)
		if (column->kind != COLUMN_SPARK && !strcmp(column->key, display->sort))
			return column;
	return NULL;
}

static int compare_cells(const struct picked_row *a, const struct picked_row *b)
{
	if (a->text)
		return strverscmp(a->text, b->text);
	if (json_is_integer(a->number) && json_is_integer(b->number))
		return COMPARE(json_integer_value(a->number), json_integer_value(b->number));
	return COMPARE(json_number_value(a->number), json_number_value(b->number));
}

// Rows that are equal keep the view's own order.
static int compare_rows(const void *first, const void *second, void *context)
{
	const struct picked_row *a = first, *b = second;
	const struct view_display *display = context;
	bool is_ascending = a->text != NULL;
	if (display->sort_direction != SORT_USUAL)
		is_ascending = display->sort_direction == SORT_UP;
	int order = is_ascending ? compare_cells(a, b) : compare_cells(b, a);
	return order ?: COMPARE(a->arrival, b->arrival);
}

static bool shows_last(const struct row_picker *picker)
{
	return picker->keeps_last && !picker->display->sort;
}

static void sort_and_trim(struct row_picker *picker)
{
	const struct view_display *display = picker->display;
	if (display->sort && picker->count)
		qsort_r(picker->rows, picker->count, sizeof(*picker->rows), compare_rows,
			(void *)display);
	if (!display->limit || picker->count <= display->limit)
		return;
	size_t excess = picker->count - display->limit;
	struct picked_row *dropped = picker->rows + (shows_last(picker) ? 0 : display->limit);
	array_each(each, dropped, excess) {
		json_decref(each->row);
		free(each->text);
	}
	if (shows_last(picker))
		memmove(picker->rows, picker->rows + excess, display->limit * sizeof(*dropped));
	picker->count = display->limit;
}

void row_picker_offer(struct row_picker *picker, json_t *row)
{
	if (!row_matches(picker, row)) {
		json_decref(row);
		return;
	}
	struct picked_row picked = { .row = row, .arrival = picker->matches++ };
	const struct column *column = find_sort_column(picker->display, picker->table);
	if (column && column->kind == COLUMN_TEXT)
		picked.text = text_of_cell(json_object_get(row, column->key));
	else if (column)
		picked.number = json_object_get(row, column->key);
	array_push(picker->rows, picker->count, picked);
	size_t limit = picker->display->limit;
	if (limit && picker->count / 2 > limit)
		sort_and_trim(picker);
}

void row_picker_finish(struct row_picker *picker)
{
	sort_and_trim(picker);
	array_each(each, picker->rows, picker->count) {
		table_add_row(picker->table, each->row);
		free(each->text);
	}
	free(picker->rows);
	if (picker->matches > picker->count)
		table_add_to_footer(picker->table, "The %s %zu of %zu%s; --rows 0 shows all.",
				    shows_last(picker) ? "last" : "first", picker->count,
				    picker->matches, picker->display->search ? " that match" : "");
}

struct error *row_picker_check(const struct view_display *display, const struct table *table)
{
	if (!display->sort || find_sort_column(display, table))
		return NULL;
	cleanup_buffer struct buffer keys = { 0 };
	array_each(column, table->columns, table->column_count)
		if (column->kind != COLUMN_SPARK)
			buffer_join(&keys, ", ", column->key);
	return error_new("this view has no column '%s' to sort by\n  There are: %s.", display->sort,
			 buffer_text(&keys));
}
