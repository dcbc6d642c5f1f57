// A function's source, with each line's figures.
#include "cli/views/source.h"

#include <string.h>
#include <sys/param.h>

#include "cli/common/text.h"
#include "cli/views/figures.h"
#include "cli/views/rows.h"

enum {
	LINES_AROUND = 3,
	LONGEST_BRIDGE = 24,
	MOST_FILES = 16,
	TAB = 4
};

void source_fill(const struct profile *profile, const struct result *result, struct table *table)
{
	const struct query *query = &profile->query;
	bool with_inclusive = result->has_stacks || profile->wants_inclusive;
	figures_add_columns(profile, with_inclusive ? FIGURES_TREE : FIGURES_OWN, result, table);
	table_add_columns(table, "#line text");

	array_each(group, result->groups, result->count)
		table_add_row(table, rows_make(query, result, *group, with_inclusive));
}

static const char *file_of(const json_t *row)
{
	return json_string_value(json_object_get(row, "file")) ?: "";
}

static int64_t line_of(const json_t *row)
{
	return json_integer_value(json_object_get(row, "line"));
}

void source_request(const struct profile *profile, const struct table *table,
		    struct sources *sources)
{
	for (size_t i = 0; i < json_array_size(table->rows) && sources->files.count < MOST_FILES;
	     i++)
		if (*file_of(json_array_get(table->rows, i)))
			strings_add_once(&sources->files, file_of(json_array_get(table->rows, i)));
	array_each(choice, profile->choices, profile->query.choice_count)
		sources_add_member(sources,
				   sources->experiment->members.items[choice->process.id - 1]);
	sources_fetch(sources);
}

static int compare_lines(const void *a, const void *b)
{
	return COMPARE(line_of(*(json_t *const *)a), line_of(*(json_t *const *)b));
}

static void set_text(json_t *row, const char *text)
{
	cleanup_buffer struct buffer shown = { 0 };
	for (const char *next = text; *next; next++)
		buffer_printf(&shown, "%*c", *next == '\t' ? (int)(TAB - shown.size % TAB) : 1,
			      *next == '\t' ? ' ' : *next);
	row_set_text(row, "text", text);
	row_show(row, "text", "%s", buffer_text(&shown));
}

// A row that has no figures.
static json_t *blank_row(const struct table *table)
{
	json_t *row = json_object();
	array_each(column, table->columns, table->column_count)
		row_show(row, column->key, "%s", "");
	row_dim(row);
	return row;
}

static void add_note(struct table *table, const char *text)
{
	json_t *row = blank_row(table);
	set_text(row, text);
	table_add_shown(table, row);
}

// For programs it has the same keys as its neighbours, with figures of zero.
static void add_context(struct table *table, json_t *neighbour, int64_t line, const char *text)
{
	json_t *row = blank_row(table), *value;
	const char *key;
	json_object_foreach(neighbour, key, value)
		if (json_is_number(value))
			json_object_set_new(row, key, json_integer(0));
	json_object_set(row, "file", json_object_get(neighbour, "file"));
	json_object_set(row, "function", json_object_get(neighbour, "function"));
	json_object_set_new(row, "line", json_integer(line));
	row_show(row, "line", "%jd", line);
	set_text(row, text);
	table_add_shown(table, json_incref(row));
	table_add_row(table, row);
}

static void add_file(struct table *table, json_t **rows, size_t count, char *text,
		     struct strings *warnings)
{
	cleanup_free char **lines = NULL;
	size_t length = 0;
	for (char *line; text && *text && (line = strsep(&text, "\n"));)
		*strchrnul(*array_push(lines, length, line), '\r') = '\0';
	array_sort(rows, count, sizeof(*rows), compare_lines);
	if (length && line_of(rows[count - 1]) > (int64_t)length)
		strings_addf(warnings, "%s has changed since it was compiled: it is too short",
			     file_of(*rows));

	add_note(table, *file_of(*rows) ? file_of(*rows) : "(no line is known)");
	int64_t next = 1;
	for (size_t i = 0; i < count; i++) {
		int64_t line = line_of(rows[i]),
			after = i + 1 < count ? line_of(rows[i + 1]) : INT64_MAX;
		bool skips = line - next > (i ? LONGEST_BRIDGE : LINES_AROUND);
		if (skips && i && length)
			add_note(table, "…");
		for (next = skips ? line - LINES_AROUND : next;
		     next < MIN(line, (int64_t)length + 1); next++)
			add_context(table, rows[i], next, lines[next - 1]);
		set_text(rows[i], line > 0 && line <= (int64_t)length ? lines[line - 1] : "");
		table_add_shown(table, json_incref(rows[i]));
		table_add_row(table, json_incref(rows[i]));
		for (next = MIN(MAX(line, 0), ID_MAX) + 1;
		     next < MIN(after, (int64_t)length + 1) && next - line <= LINES_AROUND; next++)
			add_context(table, rows[i], next, lines[next - 1]);
	}
}

void source_annotate(struct table *table, const struct sources *sources, struct strings *warnings)
{
	cleanup_json json_t *all = take_ptr(table->rows);
	cleanup_strings struct strings order = { 0 };
	for (size_t i = 0; i < json_array_size(all); i++)
		strings_add_once(&order, file_of(json_array_get(all, i)));
	for (size_t index = 0, known = 0; index < order.count; index++) {
		const char *file = order.items[index];
		char *text = *file && known < sources->texts.count ? sources->texts.items[known++]
								   : NULL;
		if (!text)
			strings_addf(warnings,
				     *file ? "%s was not found\n  Name its folder with expSetParam "
					     "source_path=FOLDER."
					   : "some of this code has no debug information%s\n  Name "
					     "its folder with expSetParam debug_path=FOLDER, "
					     "before collecting.",
				     file);
		cleanup_free json_t **rows = NULL;
		size_t count = 0;
		for (size_t i = 0; i < json_array_size(all); i++)
			if (!strcmp(file_of(json_array_get(all, i)), file))
				array_push(rows, count, json_array_get(all, i));
		if (count)
			add_file(table, rows, count, text, warnings);
	}
}
