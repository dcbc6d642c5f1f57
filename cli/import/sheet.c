// Turns a table of texts that has a column of times into metrics.
#include "cli/import/sheet.h"

#include <ctype.h>
#include <math.h>

#include "base/clock.h"
#include "cli/import/instances.h"

// Spreadsheets keep dates as days since 1900. These are the days of the years 1954 to 2119.
#define FIRST_SERIAL 20000
#define LAST_SERIAL 80000
#define MOST_SECONDS 1e8
#define NO_BREAK_SPACE "\u00a0"

// Compares a column's name with a plain one, ignoring letter case and all but letters and digits.
static bool is_called(const char *name, const char *plain)
{
	for (;; name++, plain++) {
		while (*name && !isalnum((unsigned char)*name))
			name++;
		if (tolower((unsigned char)*name) != *plain || !*plain)
			return !*name && !*plain;
	}
}

int sheet_time_name(const struct parsed_file *parsed_file, const char *name)
{
	// From the least likely to the most.
	static const char *const names[] = { "t",	 "tdate",	 "when",     "day",
					     "date",	 "epoch",	 "unixtime", "ts",
					     "timeutc",	 "timestamputc", "time",     "datetime",
					     "timestamp" };
	if (parsed_file->options.time_column)
		return !strcasecmp(name, parsed_file->options.time_column);
	for (int i = 0; i < (int)LENGTH(names); i++)
		if (is_called(name, names[i]))
			return i + 1;
	return 0;
}

static void *allocate_chunk(long size)
{
	return xrealloc(NULL, size);
}

void sheet_init(struct sheet *sheet)
{
	*sheet = (struct sheet){ 0 };
	obstack_specify_allocation(&sheet->texts, 0, 1, allocate_chunk, free);
}

// glibc's obstack macros align a pointer by adding to a null pointer, which clang's sanitizer
// reports.
__attribute__((no_sanitize("pointer-overflow"))) void
sheet_add_cell(struct sheet *sheet, struct sheet_row *row, size_t column, const char *text)
{
	const size_t wide = strlen(NO_BREAK_SPACE);
	const char *end = strchr(text, '\0');
	for (;;) {
		bool has_wide = (size_t)(end - text) >= wide;
		if (text < end && isspace((unsigned char)*text))
			text++;
		else if (text < end && isspace((unsigned char)end[-1]))
			end--;
		else if (has_wide && !memcmp(text, NO_BREAK_SPACE, wide))
			text += wide;
		else if (has_wide && !memcmp(end - wide, NO_BREAK_SPACE, wide))
			end -= wide;
		else
			break;
	}
	if (text == end)
		return;
	const char *copy = obstack_copy0(&sheet->texts, text, (int)(end - text));
	array_push(row->cells, row->count, { column, figure_classify(copy), copy });
}

void sheet_add_row(struct sheet *sheet, struct sheet_row *row)
{
	array_push(
		sheet->rows, sheet->row_count,
		{ row->line, xmemdup(row->cells, row->count * sizeof(*row->cells)), row->count });
	sheet_clear_row(row);
}

void sheet_clear_row(struct sheet_row *row)
{
	free(row->cells);
	*row = (struct sheet_row){ 0 };
}

void sheet_clear(struct sheet *sheet)
{
	array_each(row, sheet->rows, sheet->row_count)
		sheet_clear_row(row);
	free(sheet->rows);
	strings_clear(&sheet->names);
	obstack_free(&sheet->texts, NULL);
}

ssize_t sheet_find_column(const struct sheet *sheet, const char *plain)
{
	for (size_t i = 0; i < sheet->names.count; i++)
		if (is_called(sheet->names.items[i], plain))
			return (ssize_t)i;
	return -1;
}

// Gives the role to the column with this name, if there is one and it has no special role yet.
static void give_role(struct sheet_reader *reader, const char *plain, enum role role)
{
	ssize_t column = sheet_find_column(reader->sheet, plain);
	if (column >= 0 && role_is_open(reader->roles[column]))
		reader->roles[column] = role;
}

// Returns the column whose name suits times best; failing that, the first that begins with a date;
// failing that, -1.
static ssize_t find_time_column(const struct sheet_reader *reader)
{
	const struct sheet *sheet = reader->sheet;
	ssize_t best = -1;
	int best_rating = 0;
	for (size_t i = 0; i < sheet->names.count; i++) {
		int rating = sheet_time_name(reader->parsed_file, sheet->names.items[i]);
		if (rating > best_rating) {
			best = (ssize_t)i;
			best_rating = rating;
		}
	}
	if (best >= 0 || reader->parsed_file->options.time_column)
		return best;
	array_each(cell, sheet->rows->cells, sheet->rows->count)
		if (dates_look_like_one(cell->text))
			return (ssize_t)cell->column;
	return -1;
}

// A column is one of text if more of its cells are texts than numbers.
static void tell_numbers_from_texts(struct sheet_reader *reader)
{
	const struct sheet *sheet = reader->sheet;
	cleanup_free int64_t *balance = xcalloc(sheet->names.count, sizeof(*balance));
	array_each(row, sheet->rows, sheet->row_count) {
		array_each(cell, row->cells, row->count) {
			if (cell->figure == FIGURE_NONE)
				balance[cell->column]--;
			else if (cell->figure != FIGURE_ABSENT)
				balance[cell->column]++;
		}
	}
	for (size_t i = 0; i < sheet->names.count; i++)
		reader->roles[i] = balance[i] < 0 ? ROLE_TEXT : ROLE_NUMBER;
}

static struct error *find_roles(struct sheet_reader *reader)
{
	const struct sheet *sheet = reader->sheet;
	tell_numbers_from_texts(reader);
	ssize_t time = find_time_column(reader);
	cleanup_free char *all = strings_join(&sheet->names, ", ");
	if (time < 0)
		return error_new(
			"it has no column of times\n  Name one with time=NAME. It has: %.300s.",
			all);
	reader->roles[time] = ROLE_TIME;
	if (is_called(sheet->names.items[time], "time"))
		give_role(reader, "date", ROLE_DAY);
	give_role(reader, sheet_find_column(sheet, "host") < 0 ? "hostname" : "host", ROLE_HOST);
	give_role(reader, "instance", ROLE_INSTANCE);
	const char *metric = sheet_find_column(sheet, "metric") < 0 ? "name" : "metric";
	if (sheet_find_column(sheet, metric) >= 0 && sheet_find_column(sheet, "value") >= 0) {
		give_role(reader, metric, ROLE_METRIC);
		give_role(reader, "value", ROLE_VALUE);
		give_role(reader, "unit", ROLE_UNIT);
	}
	return NULL;
}

// Chooses the decimal mark: the user's, or else the one that the cells prove. It is an error if the
// only marks could also be separating thousands.
static struct error *find_decimal(struct sheet_reader *reader)
{
	reader->decimal = reader->parsed_file->options.decimal;
	if (reader->decimal)
		return NULL;

	// The first cell of each kind of figure, and its line.
	const char *examples[FIGURE_KINDS] = { 0 };
	size_t lines[FIGURE_KINDS] = { 0 };
	const struct sheet *sheet = reader->sheet;
	array_each(row, sheet->rows, sheet->row_count) {
		array_each(cell, row->cells, row->count) {
			enum role role = reader->roles[cell->column];
			if ((role == ROLE_NUMBER || role == ROLE_VALUE) &&
			    !examples[cell->figure]) {
				examples[cell->figure] = cell->text;
				lines[cell->figure] = row->line;
			}
		}
	}
	reader->decimal = '.';
	if (examples[FIGURE_WITH_POINT])
		return NULL;
	if (examples[FIGURE_WITH_COMMA]) {
		reader->decimal = ',';
		return NULL;
	}
	enum figure doubt = FIGURE_COMMA_IN_DOUBT;
	if (examples[FIGURE_POINT_IN_DOUBT] && sheet->may_have_commas)
		doubt = FIGURE_POINT_IN_DOUBT;
	if (!examples[doubt])
		return NULL;
	return error_new("line %zu: '%s' could be thousands, or have decimals\n  Give the decimal "
			 "mark, with decimal=point or decimal=comma.",
			 lines[doubt], examples[doubt]);
}

// Reads a time that is no date, as seconds since the start that the options give.
static struct error *read_offset(struct sheet_reader *reader, const struct timed_row *timed,
				 const char *text, int64_t *ret)
{
	struct parsed_file *parsed_file = reader->parsed_file;
	double seconds;
	const char *unit;
	if (!figure_parse(text, strchr(text, '.') ? '.' : ',', &seconds, &unit) ||
	    (*unit && strcmp(unit, "s") != 0) || fabs(seconds) > MOST_SECONDS)
		return error_new("'%s' is no date with a time, nor a number of seconds", text);
	if (timed == reader->timed && !parsed_file->options.has_start) {
		if (seconds >= FIRST_SERIAL && seconds <= LAST_SERIAL)
			return error_new(
				"'%s' could be seconds, or a spreadsheet's date\n  Save dates as "
				"text; or for seconds, say what they count from with start=TIME.",
				text);
		strings_add(&parsed_file->remarks,
			    "its times are taken for seconds since the experiment "
			    "was created; start=TIME says otherwise");
	}
	*ret = parsed_file->options.start + llround(seconds * SECOND);
	return NULL;
}

static const char *text_in_role(const struct sheet_reader *reader, const struct sheet_row *row,
				enum role role)
{
	array_each(cell, row->cells, row->count)
		if (reader->roles[cell->column] == role)
			return cell->text;
	return NULL;
}

static struct error *read_time(struct sheet_reader *reader, struct timed_row *timed)
{
	const char *time = text_in_role(reader, timed->row, ROLE_TIME);
	const char *day = text_in_role(reader, timed->row, ROLE_DAY);
	if (!time)
		return error_new("it has no time");
	struct dates *dates = &reader->parsed_file->options.dates;
	bool is_date;
	TRY(dates_parse(dates, time, &is_date, &timed->time));
	if (is_date)
		return NULL;
	if (!day)
		return read_offset(reader, timed, time, &timed->time);
	cleanup_free char *both = xasprintf("%s %s", day, time);
	TRY(dates_parse(dates, both, &is_date, &timed->time));
	if (is_date)
		return NULL;
	return read_offset(reader, timed, both, &timed->time);
}

int timed_row_compare(const struct timed_row *a, const struct timed_row *b)
{
	int order = COMPARE(a->time, b->time);
	if (!order)
		order = strcmp(a->host ?: "", b->host ?: "");
	if (!order)
		order = strcmp(a->metric ?: "", b->metric ?: "");
	if (!order)
		order = strcmp(a->instance ?: "", b->instance ?: "");
	return order;
}

// Rows that are otherwise equal stay in the file's order.
static int compare_rows(const void *first, const void *second)
{
	const struct timed_row *a = first, *b = second;
	return timed_row_compare(a, b) ?: COMPARE(a->row, b->row);
}

static struct error *order_rows(struct sheet_reader *reader)
{
	const struct sheet *sheet = reader->sheet;
	for (size_t i = 0; i < sheet->row_count; i++) {
		const struct sheet_row *row = &sheet->rows[i];
		reader->timed[i] = (struct timed_row){
			.row = row,
			.host = text_in_role(reader, row, ROLE_HOST),
			.metric = text_in_role(reader, row, ROLE_METRIC),
			.instance = text_in_role(reader, row, ROLE_INSTANCE),
		};
		reader->parsed_file->line = row->line;
		TRY(parsed_file_fault(reader->parsed_file, read_time(reader, &reader->timed[i])));
	}
	array_sort(reader->timed, sheet->row_count, sizeof(*reader->timed), compare_rows);
	return NULL;
}

// Adds the row's readings, and counts in *absent the cells that say they have no value.
static struct error *read_row(struct sheet_reader *reader, const struct timed_row *timed,
			      size_t *absent)
{
	const struct sheet_row *row = timed->row;
	const char *unit = text_in_role(reader, row, ROLE_UNIT);
	cleanup_buffer struct buffer instance = { 0 };
	instances_name(reader, row, &instance);
	enum role wanted = timed->metric ? ROLE_VALUE : ROLE_NUMBER;
	array_each(cell, row->cells, row->count) {
		enum role role = reader->roles[cell->column];
		if (role != wanted)
			continue;
		const char *column = reader->sheet->names.items[cell->column];
		struct number number = { .name = timed->metric ?: column,
					 .instance = buffer_text(&instance) };
		if (cell->figure == FIGURE_ABSENT) {
			++*absent;
			continue;
		}
		if (!figure_parse(cell->text, reader->decimal, &number.value, &number.unit))
			return error_new("'%s', under %s, is no number with a decimal %s",
					 cell->text, column,
					 reader->decimal == '.' ? "point" : "comma");
		number.unit = unit ?: number.unit;
		TRY(parsed_file_reading(reader->parsed_file, timed->host, timed->time, 0, &number));
	}
	return NULL;
}

// Adds a remark that lists the columns with this role, if there are any.
static void mention(const struct sheet_reader *reader, enum role role, const char *remark)
{
	cleanup_buffer struct buffer names = { 0 };
	for (size_t i = 0; i < reader->sheet->names.count; i++)
		if (reader->roles[i] == role)
			buffer_join(&names, ", ", reader->sheet->names.items[i]);
	if (names.size)
		strings_addf(&reader->parsed_file->remarks, "%s: %.300s", remark,
			     buffer_text(&names));
}

struct error *sheet_read(const struct sheet *sheet, struct parsed_file *parsed_file)
{
	if (!sheet->row_count)
		return NULL;
	cleanup_free enum role *roles = xcalloc(sheet->names.count, sizeof(*roles));
	cleanup_free struct timed_row *timed = xcalloc(sheet->row_count, sizeof(*timed));
	struct sheet_reader reader = {
		.sheet = sheet, .parsed_file = parsed_file, .roles = roles, .timed = timed
	};
	TRY(find_roles(&reader));
	TRY(find_decimal(&reader));
	TRY(order_rows(&reader));
	TRY(instances_find_columns(&reader));
	mention(&reader, ROLE_DISTINCTION, "columns that tell rows apart are the instance");
	mention(&reader, ROLE_TEXT, "columns of text are left out");
	size_t absent = 0;
	for (size_t i = 0; i < sheet->row_count && !*parsed_file->options.cancelled; i++) {
		parsed_file->line = timed[i].row->line;
		TRY(parsed_file_fault(parsed_file, read_row(&reader, &timed[i], &absent)));
	}
	if (parsed_file->repeats)
		strings_addf(&parsed_file->remarks,
			     "%zu times, a series has another reading at the same time; if they "
			     "are of different things, instance=COLUMN tells them apart",
			     parsed_file->repeats);
	if (absent)
		strings_addf(&parsed_file->gaps,
			     "%zu of the file's cells say that they have no value", absent);
	return NULL;
}
