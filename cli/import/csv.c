// Tables with commas, semicolons, tabs or bars between their cells.
#include "base/buffer.h"
#include "cli/common/text.h"
#include "cli/import/formats.h"
#include "cli/import/sheet.h"

#define SEPARATORS ",;\t|"
enum {
	MOST_TITLE_ROWS = 30,
	LONGEST_HEADER = 1 << 20
};

struct cursor {
	const char *next;
	size_t line;
	char separator;
	struct sheet *sheet; // keeps the cells' texts
};

static struct error *take_quoted(struct cursor *cursor, struct buffer *ret)
{
	for (size_t line = cursor->line;; cursor->next++) {
		if (!*cursor->next)
			return error_new("line %zu: a quote is not closed", line);
		if (*cursor->next == '"' && *++cursor->next != '"')
			return NULL;
		cursor->line += *cursor->next == '\n';
		buffer_append(ret, cursor->next, 1);
	}
}

// Gives how many cells it has, the empty ones too.
static struct error *take_row(struct cursor *cursor, struct sheet_row *ret, size_t *width)
{
	cleanup_buffer struct buffer text = { 0 };
	ret->line = cursor->line;
	*width = 0;
	do {
		buffer_consume(&text, text.size);
		cursor->next += strspn(cursor->next, " ");
		if (*cursor->next == '"') {
			cursor->next++;
			TRY(take_quoted(cursor, &text));
		}
		size_t length = strcspn(cursor->next, (char[]){ cursor->separator, '\n', '\0' });
		buffer_append(&text, cursor->next, length);
		cursor->next += length;
		if (*width == SHEET_MOST_COLUMNS)
			return error_new("line %zu: it has more than the limit of %d columns",
					 ret->line, SHEET_MOST_COLUMNS);
		sheet_add_cell(cursor->sheet, ret, (*width)++, buffer_text(&text));
	} while (*cursor->next && *cursor->next++ != '\n');
	cursor->line++;
	return NULL;
}

static struct error *take_filled_row(struct cursor *cursor, struct sheet_row *ret, size_t *width)
{
	sheet_clear_row(ret);
	while (*cursor->next && !ret->count)
		TRY(take_row(cursor, ret, width));
	return NULL;
}

static bool is_time(const char *text)
{
	bool is_date;
	cleanup_error struct error *err =
		dates_parse(&(struct dates){ .has_zone = true }, text, &is_date, &(int64_t){ 0 });
	return err || is_date;
}

// A header has no dates. It names a column of times, or the next row has a date and a number.
static bool is_header(const struct parsed_file *parsed_file, const struct sheet_row *row,
		      const struct sheet_row *next)
{
	bool is_named = false, has_time = false, has_number = false;
	array_each(cell, row->cells, row->count) {
		if (is_time(cell->text))
			return false;
		is_named |= sheet_time_name(parsed_file, cell->text);
	}
	array_each(cell, next->cells, next->count) {
		has_time |= !parsed_file->options.time_column && is_time(cell->text);
		has_number |= cell->figure != FIGURE_NONE;
	}
	return row->count > 1 && (is_named || (has_time && has_number));
}

// The first that there is, and of those the one with the most columns. The cursor is left at it.
static bool find_header(const struct parsed_file *parsed_file, struct cursor *ret)
{
	cleanup_free char *top = xstrndup(parsed_file->rest, LONGEST_HEADER);
	cleanup_sheet struct sheet scratch;
	sheet_init(&scratch);
	size_t most = 0, width;
	for (const char *separator = SEPARATORS; *separator; separator++) {
		struct sheet_row row = { 0 }, next = { 0 };
		struct cursor cursor = { top, 1, *separator, &scratch };
		for (int i = 0; i < MOST_TITLE_ROWS; i++) {
			struct cursor before = cursor;
			error_free(take_filled_row(&cursor, &row, &width));
			error_free(take_filled_row((struct cursor[]){ cursor }, &next, &width));
			if (!is_header(parsed_file, &row, &next))
				continue;
			if (row.count > most) {
				most = row.count;
				*ret = (struct cursor){ parsed_file->rest + (before.next - top),
							before.line, *separator, NULL };
			}
			break;
		}
		sheet_clear_row(&row);
		sheet_clear_row(&next);
	}
	return most;
}

static bool recognises(struct parsed_file *parsed_file)
{
	return find_header(parsed_file, &(struct cursor){ 0 });
}

static struct error *name_columns(struct sheet *sheet, const struct sheet_row *header)
{
	cleanup_json json_t *seen = json_object();
	array_each(cell, header->cells, header->count) {
		const char *name = cell->text + strspn(cell->text, cell->column ? "" : "# ");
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
	bool is_same = a->count == b->count;
	for (size_t i = 0; is_same && i < a->count; i++)
		is_same = !strcmp(a->cells[i].text, b->cells[i].text);
	return is_same;
}

static struct error *take_rows(const struct parsed_file *parsed_file, struct cursor *cursor,
			       struct sheet *sheet, struct sheet_row *header, struct sheet_row *row)
{
	size_t width = 0;
	TRY(take_filled_row(cursor, header, &width) ?: name_columns(sheet, header));
	while (*cursor->next && !*parsed_file->options.cancelled) {
		TRY(take_filled_row(cursor, row, &width));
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
	if (!find_header(parsed_file, &cursor))
		return error_new("it has no header with a column of times%s%s\n  Name that column "
				 "with time=NAME.",
				 parsed_file->options.time_column ? " called " : "",
				 parsed_file->options.time_column ?: "");
	cleanup_sheet struct sheet sheet;
	sheet_init(&sheet);
	sheet.may_have_commas = cursor.separator == ';';
	cursor.sheet = &sheet;
	struct sheet_row header = { 0 }, row = { 0 };
	struct error *err = take_rows(parsed_file, &cursor, &sheet, &header, &row);
	sheet_clear_row(&header);
	sheet_clear_row(&row);
	return err ?: sheet_read(&sheet, parsed_file);
}

const struct import_format import_csv = { "csv", YIELDS_METRICS, recognises, read_csv };
