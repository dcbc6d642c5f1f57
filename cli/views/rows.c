// A query's groups as the rows of a table.
#include "cli/views/rows.h"

#include <math.h>

#include "base/aggregate.h"
#include "base/buffer.h"
#include "cli/views/crowd.h"
#include "cli/views/figures.h"
#include "cli/views/units.h"

#define NO_LINES "[no lines]"
// A smaller share reads 0.0%.
#define LEAST_PERCENT 0.05
// Such rows are shown if together they have this share.
#define MOST_PERCENT_HIDDEN 10.0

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
	if (level >= CODE_STACK)
		name_stack(row, code);
	row_set_text(row, level == CODE_FILE ? "file" : "function",
		     level == CODE_FILE && is_code ? code->file : code->function);
	row_set_text(row, "object", code->object);
}

static void name_who(json_t *row, const struct group *group, enum who_level level)
{
	const struct process *process = &group->choice->process;
	const struct thread *thread = group->thread;
	if (process->rank >= 0 ? level > WHO_HOST : level == WHO_RANK)
		json_object_set_new(row, "rank",
				    process->rank < 0 ? json_null() : json_integer(process->rank));
	row_set_text(row, "host", group->choice->host);
	if (level > WHO_HOST)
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
	// A negative value is in no bucket: it means that the record has none.
	if (field->aggregate == EXPSH_BUCKET && group->values[index] < 0)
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
	cleanup_free char *value = units_format(
		rows_kind(field), collector_value(query->collector, group->values, index));
	return xasprintf("%s %s %s", field->name,
			 field->aggregate == EXPSH_BUCKET && group->values[index] ? ">=" : "=",
			 value);
}

char *rows_label(const struct query *query, const struct group *group)
{
	const struct code *code = group->key.code;
	struct buffer text = { 0 };
	if (code)
		buffer_printf(&text, "%s",
			      *code->function ? code->function
			      : *code->file   ? code->file
					      : code->object);
	for (size_t i = 0; query->grouping.fields >> i; i++) {
		cleanup_free char *key =
			query->grouping.fields >> i & 1 ? rows_key_label(query, group, i) : NULL;
		if (key && *key)
			buffer_join(&text, " ", key);
	}
	return buffer_take(&text);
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
	unsigned keys = grouping->fields | grouping->typical;
	for (size_t i = 0; keys >> i; i++)
		if (keys >> i & 1)
			table_add_column(table, query->collector->fields[i].name,
					 rows_kind(&query->collector->fields[i]));
	table_add_columns(table, code[grouping->code]);
}

static void add_spread(json_t *row, const struct query *query, const struct spread *spread)
{
	if (!spread->count)
		return;
	enum who_level level = query->grouping.across;
	json_object_update_new(row,
			       json_pack("{sf sf sf sI}", "min", spread->least, "max", spread->most,
					 "mean", spread->sum / (double)spread->count, "across",
					 (json_int_t)spread->count));
	for (int i = 0; i < 2; i++) {
		const struct group *holder = i ? spread->highest : spread->lowest;
		json_t *who = json_object();
		name_who(who, holder, level);
		json_object_set_new(row, i ? "max_at" : "min_at", who);
		cleanup_free char *label = crowd_name(holder, level);
		row_show(row, i ? "max_at" : "min_at", "%s", label);
	}
}

static void add_summary(const struct query *query, const struct result *result, struct table *table)
{
	int64_t sums[EXPSH_MAX_FIELDS] = { 0 };
	bool is_first = true;
	array_each(group, result->groups, result->count) {
		if ((*group)->has_own)
			collector_combine(query->collector, sums, is_first, (*group)->values);
		is_first &= !(*group)->has_own;
	}
	json_t *row = json_pack("{sb}", "summary", true);
	figures_set(row, query, result, sums, NULL);
	const char *label = "[total]";
	array_each(column, table->columns, table->column_count)
		if (!json_object_get(row, column->key))
			row_show(row, column->key, "%s",
				 column->kind == COLUMN_TEXT ? take_ptr(label) ?: "" : "");
	table_add_row(table, row);
}

json_t *rows_make(const struct query *query, const struct result *result, const struct group *group,
		  bool with_inclusive)
{
	json_t *row = rows_name(query, group);
	figures_set(row, query, result, group->values,
		    !with_inclusive	   ? NULL
		    : group->has_inclusive ? group->inclusive
					   : group->values);
	figures_set_series(row, query, result, group->series);
	return row;
}

// Says in the row why a statement is missing, or which one called the row's function. Returns
// whether the row has no line at all.
static bool show_statement(json_t *row, const struct code *code)
{
	if (*code->file || !*code->object)
		return false;
	if (code->caller)
		row_show(row, "statement", "from %s:%jd", path_base(code->caller->file),
			 code->caller->line);
	else
		row_show(row, "statement", NO_LINES);
	return !code->caller;
}

// Puts the share of the group's largest part after the last of that part's keys, if the group has
// other parts too. Returns whether it has.
static bool show_largest_share(json_t *row, const struct query *query, const struct group *group)
{
	double whole = group_figure(query, group), part = group_figure(query, group->largest);
	if (!figures_have_shares(query) || part >= whole)
		return false;
	const struct collector *collector = query->collector;
	const char *key = NULL;
	cleanup_free char *label = NULL;
	for (size_t i = 0; i < collector->field_count; i++) {
		if (!(query->grouping.typical >> i & 1))
			continue;
		cleanup_free char *text = rows_key_label(query, group, i);
		if (*text || !key) {
			key = collector->fields[i].name;
			string_set(&label, *text ? text : "-");
		}
	}
	row_show(row, key, "%s (%.0f%%)", label, MIN(100 * part / whole, 99));
	return true;
}

static void explain_largest(const struct query *query, struct buffer *footer)
{
	const struct collector *collector = query->collector;
	cleanup_buffer struct buffer keys = { 0 };
	for (size_t i = 0; i < collector->field_count; i++)
		if (query->grouping.typical >> i & 1)
			buffer_join(&keys, ",", collector->fields[i].name);
	cleanup_free char *line =
		xasprintf("(%%) marks the largest %s of several; -v functions,%s shows each",
			  buffer_text(&keys), buffer_text(&keys));
	buffer_join(footer, "\n", line);
}

// The rows of a view of the top code that are worth reading: all but a tail that reads 0.0%.
static size_t count_notable(const struct profile *profile, const struct result *result)
{
	const struct query *query = &profile->query;
	const struct grouping *grouping = &query->grouping;
	bool is_top_list = profile->limit && grouping->code && !grouping->steps &&
			   !grouping->fields && figures_have_shares(query);
	bool are_chosen = query->filter || query->functions.count ||
			  profile->wants_inclusive != query->by_inclusive;
	if (!profile->is_for_people || !is_top_list || are_chosen)
		return result->count;
	size_t count = result->count;
	double tail = 0;
	for (; count > 1; count--) {
		const struct group *last = result->groups[count - 1];
		bool is_inclusive = query->by_inclusive && last->has_inclusive;
		if (result_share(query, result, is_inclusive ? last->inclusive : last->values) >=
		    LEAST_PERCENT)
			break;
		tail += result_share(query, result, last->values);
	}
	// In a flat profile, the small rows are what there is to see.
	return tail >= MOST_PERCENT_HIDDEN ? result->count : count;
}

static void describe_rest(const struct query *query, const struct result *result, size_t shown,
			  struct buffer *footer)
{
	const char *name = query->collector->name;
	if (shown == result->count) {
		if (result->has_more)
			buffer_printf(footer, "More follow; %s0 shows all, and -I a span", name);
		return;
	}
	double rest = 0;
	for (size_t i = shown; i < result->count; i++)
		rest += result_share(query, result, result->groups[i]->values);
	buffer_printf(footer, "%zu more row%s", result->count - shown,
		      plural(result->count - shown));
	if (figures_have_shares(query))
		buffer_printf(footer, " with %.1f%%", rest);
	buffer_printf(footer, "; %s0 shows all", name);
}

void rows_fill(const struct profile *profile, const struct result *result, struct table *table)
{
	const struct query *query = &profile->query;
	const struct grouping *grouping = &query->grouping;
	bool with_inclusive =
		profile->wants_inclusive ||
		(result->has_stacks && !grouping->singly && grouping->code < CODE_STACK &&
		 (grouping->code || query->functions.count));
	if (grouping->steps || grouping->singly)
		table_add_columns(table, "@time");
	figures_add_columns(profile, with_inclusive ? FIGURES_BOTH : FIGURES_OWN, result, table);
	rows_add_name_columns(query, table);

	size_t shown = MIN(count_notable(profile, result), profile->limit ?: SIZE_MAX);
	bool lacks_lines = false, has_several = false;
	for (size_t i = 0; i < shown && !*query->cancelled; i++) {
		const struct group *group = result->groups[i];
		json_t *row = rows_make(query, result, group, with_inclusive);
		if (grouping->across)
			add_spread(row, query, group->spread);
		if (profile->is_for_people && grouping->code == CODE_STATEMENT)
			lacks_lines |= show_statement(row, group->key.code);
		if (profile->is_for_people && grouping->typical)
			has_several |= show_largest_share(row, query, group);
		table_add_row(table, row);
	}
	if (profile->has_summary)
		add_summary(query, result, table);

	struct buffer footer = { 0 };
	describe_rest(query, result, shown, &footer);
	if (has_several)
		explain_largest(query, &footer);
	if (lacks_lines)
		buffer_join(&footer, "\n",
			    NO_LINES " is code built without -g, or whose debug file is missing");
	table->footer = footer.size ? buffer_take(&footer) : NULL;
}
