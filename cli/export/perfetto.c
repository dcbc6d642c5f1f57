// Chrome's trace events in JSON, for Perfetto.
//
// Single events are slices of their own duration. Samples are kept as sums over 100 ms, so within
// each, a thread's stacks are laid end to end in order of name. Other sums are counters.
#include <math.h>
#include <string.h>

#include "base/aggregate.h"
#include "base/clock.h"
#include "cli/common/text.h"
#include "cli/export/export.h"
#include "cli/views/figures.h"
#include "cli/views/rows.h"
#include "db/query/tree.h"

struct writer {
	const struct query *query;
	struct result *result;
	struct buffer *out;
	struct numbering named;
	size_t count;
};

static void regroup(struct query *query)
{
	struct grouping *grouping = &query->grouping;
	grouping->who = WHO_THREAD;
	grouping->singly = query->collector->keeps_events;
	grouping->steps = grouping->singly ? 0 : SIZE_MAX;
	for (size_t i = 0; grouping->singly && i < query->collector->field_count; i++)
		grouping->fields |=
			(unsigned)aggregate_is_key(query->collector->fields[i].aggregate) << i;
	if (!grouping->singly && figures_samples(query->collector) < 0 && !query->filter)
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

static void introduce(struct writer *writer, const struct group *group)
{
	const struct process *process = &group->choice->process;
	bool is_new;
	export_number(&writer->named, &group->thread->id, sizeof(int64_t), &is_new);
	if (!is_new)
		return;
	cleanup_free char *its_process = xasprintf("%s: %s, pid %d", group->choice->host,
						   process->name, process->pid),
			  *its_thread =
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
	const char *name = query->collector->fields->is_text
				   ? group_text(query->collector, group, 0)
				   : query->collector->name;
	double duration = microseconds_of(query, group),
	       end = (double)group->key.time / MICROSECOND;
	json_t *event = new_event(duration > 0 ? "X" : "i", name, group, MAX(end - duration, 0));
	if (duration > 0)
		json_object_set_new(event, "dur", json_real(duration));
	add_with(writer, event, arguments);
}

static void add_counter(struct writer *writer, const struct group *group)
{
	cleanup_free char *label = rows_label(writer->query, group),
			  *thread = xasprintf(" thread %d", group->thread->number);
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
		json_t *event = new_event("X", (*node)->key.code->function, group, start),
		       *figures = json_object();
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
	const struct group *a = (*(struct node *const *)first)->part,
			   *b = (*(struct node *const *)second)->part;
	return COMPARE(a->key.who, b->key.who) ?: COMPARE(a->key.time, b->key.time);
}

// What does not fit into its 100 ms pushes the next along.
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
		double start = MAX(
			(double)group->key.time / MICROSECOND,
			i && tree.roots[i - 1]->part->key.who == group->key.who ? free_from : 0);
		add_nodes(writer, group, tree.roots[i], start);
		free_from = start + round(1e6 * tree.roots[i]->weight);
	}
}

static struct error *add_events(struct writer *writer, struct store *store)
{
	const struct result *result = writer->result;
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

static struct error *write_stacks(struct profile *profile, struct result *result,
				  struct buffer *out)
{
	const struct query *query = &profile->query;
	struct writer writer = { query, result, out, { 0 }, 0 };
	bool is_sampled = !query->grouping.singly && figures_samples(query->collector) >= 0 &&
			  field_units_a_second(&query->collector->fields[query->order]) > 0;
	buffer_printf(out, "{\"displayTimeUnit\":\"ms\",\"traceEvents\":[");
	for (size_t i = 0; i < result->count && !*query->cancelled; i++) {
		introduce(&writer, result->groups[i]);
		if (!is_sampled)
			(query->grouping.singly ? add_single : add_counter)(&writer,
									    result->groups[i]);
	}
	if (is_sampled)
		add_samples(&writer);
	numbering_clear(&writer.named);
	TRY(add_events(&writer, profile->scope.store));
	buffer_printf(out, "\n]}\n");
	return NULL;
}

const struct format format_perfetto = { "perfetto",
					{ ".perfetto", ".trace.json", ".perfetto.json" },
					.from_stacks = write_stacks,
					.code = CODE_STACK,
					.regroup = regroup };
