// Chrome's trace events in JSON, for Perfetto.
//
// Single events are slices of their own duration. Samples are kept as sums over 100 ms, so within
// each, a thread's stacks are laid end to end in order of name. Other sums are counters,
// and so are readings. The lines of a log are instants.
#include <math.h>
#include <string.h>

#include "base/aggregate.h"
#include "base/clock.h"
#include "cli/common/text.h"
#include "cli/export/export.h"
#include "cli/views/figures.h"
#include "cli/views/metrics.h"
#include "cli/views/rows.h"
#include "db/kinds.h"
#include "db/query/tree.h"

struct writer {
	const struct query *query;
	struct result *result;
	const struct collector *const *collectors; // by id, for readings
	struct buffer *out;
	struct numbering named; // the threads, processes and hosts whose names have been written
	size_t count;		// of events
};

// Asks for single events with all their keys, or else for sums by thread and by 100 ms.
static void regroup(struct query *query)
{
	const struct collector *collector = query->collector;
	struct grouping *grouping = &query->grouping;
	grouping->who = WHO_THREAD;
	if (collector->keeps_events) {
		grouping->singly = true;
		for (size_t i = 0; i < collector->field_count; i++)
			if (aggregate_is_key(collector->fields[i].aggregate))
				grouping->fields |= 1U << i;
		return;
	}
	grouping->steps = SIZE_MAX;
	if (figures_samples(collector) < 0 && !query->filter)
		grouping->code = CODE_NONE;
}

static void add_event(struct writer *writer, json_t *event)
{
	cleanup_free char *text = json_dumps(event, JSON_COMPACT | JSON_REAL_PRECISION(15));
	buffer_printf(writer->out, "%s\n%s", writer->count++ ? "," : "", text);
	json_decref(event);
}

// Pids recur on other hosts, so processes and threads go by their ids in the experiment.
static json_t *new_event(const char *phase, const char *name, const struct group *group,
			 double microseconds)
{
	return json_pack("{ss so sI sI sf}", "ph", phase, "name", text_to_json(name), "pid",
			 (json_int_t)group->choice->process.id, "tid",
			 (json_int_t)group->thread->id, "ts", microseconds);
}

static void add_with(struct writer *writer, json_t *event, json_t *arguments)
{
	json_object_set_new(event, "args", arguments);
	add_event(writer, event);
}

// Writes the names of a group's thread and process, if they have not been written yet.
static void introduce(struct writer *writer, const struct group *group)
{
	const struct process *process = &group->choice->process;
	bool is_new;
	export_number(&writer->named, &group->thread->id, sizeof(int64_t), &is_new);
	if (!is_new)
		return;
	cleanup_free char *its_process =
		xasprintf("%s: %s, pid %d", group->choice->host, process->name, process->pid);
	cleanup_free char *its_thread =
		xasprintf("%s %d", group->thread->name, group->thread->number);
	add_with(writer, new_event("M", "thread_name", group, 0),
		 json_pack("{so}", "name",
			   text_to_json(group->thread->number < 0 ? group->thread->name
								  : its_thread)));
	export_number(&writer->named, &process->id, sizeof(process->id), &is_new);
	if (is_new)
		add_with(writer, new_event("M", "process_name", group, 0),
			 json_pack("{so}", "name", text_to_json(its_process)));
}

static double microseconds_of(const struct query *query, const struct group *group)
{
	const struct collector *collector = query->collector;
	return field_units_a_second(&collector->fields[query->order]) > 0
		       ? MAX(1e6 * collector_value(collector, group->values, query->order), 0)
		       : 0;
}

static json_t *figures_of(const struct writer *writer, const struct group *group)
{
	json_t *figures = json_object();
	figures_set(figures, writer->query, writer->result, group->values, NULL);
	json_object_del(figures, "percent");
	return figures;
}

// An event's time is that of its end.
static void add_single(struct writer *writer, const struct group *group)
{
	const struct query *query = writer->query;
	cleanup_json json_t *keys = rows_name(
		&(struct query){ .collector = query->collector,
				 .grouping = { .fields = query->grouping.fields, .singly = true } },
		group);
	json_t *arguments = figures_of(writer, group);
	json_object_del(keys, "time");
	json_object_update(arguments, keys);
	const char *name = query->collector->name;
	int class = kinds_field(query->collector, EXPSH_ROLE_CLASS);
	if (class != NO_FIELD)
		name = group_text(query->collector, group, class);
	double duration = microseconds_of(query, group);
	double end = (double)group->key.time / MICROSECOND;
	json_t *event = new_event(duration > 0 ? "X" : "i", name, group, MAX(end - duration, 0));
	if (duration > 0)
		json_object_set_new(event, "dur", json_real(duration));
	add_with(writer, event, arguments);
}

static void add_counter(struct writer *writer, const struct group *group)
{
	cleanup_free char *label = rows_label(writer->query, group);
	cleanup_free char *thread = xasprintf(" thread %d", group->thread->number);
	cleanup_free char *name =
		xasprintf("%s%s%s%s", writer->query->collector->name,
			  group->thread->number < 0 ? "" : thread, *label ? " " : "", label);
	add_with(writer, new_event("C", name, group, (double)group->key.time / MICROSECOND),
		 figures_of(writer, group));
}

static int compare_names(const void *a, const void *b)
{
	return strcmp((*(struct node *const *)a)->key.code->function,
		      (*(struct node *const *)b)->key.code->function);
}

static void add_nodes(struct writer *writer, const struct group *group, struct node *parent,
		      double start)
{
	array_sort(parent->children, parent->child_count, sizeof(struct node *), compare_names);
	array_each(node, parent->children, parent->child_count) {
		json_t *event = new_event("X", (*node)->key.code->function, group, start);
		json_t *figures = json_object();
		double duration = round(1e6 * (*node)->weight);
		json_object_set_new(event, "dur", json_real(duration));
		figures_set(figures, writer->query, writer->result, (*node)->own, NULL);
		json_object_del(figures, "percent");
		add_with(writer, event, figures);
		add_nodes(writer, group, *node, start);
		start += duration;
	}
}

static int compare_roots(const void *first, const void *second)
{
	const struct group *a = (*(struct node *const *)first)->part;
	const struct group *b = (*(struct node *const *)second)->part;
	return COMPARE(a->key.who, b->key.who) ?: COMPARE(a->key.time, b->key.time);
}

// If the samples of 100 ms stand for more time than that, the thread's next ones begin later.
static void add_samples(struct writer *writer)
{
	struct query whole = *writer->query;
	whole.functions = (struct strings){ 0 };
	cleanup_tree struct tree tree;
	tree_build(&whole, writer->result, false, &tree);
	array_sort(tree.roots, tree.root_count, sizeof(struct node *), compare_roots);
	double free_from = 0;
	for (size_t i = 0; i < tree.root_count && !*whole.cancelled; i++) {
		const struct group *group = tree.roots[i]->part;
		double start = MAX((double)group->key.time / MICROSECOND, 0);
		bool continues_thread = i > 0 && tree.roots[i - 1]->part->key.who == group->key.who;
		if (continues_thread)
			start = MAX(start, free_from);
		add_nodes(writer, group, tree.roots[i], start);
		free_from = start + round(1e6 * tree.roots[i]->weight);
	}
}

// Adds the experiment's own events, such as pauses, as instants across all tracks.
static struct error *add_events(struct writer *writer, struct store *store,
				const struct result *result)
{
	cleanup_listing struct listing events = { 0 };
	TRY(catalog_events(store, &events));
	array_each(event, events.items, events.count) {
		int64_t time = MAX(event->number[0], 0) - result->first;
		if (time >= result->from && time <= result->to)
			add_with(writer,
				 json_pack("{ss so ss si si sf}", "ph", "i", "name",
					   text_to_json(event->text[0]), "s", "g", "pid", 0, "tid",
					   0, "ts", (double)time / MICROSECOND),
				 json_pack("{so}", "detail", text_to_json(event->text[1])));
	}
	return NULL;
}

static void begin_file(struct writer *writer)
{
	buffer_printf(writer->out, "{\"displayTimeUnit\":\"ms\",\"traceEvents\":[");
}

static struct error *end_file(struct writer *writer, const struct profile *profile,
			      const struct result *span)
{
	numbering_clear(&writer->named);
	TRY(add_events(writer, profile->scope.store, span));
	buffer_printf(writer->out, "\n]}\n");
	return NULL;
}

static struct error *write_stacks(struct profile *profile, struct result *result,
				  struct buffer *out)
{
	const struct query *query = &profile->query;
	struct writer writer = { .query = query, .result = result, .out = out };
	bool is_sampled = !query->grouping.singly && figures_samples(query->collector) >= 0 &&
			  field_units_a_second(&query->collector->fields[query->order]) > 0;
	begin_file(&writer);
	for (size_t i = 0; i < result->count && !*query->cancelled; i++) {
		introduce(&writer, result->groups[i]);
		if (query->grouping.singly)
			add_single(&writer, result->groups[i]);
		else if (!is_sampled)
			add_counter(&writer, result->groups[i]);
	}
	if (is_sampled)
		add_samples(&writer);
	return end_file(&writer, profile, result);
}

// Each host is a process of the trace. Its name is written when it first appears.
static json_t *new_host_event(struct writer *writer, const char *phase, const char *name,
			      const char *host, int64_t time)
{
	bool is_new;
	json_int_t pid = (json_int_t)export_number(&writer->named, host, strlen(host), &is_new);
	if (is_new)
		add_with(writer,
			 json_pack("{ss ss sI si}", "ph", "M", "name", "process_name", "pid", pid,
				   "tid", 0),
			 json_pack("{so}", "name", text_to_json(host)));
	return json_pack("{ss so sI si sf}", "ph", phase, "name", text_to_json(name), "pid", pid,
			 "tid", 0, "ts", (double)time / MICROSECOND);
}

// A counter keeps its value until the next one, so a rate is placed at the start of its span.
static void add_reading(void *context, const struct reading *reading)
{
	struct writer *writer = context;
	const struct metric *metric = reading->metric;
	cleanup_buffer struct buffer name = { 0 };
	buffer_printf(&name, "%s: %s", writer->collectors[metric->collector - 1]->name,
		      metric->name);
	if (*metric->instance)
		buffer_printf(&name, " %s", metric->instance);
	if (*metric->unit)
		buffer_printf(&name, " (%s)", metric->unit);
	int64_t time = MAX(reading->time - reading->span, 0);
	add_with(writer, new_host_event(writer, "C", buffer_text(&name), reading->host, time),
		 json_pack("{so}", "value", json_real(reading->value) ?: json_null()));
}

static void add_line(void *context, const struct reading *line)
{
	struct writer *writer = context;
	json_t *event = new_host_event(writer, "i", line->text, line->host, line->time);
	json_object_set_new(event, "s", json_string("p"));
	add_event(writer, event);
}

static struct error *write_readings(struct profile *profile, const struct result *span,
				    struct table *summary, struct buffer *out)
{
	struct writer writer = { .collectors = profile->scope.collectors, .out = out };
	struct readings_request request = metrics_request(profile);
	request.context = &writer;
	cleanup_metrics struct metrics metrics = { 0 };
	TRY(readings_choose(profile->scope.store, &request, &metrics));

	begin_file(&writer);
	request.visit = add_reading;
	struct error *err = readings_scan(profile->scope.store, &request, &metrics, span);
	if (!err && metrics_include_lines(profile)) {
		request.visit = add_line;
		err = readings_scan_lines(profile->scope.store, &request, &metrics, span);
	}
	if (writer.count)
		table_add_row(summary, json_pack("{sI}", "events", (json_int_t)writer.count));
	return error_first(err, end_file(&writer, profile, span));
}

const struct format format_perfetto = {
	.name = "perfetto",
	.endings = { ".perfetto", ".trace.json", ".perfetto.json" },
	.position = 40,
	.from_stacks = write_stacks,
	.code = CODE_STACK,
	.regroup = regroup,
	.from_readings = write_readings,
};
