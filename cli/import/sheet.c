// A table of texts with a column of times, as metrics.
#include "cli/import/sheet.h"

#include <ctype.h>
#include <math.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "cli/import/figure.h"

// Spreadsheets keep dates as days since 1900, which for our times lie between these.
#define FIRST_SERIAL 20000
#define LAST_SERIAL 80000
#define MOST_SECONDS 1e8

enum role {
	ROLE_NUMBER,
	ROLE_TEXT,
	ROLE_DISTINCTION, // a text that tells apart the rows of one time
	ROLE_TIME,
	ROLE_DAY, // where the time has a column of its own
	ROLE_HOST,
	ROLE_METRIC,
	ROLE_VALUE,
	ROLE_INSTANCE,
	ROLE_UNIT,
	ROLES
};

struct timed {
	const struct sheet_row *row;
	int64_t time;
	const char *texts[ROLES];
};

struct reader {
	const struct sheet *sheet;
	struct haul *haul;
	enum role *roles;
	char decimal;
	struct timed *timed;
};

// Letter case, and all but letters and digits, are of no account.
static bool is_called(const char *name, const char *plain)
{
	for (;; name++, plain++) {
		while (*name && !isalnum((unsigned char)*name))
			name++;
		if (tolower((unsigned char)*name) != *plain || !*plain)
			return !*name && !*plain;
	}
}

int sheet_time_name(const struct haul *haul, const char *name)
{
	static const char *const names[] = { "t",	 "tdate",	 "when",     "day",
					     "date",	 "epoch",	 "unixtime", "ts",
					     "timeutc",	 "timestamputc", "time",     "datetime",
					     "timestamp" };
	if (haul->options.time_column)
		return !strcasecmp(name, haul->options.time_column);
	for (int i = 0; i < (int)LENGTH(names); i++)
		if (is_called(name, names[i]))
			return i + 1;
	return 0;
}

void sheet_add_cell(struct sheet_row *row, size_t column, const char *text)
{
	while (isspace((unsigned char)*text) || starts_with(text, "\u00a0"))
		text += *text < 0 ? 2 : 1;
	char *copy = xstrdup(text);
	for (char *end = strchr(copy, '\0');
	     end > copy &&
	     (isspace((unsigned char)end[-1]) || (end - copy > 1 && !strcmp(end - 2, "\u00a0")));
	     *end = '\0')
		end -= end[-1] < 0 ? 2 : 1;
	if (*copy)
		array_push(row->cells, row->count, { column, copy });
	else
		free(copy);
}

void sheet_clear_row(struct sheet_row *row)
{
	array_each(cell, row->cells, row->count)
		free(cell->text);
	free(row->cells);
	*row = (struct sheet_row){ 0 };
}

void sheet_clear(struct sheet *sheet)
{
	array_each(row, sheet->rows, sheet->row_count)
		sheet_clear_row(row);
	free(sheet->rows);
	strings_clear(&sheet->names);
}

static ssize_t find_column(const struct sheet *sheet, const char *plain)
{
	for (size_t i = 0; i < sheet->names.count; i++)
		if (is_called(sheet->names.items[i], plain))
			return (ssize_t)i;
	return -1;
}

static void give_role(struct reader *reader, const char *plain, enum role role)
{
	ssize_t column = find_column(reader->sheet, plain);
	if (column >= 0 && reader->roles[column] <= ROLE_TEXT)
		reader->roles[column] = role;
}

// With no name for it, the first whose first cell is a date.
static ssize_t find_time_column(const struct reader *reader)
{
	const struct sheet *sheet = reader->sheet;
	ssize_t best = -1;
	for (int i = 0, most = 0; i < (int)sheet->names.count; i++) {
		int suits = sheet_time_name(reader->haul, sheet->names.items[i]);
		best = suits > most ? i : best;
		most = MAX(most, suits);
	}
	array_each(cell, sheet->rows->cells,
		   reader->haul->options.time_column ? 0 : sheet->rows->count) {
		bool is_date;
		cleanup_error struct error *err = dates_parse(
			&(struct dates){ .has_zone = true }, cell->text, &is_date, &(int64_t){ 0 });
		if (best < 0 && (err || is_date))
			best = (ssize_t)cell->column;
	}
	return best;
}

static struct error *find_roles(struct reader *reader)
{
	const struct sheet *sheet = reader->sheet;
	cleanup_free int64_t *numbers = xcalloc(sheet->names.count, sizeof(*numbers));
	array_each(row, sheet->rows, sheet->row_count) {
		array_each(cell, row->cells, row->count) {
			enum figure figure = figure_classify(cell->text);
			numbers[cell->column] +=
				figure == FIGURE_NONE ? -1 : figure != FIGURE_ABSENT;
		}
	}
	for (size_t i = 0; i < sheet->names.count; i++)
		reader->roles[i] = numbers[i] < 0 ? ROLE_TEXT : ROLE_NUMBER;
	ssize_t time = find_time_column(reader);
	cleanup_free char *all = strings_join(&sheet->names, ", ");
	if (time < 0)
		return error_new(
			"it has no column of times\n  Name one with time=NAME. It has: %.300s.",
			all);
	reader->roles[time] = ROLE_TIME;
	if (is_called(sheet->names.items[time], "time"))
		give_role(reader, "date", ROLE_DAY);
	give_role(reader, find_column(sheet, "host") < 0 ? "hostname" : "host", ROLE_HOST);
	give_role(reader, "instance", ROLE_INSTANCE);
	const char *metric = find_column(sheet, "metric") < 0 ? "name" : "metric";
	if (find_column(sheet, metric) >= 0 && find_column(sheet, "value") >= 0) {
		give_role(reader, metric, ROLE_METRIC);
		give_role(reader, "value", ROLE_VALUE);
		give_role(reader, "unit", ROLE_UNIT);
	}
	return NULL;
}

static struct error *find_decimal(struct reader *reader)
{
	const struct sheet *sheet = reader->sheet;
	const char *examples[FIGURE_COMMA_IN_DOUBT + 1] = { 0 };
	size_t lines[LENGTH(examples)] = { 0 };
	array_each(row, sheet->rows, sheet->row_count) {
		array_each(cell, row->cells, row->count) {
			enum role role = reader->roles[cell->column];
			enum figure figure = role == ROLE_NUMBER || role == ROLE_VALUE
						     ? figure_classify(cell->text)
						     : FIGURE_NONE;
			lines[figure] = lines[figure] ?: row->line;
			examples[figure] = examples[figure] ?: cell->text;
		}
	}
	reader->decimal =
		(char)(reader->haul->options.decimal
			       ?: examples[FIGURE_WITH_COMMA] && !examples[FIGURE_WITH_POINT]
				  ? ','
				  : '.');
	enum figure doubt = examples[FIGURE_POINT_IN_DOUBT] && sheet->may_have_commas
				    ? FIGURE_POINT_IN_DOUBT
				    : FIGURE_COMMA_IN_DOUBT;
	if (reader->haul->options.decimal || examples[FIGURE_WITH_POINT] ||
	    examples[FIGURE_WITH_COMMA] || !examples[doubt])
		return NULL;
	return error_new("line %zu: '%s' could be thousands, or have decimals\n  Give the decimal "
			 "mark, with decimal=point or decimal=comma.",
			 lines[doubt], examples[doubt]);
}

static struct error *read_offset(struct reader *reader, const struct timed *timed, const char *text,
				 int64_t *ret)
{
	struct haul *haul = reader->haul;
	double seconds;
	const char *unit;
	if (!figure_parse(text, strchr(text, '.') ? '.' : ',', &seconds, &unit) ||
	    (*unit && strcmp(unit, "s") != 0) || fabs(seconds) > MOST_SECONDS)
		return error_new("'%s' is no date with a time, nor a number of seconds", text);
	if (timed == reader->timed && !haul->options.has_start) {
		if (seconds >= FIRST_SERIAL && seconds <= LAST_SERIAL)
			return error_new(
				"'%s' could be seconds, or a spreadsheet's date\n  Save dates as "
				"text; or for seconds, say what they count from with start=TIME.",
				text);
		strings_add(&haul->remarks, "its times are taken for seconds since the experiment "
					    "was created; start=TIME says otherwise");
	}
	*ret = haul->options.start + llround(seconds * SECOND);
	return NULL;
}

static struct error *read_time(struct reader *reader, struct timed *timed)
{
	array_each(cell, timed->row->cells, timed->row->count)
		timed->texts[reader->roles[cell->column]] = cell->text;
	const char *time = timed->texts[ROLE_TIME], *day = timed->texts[ROLE_DAY];
	if (!time)
		return error_new("it has no time");
	struct dates *dates = &reader->haul->options.dates;
	bool is_date;
	TRY(dates_parse(dates, time, &is_date, &timed->time));
	cleanup_free char *both = xasprintf("%s%s%s", day ?: "", day ? " " : "", time);
	if (!is_date && day)
		TRY(dates_parse(dates, both, &is_date, &timed->time));
	return is_date ? NULL : read_offset(reader, timed, both, &timed->time);
}

static int compare_keys(const struct timed *a, const struct timed *b)
{
	int order = COMPARE(a->time, b->time);
	for (enum role role = ROLE_HOST; !order && role < ROLE_UNIT; role++)
		order = role == ROLE_VALUE ? 0 : strcmp(a->texts[role] ?: "", b->texts[role] ?: "");
	return order;
}

static int compare_rows(const void *a, const void *b)
{
	return compare_keys(a, b)
		       ?: COMPARE(((const struct timed *)a)->row, ((const struct timed *)b)->row);
}

static struct error *read_row(struct reader *reader, const struct timed *timed, size_t *absent)
{
	const struct sheet_row *row = timed->row;
	cleanup_buffer struct buffer instance = { 0 };
	array_each(cell, row->cells, row->count)
		if (reader->roles[cell->column] == ROLE_INSTANCE ||
		    reader->roles[cell->column] == ROLE_DISTINCTION)
			buffer_join(&instance, " ", cell->text);
	array_each(cell, row->cells, row->count) {
		enum role role = reader->roles[cell->column];
		if (role != (timed->texts[ROLE_METRIC] ? ROLE_VALUE : ROLE_NUMBER))
			continue;
		const char *column = reader->sheet->names.items[cell->column];
		struct number number = { timed->texts[ROLE_METRIC] ?: column,
					 buffer_text(&instance), "", 0 };
		if (figure_classify(cell->text) == FIGURE_ABSENT) {
			++*absent;
			continue;
		}
		if (!figure_parse(cell->text, reader->decimal, &number.value, &number.unit))
			return error_new("'%s', under %s, is no number with a decimal %s",
					 cell->text, column,
					 reader->decimal == '.' ? "point" : "comma");
		number.unit = timed->texts[ROLE_UNIT] ?: number.unit;
		TRY(haul_reading(reader->haul, timed->texts[ROLE_HOST], timed->time, 0, &number));
	}
	return NULL;
}

static void find_distinctions(struct reader *reader, const struct sheet_row *a,
			      const struct sheet_row *b)
{
	array_each(cell, a->cells, a->count) {
		if (reader->roles[cell->column] != ROLE_TEXT)
			continue;
		bool is_same = false;
		array_each(other, b->cells, b->count)
			is_same |=
				other->column == cell->column && !strcmp(other->text, cell->text);
		reader->roles[cell->column] = is_same ? ROLE_TEXT : ROLE_DISTINCTION;
	}
}

static void mention(const struct reader *reader, enum role role, const char *fate)
{
	cleanup_buffer struct buffer names = { 0 };
	for (size_t i = 0; i < reader->sheet->names.count; i++)
		if (reader->roles[i] == role)
			buffer_join(&names, ", ", reader->sheet->names.items[i]);
	if (names.size)
		strings_addf(&reader->haul->remarks, "columns of text are %s: %.300s", fate,
			     buffer_text(&names));
}

struct error *sheet_read(const struct sheet *sheet, struct haul *haul)
{
	if (!sheet->row_count)
		return NULL;
	cleanup_free enum role *roles = xcalloc(sheet->names.count, sizeof(*roles));
	cleanup_free struct timed *timed = xcalloc(sheet->row_count, sizeof(*timed));
	struct reader reader = { sheet, haul, roles, .timed = timed };
	TRY(find_roles(&reader) ?: find_decimal(&reader));
	for (size_t i = 0; i < sheet->row_count; i++) {
		haul->line = (timed[i].row = &sheet->rows[i])->line;
		TRY(haul_fault(haul, read_time(&reader, &timed[i])));
	}
	array_sort(timed, sheet->row_count, sizeof(*timed), compare_rows);
	for (size_t i = 1; i < sheet->row_count; i++)
		if (!compare_keys(&timed[i - 1], &timed[i]))
			find_distinctions(&reader, timed[i - 1].row, timed[i].row);
	mention(&reader, ROLE_DISTINCTION, "the instance");
	mention(&reader, ROLE_TEXT, "left out");
	size_t absent = 0;
	for (size_t i = 0; i < sheet->row_count && !*haul->options.cancelled; i++) {
		haul->line = timed[i].row->line;
		TRY(haul_fault(haul, read_row(&reader, &timed[i], &absent)));
	}
	if (absent)
		strings_addf(&haul->gaps, "%zu of the file's cells say that they have no value",
			     absent);
	return NULL;
}
