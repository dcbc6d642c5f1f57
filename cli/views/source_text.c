// Completes a view of source lines with their text.
#include "cli/views/source_text.h"

#include <string.h>
#include <sys/param.h>

#include "cli/common/text.h"

enum {
	LINES_AROUND = 3,    // shown before and after a line that has figures
	LONGEST_BRIDGE = 24, // a shorter gap between two such lines is shown whole
	MOST_FILES = 16,
	TAB = 4
};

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
	array_each(choice, profile->scope.choices, profile->query.choice_count)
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
	for (const char *next = text; *next; next++) {
		if (*next == '\t')
			buffer_printf(&shown, "%*s", (int)(TAB - shown.size % TAB), "");
		else
			buffer_append(&shown, next, 1);
	}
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

// Adds a line of source that has no figures. In JSON it has the keys of its neighbour, with zeros.
static void add_context(struct table *table, json_t *neighbour, int64_t line, const char *text)
{
	json_t *row = blank_row(table);
	json_t *value;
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

// Adds the rows of one file in order of line, with the source around them. The text may be NULL.
static void add_file(struct table *table, json_t **rows, size_t count, char *text,
		     struct strings *warnings)
{
	cleanup_free char **lines = NULL;
	size_t length = 0;
	while (text && *text) {
		char *line = strsep(&text, "\n");
		*strchrnul(line, '\r') = '\0';
		array_push(lines, length, line);
	}
	array_sort(rows, count, sizeof(*rows), compare_lines);
	if (length && line_of(rows[count - 1]) > (int64_t)length)
		strings_addf(warnings, "%s has changed since it was compiled: it is too short",
			     file_of(*rows));

	add_note(table, *file_of(*rows) ? file_of(*rows) : "(no line is known)");
	int64_t next = 1; // the first line that is not yet shown
	int64_t end = (int64_t)length + 1;
	for (size_t i = 0; i < count; i++) {
		int64_t line = line_of(rows[i]);
		int64_t longest_gap = i > 0 ? LONGEST_BRIDGE : LINES_AROUND;
		if (line - next > longest_gap) {
			if (i > 0 && length)
				add_note(table, "…");
			next = line - LINES_AROUND;
		}
		for (; next < MIN(line, end); next++)
			add_context(table, rows[i], next, lines[next - 1]);

		set_text(rows[i], line > 0 && line < end ? lines[line - 1] : "");
		table_add_shown(table, json_incref(rows[i]));
		table_add_row(table, json_incref(rows[i]));

		int64_t following = i + 1 < count ? line_of(rows[i + 1]) : INT64_MAX;
		next = MIN(MAX(line, 0), ID_MAX) + 1;
		for (; next < MIN(following, end) && next - line <= LINES_AROUND; next++)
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
		char *text = NULL;
		if (*file && known < sources->texts.count)
			text = sources->texts.items[known++];
		if (!*file)
			strings_add(warnings,
				    "some of this code has no debug information\n  Name its folder "
				    "with expSetParam debug_path=FOLDER, before collecting.");
		else if (!text)
			strings_addf(warnings,
				     "%s was not found\n  Name its folder with expSetParam "
				     "source_path=FOLDER.",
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

struct error *source_complete(struct experiment *experiment, const struct profile *profile,
			      struct table *table, struct strings *warnings)
{
	struct loop *loop = experiment->fleet->loop;
	cleanup_sources struct sources sources = { .experiment = experiment };
	source_request(profile, table, &sources);
	while (!sources.is_done) {
		TRY(loop_check(loop));
		loop_progress(loop, "fetching source");
		loop_turn(loop, NEVER);
	}
	source_annotate(table, &sources, warnings);
	return NULL;
}
