// A query's groups as the rows of a table.
#include "cli/views/rows.h"

#include <math.h>

#include "base/aggregate.h"
#include "cli/views/units.h"

const char *rows_unit(const struct field *field)
{
	return field_units_a_second(field) > 0 ? "seconds" : field->unit;
}

enum column_kind rows_kind(const struct field *field)
{
	return field->is_text			 ? COLUMN_TEXT
	       : field_units_a_second(field) > 0 ? COLUMN_SECONDS
	       : !strcmp(field->unit, "bytes")	 ? COLUMN_BYTES
						 : COLUMN_NUMBER;
}

json_t *rows_value(const struct collector *collector, const int64_t *values, size_t field)
{
	bool is_whole = collector->fields[field].aggregate != EXPSH_GAUGE &&
			!field_units_a_second(&collector->fields[field]);
	return is_whole ? json_integer(values[field])
			: json_real(collector_value(collector, values, field));
}

json_t *rows_percent(double percent)
{
	return json_real(round(percent * 1e4) / 1e4);
}

static void set_text(json_t *row, const char *key, const char *text)
{
	json_object_set_new(row, key, text_to_json(text));
}

static void name_stack(json_t *row, const struct code *code)
{
	json_t *names = json_array(), *inlined = json_array();
	for (; code; code = code->caller) {
		json_array_insert_new(names, 0, text_to_json(code->function));
		json_array_insert_new(inlined, 0, json_boolean(code->inlined));
	}
	json_object_set_new(row, "stack", names);
	json_object_set_new(row, "inlined", inlined);
}

void rows_name_code(json_t *row, const struct code *code, enum code_level level)
{
	bool is_code = *code->object;
	if (level == CODE_OBJECT) {
		set_text(row, "object", is_code ? code->object : code->function);
		set_text(row, "path", is_code ? code->path : NULL);
		return;
	}
	if (level == CODE_STATEMENT) {
		cleanup_free char *place = xasprintf("%s:%jd", path_base(code->file), code->line);
		set_text(row, "file", code->file);
		json_object_set_new(row, "line", json_integer(code->line));
		set_text(row, "statement", *code->file ? place : "");
	}
	if (level >= CODE_STACK)
		name_stack(row, code);
	set_text(row, level == CODE_FILE ? "file" : "function",
		 level == CODE_FILE && is_code ? code->file : code->function);
	set_text(row, "object", code->object);
}

static void name_who(json_t *row, const struct group *group, enum who_level level)
{
	const struct process *process = group->choice->process;
	const struct thread *thread = group->thread;
	if (process->rank >= 0 ? level > WHO_HOST : level == WHO_RANK)
		json_object_set_new(row, "rank",
				    process->rank < 0 ? json_null() : json_integer(process->rank));
	set_text(row, "host", group->choice->host);
	if (level > WHO_HOST)
		json_object_set_new(row, "pid", json_integer(process->pid));
	if (level == WHO_PROCESS)
		set_text(row, "command", process->command);
	if (level != WHO_THREAD)
		return;
	json_object_set_new(row, "thread",
			    thread->number < 0 ? json_null() : json_integer(thread->number));
	json_object_set_new(row, "tid",
			    thread->number < 0 ? json_null() : json_integer(thread->tid));
	set_text(row, "name", thread->name);
}

static void name_key(json_t *row, const struct query *query, const struct group *group,
		     size_t index)
{
	const struct collector *collector = query->collector;
	const struct field *field = &collector->fields[index];
	if (field->is_text) {
		set_text(row, field->name, group_text(collector, group, index));
		return;
	}
	json_object_set_new(row, field->name, rows_value(collector, group->values, index));
	if (field->aggregate != EXPSH_BUCKET || query->grouping.singly)
		return;
	cleanup_free char *key = xasprintf("_%s", field->name),
			  *from = units_format(rows_kind(field),
					       collector_value(collector, group->values, index));
	cleanup_free char *label = xasprintf("%s%s", group->values[index] ? ">= " : "", from);
	set_text(row, key, label);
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
	for (size_t i = 0; grouping->fields >> i; i++)
		if (grouping->fields >> i & 1)
			name_key(row, query, group, i);
	return row;
}

static void add_field_column(struct table *table, const struct field *field)
{
	table_add_column(table, field->name, rows_kind(field));
}

void rows_add_name_columns(const struct query *query, struct table *table)
{
	static const char *const who[] = { "", "host", "host #pid command", "#rank host #pid",
					   "host #pid #thread #tid name" };
	static const char *const code[] = { "",
					    "function object",
					    "statement function object",
					    "object path",
					    "file object",
					    "stack",
					    "stack" };
	const struct grouping *grouping = &query->grouping;
	bool is_brief = grouping->who == WHO_THREAD && (grouping->code || grouping->fields);
	table_add_columns(table, is_brief ? "host #pid #thread" : who[grouping->who]);
	for (size_t i = 0; grouping->fields >> i; i++)
		if (grouping->fields >> i & 1)
			add_field_column(table, &query->collector->fields[i]);
	table_add_columns(table, code[grouping->code]);
}

static bool has_inclusive(const struct query *query, const struct result *result)
{
	const struct grouping *grouping = &query->grouping;
	return result->has_stacks && !grouping->singly && grouping->code < CODE_STACK &&
	       (grouping->code || query->functions.count);
}

static bool has_shares(const struct query *query)
{
	return !query->grouping.singly &&
	       aggregate_adds_up(query->collector->fields[query->order].aggregate);
}

static void add_columns(const struct query *query, const struct result *result, struct table *table)
{
	const struct collector *collector = query->collector;
	if (query->grouping.steps || query->grouping.singly)
		table_add_columns(table, "@time");
	if (has_shares(query))
		table_add_columns(table, "%percent");
	for (size_t i = 0; i < collector->field_count; i++) {
		const struct field *field =
			&collector->fields[!i ? query->order
					      : i - (i <=
						     query->order)]; // that which sorts comes first
		if (!aggregate_is_key(field->aggregate))
			add_field_column(table, field);
		cleanup_free char *key = xasprintf("inclusive_%s", field->name);
		if (!i && has_inclusive(query, result))
			table_add_column(table, key, rows_kind(field));
	}
	rows_add_name_columns(query, table);
}

static json_t *make_row(const struct query *query, const struct result *result,
			const struct group *group)
{
	const struct collector *collector = query->collector;
	json_t *row = rows_name(query, group);
	for (size_t i = 0; i < collector->field_count; i++) {
		const struct field *field = &collector->fields[i];
		if (aggregate_is_key(field->aggregate))
			continue;
		json_object_set_new(row, field->name, rows_value(collector, group->values, i));
		cleanup_free char *key = xasprintf("inclusive_%s", field->name);
		if (has_inclusive(query, result))
			json_object_set_new(row, key, rows_value(collector, group->inclusive, i));
	}
	if (has_shares(query))
		json_object_set_new(row, "percent",
				    rows_percent(result_share(query, result, group->values)));
	if (has_shares(query) && has_inclusive(query, result))
		json_object_set_new(row, "inclusive_percent",
				    rows_percent(result_share(query, result, group->inclusive)));
	return row;
}

void rows_fill(const struct profile *profile, const struct result *result, struct table *table)
{
	const struct query *query = &profile->query;
	add_columns(query, result, table);
	table->title = profile_title(profile, result);
	size_t shown = profile->limit ? MIN(profile->limit, result->count) : result->count;
	array_each(group, result->groups, shown)
		table_add_row(table, make_row(query, result, *group));

	double rest = 0;
	for (size_t i = shown; i < result->count; i++)
		rest += result_share(query, result, result->groups[i]->values);
	cleanup_free char *share =
		has_shares(query) ? xasprintf(" with %.1f%%", rest) : xstrdup("");
	if (shown < result->count)
		table->footer =
			xasprintf("%zu more row%s%s; %s0 shows all", result->count - shown,
				  plural(result->count - shown), share, query->collector->name);
	else if (result->has_more)
		table->footer = xasprintf("More follow; %s0 shows all, and -I a span",
					  query->collector->name);
}
