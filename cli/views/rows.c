// A query's groups as the rows of a table.
#include "cli/views/rows.h"

#include <math.h>

#include "base/aggregate.h"
#include "base/buffer.h"

#include "cli/views/figures.h"
#include "cli/views/tables/units.h"

const char *rows_unit(const struct field *field)
{
	return field_units_a_second(field) > 0 ? "seconds" : field->unit;
}

enum column_kind rows_kind(const struct field *field)
{
	if (field->is_text)
		return COLUMN_TEXT;
	if (field_units_a_second(field) > 0)
		return COLUMN_SECONDS;
	if (!strcmp(field->unit, "bytes"))
		return COLUMN_BYTES;
	return COLUMN_NUMBER;
}

json_t *rows_value(const struct collector *collector, const int64_t *values, size_t field)
{
	return field_is_whole(&collector->fields[field])
		       ? json_integer(values[field])
		       : json_real(collector_value(collector, values, field));
}

json_t *rows_percent(double percent)
{
	return json_real(round(percent * 1e4) / 1e4);
}

static void name_stack(json_t *row, const struct code *code)
{
	json_t *names = json_array();
	json_t *inlined = json_array();
	for (; code; code = code->caller) {
		json_array_insert_new(names, 0, text_to_json(code->function));
		json_array_insert_new(inlined, 0, json_boolean(code->inlined));
	}
	json_object_set_new(row, "stack", names);
	json_object_set_new(row, "inlined", inlined);
}

void rows_name_code(json_t *row, const struct code *code, enum code_level level)
{
	// A frame without an object is a placeholder, such as the one for unsampled time.
	bool is_code = *code->object;
	if (code->program)
		row_set_text(row, "program", code->program);
	if (level == CODE_OBJECT) {
		row_set_text(row, "object", is_code ? code->object : code->function);
		row_set_text(row, "path", is_code ? code->path : NULL);
		return;
	}
	if (level == CODE_STATEMENT) {
		cleanup_free char *place = xasprintf("%s:%jd", path_base(code->file), code->line);
		row_set_text(row, "file", code->file);
		json_object_set_new(row, "line", json_integer(code->line));
		row_set_text(row, "statement", *code->file ? place : "");
	}
	if (level == CODE_STACK || level == CODE_FRAME)
		name_stack(row, code);
	if (level == CODE_FILE)
		row_set_text(row, "file", is_code ? code->file : code->function);
	else
		row_set_text(row, "function", code->function);
	row_set_text(row, "object", code->object);
}

static void name_who(json_t *row, const struct group *group, enum who_level level)
{
	const struct process *process = &group->choice->process;
	const struct thread *thread = group->thread;
	if (level == WHO_STEP) {
		row_set_text(row, "step", process->job && *process->job ? process->job : NULL);
		row_set_text(row, "program", process->name);
		return;
	}
	if (process->rank >= 0 && level != WHO_HOST)
		json_object_set_new(row, "rank", json_integer(process->rank));
	else if (level == WHO_RANK)
		json_object_set_new(row, "rank", json_null());
	row_set_text(row, "host", group->choice->host);
	if (level != WHO_HOST)
		json_object_set_new(row, "pid", json_integer(process->pid));
	if (level == WHO_PROCESS)
		row_set_text(row, "command", process->command);
	if (level != WHO_THREAD)
		return;
	json_object_set_new(row, "thread",
			    thread->number < 0 ? json_null() : json_integer(thread->number));
	json_object_set_new(row, "tid",
			    thread->number < 0 || !thread->tid ? json_null()
							       : json_integer(thread->tid));
	row_set_text(row, "name", thread->name);
}

json_t *rows_name_owner(const struct group *group, enum who_level level)
{
	json_t *row = json_object();
	if (level != WHO_NONE)
		name_who(row, group, level);
	return row;
}

static void name_key(json_t *row, const struct query *query, const struct group *group,
		     size_t index)
{
	const struct collector *collector = query->collector;
	const struct field *field = &collector->fields[index];
	if (field->is_text) {
		row_set_text(row, field->name, group_text(collector, group, index));
		return;
	}
	json_object_set_new(row, field->name, rows_value(collector, group->values, index));
	// A negative value means that the record has none.
	bool may_be_none = field->aggregate == EXPSH_BUCKET || !strcmp(field->unit, "thread");
	if (may_be_none && group->values[index] < 0)
		row_show(row, field->name, "-");
	if (field->aggregate != EXPSH_BUCKET || query->grouping.singly)
		return;
	cleanup_free char *from =
		units_format(rows_kind(field), collector_value(collector, group->values, index));
	row_show(row, field->name, "%s%s", group->values[index] ? ">= " : "", from);
}

json_t *rows_name(const struct query *query, const struct group *group)
{
	const struct grouping *grouping = &query->grouping;
	json_t *row = json_object();
	if (grouping->steps || grouping->singly)
		json_object_set_new(row, "time", json_real((double)group->key.time / SECOND));
	if (grouping->who)
		name_who(row, group, grouping->who);
	if (grouping->code)
		rows_name_code(row, group->key.code, grouping->code);
	unsigned keys = grouping->fields | grouping->typical;
	for (size_t i = 0; keys >> i; i++)
		if (keys >> i & 1)
			name_key(row, query, group, i);
	return row;
}

char *rows_key_label(const struct query *query, const struct group *group, size_t index)
{
	const struct field *field = &query->collector->fields[index];
	if (field->is_text)
		return xstrdup(group_text(query->collector, group, index));
	if (!strcmp(field->unit, "thread"))
		return group->values[index] < 0
			       ? xstrdup("")
			       : xasprintf("thread %jd", (intmax_t)group->values[index]);
	cleanup_free char *value = units_format(
		rows_kind(field), collector_value(query->collector, group->values, index));
	return xasprintf("%s %s %s", field->name,
			 field->aggregate == EXPSH_BUCKET && group->values[index] ? ">=" : "=",
			 value);
}

static const char *name_of_code(const struct code *code)
{
	if (*code->function)
		return code->function;
	return *code->file ? code->file : code->object;
}

char *rows_label(const struct query *query, const struct group *group)
{
	struct buffer text = { 0 };
	if (group->key.code)
		buffer_printf(&text, "%s", name_of_code(group->key.code));
	for (size_t i = 0; query->grouping.fields >> i; i++) {
		if (!(query->grouping.fields >> i & 1))
			continue;
		cleanup_free char *key = rows_key_label(query, group, i);
		if (*key)
			buffer_join(&text, " ", key);
	}
	return buffer_take(&text);
}

void rows_add_program_column(const struct result *result, struct table *table)
{
	array_each(group, result->groups, result->count) {
		if ((*group)->key.code && (*group)->key.code->program) {
			table_add_columns(table, "program");
			return;
		}
	}
}

void rows_add_name_columns(const struct query *query, struct table *table)
{
	static const char *const who[] = {
		[WHO_NONE] = "",
		[WHO_STEP] = "step program",
		[WHO_HOST] = "host",
		[WHO_PROCESS] = "host #pid command",
		[WHO_RANK] = "#rank host #pid",
		[WHO_THREAD] = "host #pid #thread #tid name",
	};
	static const char *const code[] = {
		[CODE_NONE] = "",
		[CODE_FUNCTION] = "function object",
		[CODE_STATEMENT] = "statement function object",
		[CODE_OBJECT] = "object path",
		[CODE_FILE] = "file object",
		[CODE_STACK] = "stack",
		[CODE_FRAME] = "stack",
	};
	const struct grouping *grouping = &query->grouping;
	bool is_brief = grouping->who == WHO_THREAD && (grouping->code || grouping->fields);
	table_add_columns(table, is_brief ? "host #pid #thread" : who[grouping->who]);
	unsigned keys = grouping->fields | grouping->typical;
	for (size_t i = 0; keys >> i; i++)
		if (keys >> i & 1)
			table_add_column(table, query->collector->fields[i].name,
					 rows_kind(&query->collector->fields[i]));
	table_add_columns(table, code[grouping->code]);
}

json_t *rows_make(const struct query *query, const struct result *result, const struct group *group,
		  bool with_inclusive)
{
	json_t *row = rows_name(query, group);
	const int64_t *inclusive = NULL;
	if (with_inclusive)
		inclusive = group->has_inclusive ? group->inclusive : group->values;
	figures_set(row, query, result, group->values, inclusive);
	figures_set_series(row, query, result, group->series);
	return row;
}
