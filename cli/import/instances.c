// Finds the columns of a sheet that tell devices, processes and the like apart.
#include "cli/import/instances.h"

#include <math.h>

#include "cli/import/rounds.h"

enum {
	// A column whose name gives no hint is tested only among so many at the left.
	LEADING_COLUMNS = 16
};

static const char *const device_names[] = { "index",   "gpuindex", "gpuid",    "uuid",
					    "gpuuuid", "pcibusid", "gpubusid", NULL };
static const char *const task_names[] = { "pid", "tid", "rank", NULL };

// What the values of a column have shown.
struct survey {
	struct rounds rounds; // its members are pairs of a series and a value of the column
	struct rounds series; // its members are the series, as told apart so far
	double least, most;   // of the values, if they are numbers
};

static void survey_clear(struct survey *survey)
{
	rounds_clear(&survey->rounds);
	rounds_clear(&survey->series);
}

#define cleanup_survey __attribute__((cleanup(survey_clear)))

void instances_name(const struct sheet_reader *reader, const struct sheet_row *row,
		    struct buffer *ret)
{
	buffer_consume(ret, ret->size);
	array_each(cell, row->cells, row->count) {
		enum role role = reader->roles[cell->column];
		if (role == ROLE_INSTANCE || role == ROLE_DISTINCTION)
			buffer_join(ret, " ", cell->text);
	}
}

static const struct cell *find_cell(const struct sheet_row *row, size_t column)
{
	array_each(cell, row->cells, row->count)
		if (cell->column == column)
			return cell;
	return NULL;
}

static bool is_free(const struct sheet_reader *reader, size_t column)
{
	return role_is_open(reader->roles[column]);
}

// Whether some series has more than one value in the column.
static bool splits_series(const struct survey *survey)
{
	return rounds_members(&survey->rounds) > rounds_members(&survey->series);
}

// Returns false at the first sign that the column cannot name anything: an empty cell, a number
// that is not whole, or with must_be_regular, a round unlike the first.
static bool survey_column(const struct sheet_reader *reader, size_t column, bool must_be_regular,
			  struct survey *survey)
{
	cleanup_buffer struct buffer key = { 0 };
	for (size_t i = 0; i < reader->sheet->row_count; i++) {
		const struct timed_row *timed = &reader->timed[i];
		const struct cell *cell = find_cell(timed->row, column);
		if (!cell || *reader->parsed_file->options.cancelled)
			return false;
		if (reader->roles[column] == ROLE_NUMBER) {
			double number;
			if (!number_parse(cell->text, &number) || number != floor(number))
				return false;
			survey->least = i ? MIN(survey->least, number) : number;
			survey->most = i ? MAX(survey->most, number) : number;
		}
		instances_name(reader, timed->row, &key);
		buffer_printf(&key, "\n%s\n%s\n", timed->host ?: "", timed->metric ?: "");
		rounds_add(&survey->series, buffer_text(&key), timed->time);
		buffer_append(&key, cell->text, strlen(cell->text));
		rounds_add(&survey->rounds, buffer_text(&key), timed->time);
		if (must_be_regular && survey->rounds.count > 1 &&
		    (survey->rounds.latecomers || !splits_series(survey)))
			return false;
	}
	return splits_series(survey);
}

// Tests a column with a name such as "pid" or "uuid". For these, one sign of rounds is enough.
static bool confirms_its_name(const struct sheet_reader *reader, size_t column)
{
	cleanup_survey struct survey survey = { 0 };
	if (!survey_column(reader, column, false, &survey))
		return false;
	return rounds_are_regular(&survey.rounds) || rounds_have_pauses(&survey.rounds) ||
	       rounds_are_one_burst(&survey.rounds);
}

// Tests a column whose name gives no hint. It needs regular rounds with pauses, and if its values
// are numbers, consecutive ones.
static bool counts_off_devices(const struct sheet_reader *reader, size_t column)
{
	cleanup_survey struct survey survey = { 0 };
	if (!survey_column(reader, column, true, &survey))
		return false;
	size_t devices = rounds_members(&survey.rounds) / rounds_members(&survey.series);
	if (reader->roles[column] == ROLE_NUMBER &&
	    survey.most - survey.least + 1 != (double)devices)
		return false;
	return rounds_are_regular(&survey.rounds) && rounds_have_pauses(&survey.rounds);
}

// Gives ROLE_DISTINCTION to the columns with these names that pass the test. Returns whether any
// did.
static bool take_named(struct sheet_reader *reader, const char *const *names)
{
	bool has_taken = false;
	for (; *names; names++) {
		ssize_t column = sheet_find_column(reader->sheet, *names);
		if (column >= 0 && is_free(reader, column) && confirms_its_name(reader, column)) {
			reader->roles[column] = ROLE_DISTINCTION;
			has_taken = true;
		}
	}
	return has_taken;
}

// Takes the columns of text in which two rows of the same time differ.
static void take_differing_texts(struct sheet_reader *reader)
{
	for (size_t i = 1; i < reader->sheet->row_count; i++) {
		const struct timed_row *before = &reader->timed[i - 1], *now = &reader->timed[i];
		if (timed_row_compare(before, now) != 0)
			continue;
		array_each(cell, before->row->cells, before->row->count) {
			if (reader->roles[cell->column] != ROLE_TEXT)
				continue;
			const struct cell *other = find_cell(now->row, cell->column);
			if (!other || strcmp(other->text, cell->text) != 0)
				reader->roles[cell->column] = ROLE_DISTINCTION;
		}
	}
}

// Gives ROLE_DISTINCTION to the columns that the user has listed with instance=.
static struct error *take_given(struct sheet_reader *reader, const char *given)
{
	const struct strings *names = &reader->sheet->names;
	cleanup_free char *list = xstrdup(given);
	for (char *rest = list; rest;) {
		const char *name = strsep(&rest, ",");
		size_t column = 0;
		while (column < names->count && strcasecmp(names->items[column], name) != 0)
			column++;
		if (column == names->count) {
			cleanup_free char *all = strings_join(names, ", ");
			return error_new(
				"it has no column '%s' for the instance\n  It has: %.300s.", name,
				all);
		}
		if (is_free(reader, column))
			reader->roles[column] = ROLE_DISTINCTION;
		else if (reader->roles[column] != ROLE_INSTANCE)
			return error_new("the column '%s' has another use, and cannot be the "
					 "instance",
					 name);
	}
	return NULL;
}

struct error *instances_find_columns(struct sheet_reader *reader)
{
	const char *given = reader->parsed_file->options.instance_columns;
	if (given && !strcasecmp(given, "none"))
		return NULL;
	if (given)
		return take_given(reader, given);
	// A GPU's texts, such as its power state, change over time and must not split its series.
	if (!take_named(reader, device_names))
		take_differing_texts(reader);
	take_named(reader, task_names);
	for (size_t i = 0; i < MIN(reader->sheet->names.count, LEADING_COLUMNS); i++)
		if (is_free(reader, i) && counts_off_devices(reader, i))
			reader->roles[i] = ROLE_DISTINCTION;
	return NULL;
}
