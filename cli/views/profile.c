// A collector's data as a table.
#include "cli/views/profile.h"

#include <math.h>

#include "cli/fleet/hostlist.h"

// 0 for a field that is no time.
static double units_a_second(const struct field *field)
{
	return !strcmp(field->unit, "ns")   ? 1e9
	       : !strcmp(field->unit, "us") ? 1e6
	       : !strcmp(field->unit, "ms") ? 1e3
					    : 0;
}

const char *profile_unit(const struct field *field)
{
	return units_a_second(field) > 0 ? "seconds" : field->unit;
}

static json_t *value_of(const struct field *field, int64_t value)
{
	double scale = units_a_second(field);
	return scale > 0 ? json_real((double)value / scale) : json_integer(value);
}

static void name_code(json_t *row, const struct group *group, enum grouping grouping)
{
	if (grouping == BY_OBJECT) {
		json_object_set_new(
			row, "object",
			text_to_json(group->object ? path_base(group->object) : UNSAMPLED));
		json_object_set_new(row, "path", text_to_json(group->object));
		return;
	}
	if (grouping == BY_STATEMENT) {
		cleanup_free char *place =
			xasprintf("%s:%jd", path_base(group->file ?: ""), group->line);
		json_object_set_new(row, "file", text_to_json(group->file ?: ""));
		json_object_set_new(row, "line", json_integer(group->line));
		json_object_set_new(row, "statement", text_to_json(group->file ? place : ""));
	}
	json_object_set_new(row, "function",
			    text_to_json(group->object ? group->function : UNSAMPLED));
	json_object_set_new(row, "object", text_to_json(path_base(group->object ?: "")));
}

static void name_thread(json_t *row, const struct experiment *experiment,
			const struct thread *thread, enum grouping grouping)
{
	const struct member *member = experiment->members[thread->process - 1];
	json_object_set_new(row, "host", text_to_json(member->station->name));
	if (grouping == BY_HOST)
		return;
	json_object_set_new(row, "pid", json_integer(member->process.pid));
	if (grouping == BY_PROCESS) {
		json_object_set_new(row, "command", text_to_json(member->process.command));
		return;
	}
	json_object_set_new(row, "thread",
			    thread->number < 0 ? json_null() : json_integer(thread->number));
	json_object_set_new(row, "tid",
			    thread->number < 0 ? json_null() : json_integer(thread->tid));
	json_object_set_new(row, "name", text_to_json(thread->name));
}

static void add_columns(const struct profile *profile, struct table *table)
{
	static const char *const names[] = {
		[BY_FUNCTION] = "function object",  [BY_STATEMENT] = "statement function object",
		[BY_OBJECT] = "object path",	    [BY_HOST] = "host",
		[BY_PROCESS] = "host #pid command", [BY_THREAD] = "host #pid #thread #tid name",
	};
	const struct collector *collector = profile->collector;
	table_add_columns(table, "%percent");
	for (size_t i = 0; i < collector->field_count; i++) {
		const struct field *field =
			&collector->fields[(profile->view->order + i) % collector->field_count];
		array_push(table->columns, table->column_count,
			   { xstrdup(field->name),
			     units_a_second(field) > 0 ? COLUMN_SECONDS : COLUMN_NUMBER });
	}
	table_add_columns(table, names[profile->grouping]);
}

static double share(const struct profile *profile, const struct result *result,
		    const struct group *group)
{
	size_t order = profile->view->order;
	return result->totals[order]
		       ? 100 * (double)group->values[order] / (double)result->totals[order]
		       : 0;
}

static char *make_title(const struct profile *profile, const struct result *result)
{
	const struct collector *collector = profile->collector;
	struct buffer title = { 0 };
	buffer_printf(&title, "%s:", collector->name);
	for (size_t i = 0; i < collector->field_count; i++) {
		const struct field *field = &collector->fields[i];
		if (units_a_second(field) > 0)
			buffer_printf(&title, " %.2f s of %s,",
				      (double)result->totals[i] / units_a_second(field),
				      field->summary);
		else
			buffer_printf(&title, " %jd %s,", result->totals[i], field->name);
	}
	buffer_printf(&title, " %zu thread%s, %.1f s to %.1f s", result->threads_with_data,
		      plural(result->threads_with_data), (double)result->from / SECOND,
		      (double)result->to / SECOND);
	return buffer_take(&title);
}

static void fill(const struct experiment *experiment, const struct profile *profile,
		 const struct result *result, struct table *table)
{
	const struct collector *collector = profile->collector;
	add_columns(profile, table);
	table->title = make_title(profile, result);
	size_t shown = profile->limit ? MIN(profile->limit, result->count) : result->count;
	array_each(group, result->groups, shown) {
		json_t *row = json_object();
		if (group->thread)
			name_thread(row, experiment, group->thread, profile->grouping);
		else
			name_code(row, group, profile->grouping);
		for (size_t i = 0; i < collector->field_count; i++)
			json_object_set_new(row, collector->fields[i].name,
					    value_of(&collector->fields[i], group->values[i]));
		json_object_set_new(row, "percent",
				    json_real(round(share(profile, result, group) * 1e4) / 1e4));
		table_add_row(table, row);
	}
	double rest = 0;
	for (size_t i = shown; i < result->count; i++)
		rest += share(profile, result, &result->groups[i]);
	if (shown < result->count)
		table->footer = xasprintf("%zu more row%s with %.1f%%; %s0 shows all",
					  result->count - shown, plural(result->count - shown),
					  rest, collector->name);
}

static struct error *warn_of_gaps(struct experiment *experiment, const struct profile *profile)
{
	cleanup_idset struct idset processes = { 0 }, hosts = { 0 };
	array_each(pick, profile->picks->items, profile->picks->count) {
		idset_add(&processes, pick->member->process.id, pick->member->process.id);
		idset_add(&hosts, pick->member->station->id, pick->member->station->id);
	}
	cleanup_listing struct listing gaps = { 0 };
	TRY(experiment_list(experiment, catalog_gaps, &gaps));
	struct folded folded = { 0 };
	array_each(gap, gaps.items, gaps.count) {
		int64_t collector = gap->number[0], host = gap->number[1], process = gap->number[2];
		if ((collector > 0 && collector != profile->collector->id) ||
		    (process > 0 && !idset_contains(&processes, process)))
			continue;
		if (host <= 0)
			strings_add(&experiment->fleet->warnings, gap->text[0]);
		else if (idset_contains(&hosts, host))
			folded_add(&folded, experiment->stations[host - 1]->name, gap->text[0]);
	}
	folded_take(&folded, &experiment->fleet->warnings);
	return NULL;
}

static void warn_of_result(struct experiment *experiment, const struct profile *profile,
			   const struct result *result)
{
	struct strings *warnings = &experiment->fleet->warnings;
	const struct span *span = &profile->span;
	if (!result->threads_chosen && result->threads.count)
		strings_add(warnings, "no thread matches the selection");
	else if (!result->count)
		strings_addf(warnings, "%s has no data for these threads%s",
			     profile->collector->name, span->given ? " in this span" : "");
	else if (span->given && !span->is_share &&
		 (span->from % SLICE || (span->to % SLICE && span->to < result->to)))
		strings_addf(warnings,
			     "data is kept in slices of 100ms, so this shows %.1fs to %.1fs",
			     (double)result->from / SECOND, (double)result->to / SECOND);
}

struct job {
	struct store *store;
	struct query query;
	struct result *result;
};

static struct error *run_query(void *argument)
{
	const struct job *job = argument;
	return query_run(job->store, &job->query, job->result);
}

struct error *profile_make(struct experiment *experiment, const struct profile *profile,
			   struct table *ret)
{
	struct loop *loop = experiment->fleet->loop;
	cleanup_free struct choice *choices = NULL;
	size_t count = 0;
	array_each(pick, profile->picks->items, profile->picks->count)
		array_push(choices, count,
			   { pick->member->process.id, pick->member->station->id,
			     &pick->target->threads });
	cleanup_result struct result result = { 0 };
	struct job job = { experiment->store,
			   { profile->collector, experiment->collector_count, profile->view->order,
			     profile->grouping, choices, count, profile->span, &loop->cancelled },
			   &result };
	TRY(loop_work(loop, "summing", run_query, &job));
	fill(experiment, profile, &result, ret);
	warn_of_result(experiment, profile, &result);
	return warn_of_gaps(experiment, profile);
}
