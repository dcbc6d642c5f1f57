// Imports tables that have commas, semicolons, tabs or bars between their cells.
//
// Files that were written by hand or by a script have stray quotes: 3.5" disk, or "sda" (boot).
// Here a quoted part ends at its closing quote, and the cell at the next separator. libcsv does not
// serve: its strict mode refuses both cells, and its lenient mode joins the second with the rows
// below it.
#include "base/buffer.h"
#include "cli/common/text.h"
#include "cli/import/formats.h"
#include "cli/import/sheet.h"

#define SEPARATORS ",;\t|"
enum {
	MOST_TITLE_ROWS = 30,
	LONGEST_HEADER = 1 << 20
};

// A position in the file's text.
struct cursor {
	const char *next;
	size_t line;
	char separator;
	struct sheet *sheet; // keeps the cells' texts
};

// Reads from after an opening quote to after the closing one. Two quotes in a row stand for one.
static struct error *take_quoted(struct cursor *cursor, struct buffer *ret)
{
	size_t first_line = cursor->line;
	for (; *cursor->next; cursor->next++) {
		if (*cursor->next == '"') {
			cursor->next++;
			if (*cursor->next != '"')
				return NULL;
		}
		if (*cursor->next == '\n')
			cursor->line++;
		buffer_append(ret, cursor->next, 1);
	}
	return error_new("line %zu: a quote is not closed", first_line);
}

// Reads one cell into the buffer, and stops at the separator or newline that ends the cell.
static struct error *take_cell(struct cursor *cursor, struct buffer *ret)
{
	buffer_consume(ret, ret->size);
	cursor->next += strspn(cursor->next, " ");
	if (*cursor->next == '"') {
		cursor->next++;
		TRY(take_quoted(cursor, ret));
	}
	const char ends[] = { cursor->separator, '\n', '\0' };
	size_t length = strcspn(cursor->next, ends);
	buffer_append(ret, cursor->next, length);
	cursor->next += length;
	return NULL;
}

// Reads one row. *width becomes the number of its cells, counting the empty ones.
static struct error *take_row(struct cursor *cursor, struct sheet_row *ret, size_t *width)
{
	cleanup_buffer struct buffer text = { 0 };
	ret->line = cursor->line;
	*width = 0;
	char end;
	do {
		TRY(take_cell(cursor, &text));
		if (*width == SHEET_MOST_COLUMNS)
			return error_new("line %zu: it has more than the limit of %d columns",
					 ret->line, SHEET_MOST_COLUMNS);
		sheet_add_cell(cursor->sheet, ret, *width, buffer_text(&text));
		++*width;
		end = *cursor->next;
		if (end)
			cursor->next++;
	} while (end == cursor->separator);
	cursor->line++;
	return NULL;
}

// Reads the next row that is not blank. At the end of the text, the row is left empty.
static struct error *take_filled_row(struct cursor *cursor, struct sheet_row *ret, size_t *width)
{
	sheet_clear_row(ret);
	while (*cursor->next && !ret->count)
		TRY(take_row(cursor, ret, width));
	return NULL;
}

// A row is a header if it has no dates, and either names a column of times or is followed by a row
// with a date and a number.
static bool is_header(const struct parsed_file *parsed_file, const struct sheet_row *row,
		      const struct sheet_row *next)
{
	bool is_named = false, has_time = false, has_number = false;
	array_each(cell, row->cells, row->count) {
		if (dates_look_like_one(cell->text))
			return false;
		is_named |= sheet_time_name(parsed_file, cell->text);
	}
	array_each(cell, next->cells, next->count) {
		has_time |= !parsed_file->options.time_column && dates_look_like_one(cell->text);
		has_number |= cell->figure != FIGURE_NONE;
	}
	return row->count > 1 && (is_named || (has_time && has_number));
}

// Looks for a header among the first rows, with the cursor's separator. Returns the number of its
// cells and leaves the cursor before it, or returns 0.
static size_t seek_header(const struct parsed_file *parsed_file, struct cursor *cursor)
{
	struct sheet_row row = { 0 };
	struct sheet_row next = { 0 };
	size_t cells = 0;
	for (int i = 0; i < MOST_TITLE_ROWS; i++) {
		// Errors do not count here: they are found again when the rows are read.
		size_t width;
		struct cursor after_row = *cursor;
		error_free(take_filled_row(&after_row, &row, &width));
		struct cursor after_next = after_row;
		error_free(take_filled_row(&after_next, &next, &width));
		if (is_header(parsed_file, &row, &next)) {
			cells = row.count;
			break;
		}
		*cursor = after_row;
	}
	sheet_clear_row(&row);
	sheet_clear_row(&next);
	return cells;
}

// Tries each separator, and chooses the one that gives the widest header. *ret is set before that
// header. Returns false if no separator gives one.
static bool find_header(const struct parsed_file *parsed_file, struct cursor *ret)
{
	cleanup_free char *top = xstrndup(parsed_file->rest, LONGEST_HEADER);
	cleanup_sheet struct sheet scratch;
	sheet_init(&scratch);
	size_t most_cells = 0;
	for (const char *separator = SEPARATORS; *separator; separator++) {
		struct cursor cursor = {
			.next = top, .line = 1, .separator = *separator, .sheet = &scratch
		};
		size_t cells = seek_header(parsed_file, &cursor);
		if (cells > most_cells) {
			most_cells = cells;
			*ret = (struct cursor){ .next = parsed_file->rest + (cursor.next - top),
						.line = cursor.line,
						.separator = *separator };
		}
	}
	return most_cells > 0;
}

static bool recognises(struct parsed_file *parsed_file)
{
	return find_header(parsed_file, &(struct cursor){ 0 });
}

static struct error *name_columns(struct sheet *sheet, const struct sheet_row *header)
{
	cleanup_json json_t *seen = json_object();
	array_each(cell, header->cells, header->count) {
		const char *name = cell->text;
		if (cell->column == 0) // the header may be written as a comment
			name += strspn(name, "# ");
		while (sheet->names.count < cell->column)
			strings_addf(&sheet->names, "column%zu", sheet->names.count + 1);
		if (json_object_get(seen, name))
			return error_new("line %zu: two columns are called '%s'", header->line,
					 name);
		json_object_set_new_nocheck(seen, name, json_true());
		strings_add(&sheet->names, name);
	}
	return NULL;
}

static bool is_same_row(const struct sheet_row *a, const struct sheet_row *b)
{
	if (a->count != b->count)
		return false;
	for (size_t i = 0; i < a->count; i++)
		if (strcmp(a->cells[i].text, b->cells[i].text) != 0)
			return false;
	return true;
}

static struct error *take_rows(const struct parsed_file *parsed_file, struct cursor *cursor,
			       struct sheet *sheet, struct sheet_row *header, struct sheet_row *row)
{
	size_t width = 0;
	TRY(take_filled_row(cursor, header, &width));
	TRY(name_columns(sheet, header));
	while (*cursor->next && !*parsed_file->options.cancelled) {
		TRY(take_filled_row(cursor, row, &width));
		// Skip comments, and the header where a monitor has printed it again.
		if (!row->count || *row->cells->text == '#' || is_same_row(row, header))
			continue;
		size_t filled = row->cells[row->count - 1].column + 1;
		if (filled > sheet->names.count || width < sheet->names.count)
			return error_new("line %zu: it has %zu cell%s, and the header has %zu",
					 row->line, width, plural(width), sheet->names.count);
		sheet_add_row(sheet, row);
	}
	return NULL;
}

static struct error *read_csv(struct parsed_file *parsed_file)
{
	struct cursor cursor;
	if (!find_header(parsed_file, &cursor)) {
		const char *wanted = parsed_file->options.time_column;
		return error_new("it has no header with a column of times%s%s\n  Name that column "
				 "with time=NAME.",
				 wanted ? " called " : "", wanted ?: "");
	}
	cleanup_sheet struct sheet sheet;
	sheet_init(&sheet);
	sheet.may_have_commas = cursor.separator == ';';
	cursor.sheet = &sheet;
	struct sheet_row header = { 0 }, row = { 0 };
	struct error *err = take_rows(parsed_file, &cursor, &sheet, &header, &row);
	sheet_clear_row(&header);
	sheet_clear_row(&row);
	if (err)
		return err;
	return sheet_read(&sheet, parsed_file);
}

const struct import_format import_csv = {
	.name = "csv", .yield = YIELDS_METRICS, .recognises = recognises, .read = read_csv
};
