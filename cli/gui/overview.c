// What the page is told of an experiment, apart from its views.
#include "cli/gui/overview.h"

#include "base/frames.h"
#include "cli/actions/comparison_sides.h"
#include "cli/common/text.h"
#include "cli/experiment/breakpoints.h"
#include "cli/experiment/runstate.h"
#include "cli/gui/menu.h"

static const char *name_state(const struct experiment *experiment, const struct member *member)
{
	static const char *const states[] = { [MEMBER_ATTACHED] = "running",
					      [MEMBER_RELEASED] = "released",
					      [MEMBER_LOST] = "lost",
					      [MEMBER_ENDED] = "ended" };
	if (member->state == MEMBER_ATTACHED && experiment->runstate.stop)
		return "paused";
	return states[member->state];
}

static json_t *describe_member(const struct experiment *experiment, const struct member *member)
{
	const struct process *process = &member->process;
	return json_pack("{sI so si si so so ss}", "id", (json_int_t)process->id, "host",
			 text_to_json(member->node->name), "pid", process->pid, "rank",
			 process->rank, "name", text_to_json(process->name), "command",
			 text_to_json(process->command), "state", name_state(experiment, member));
}

// Says where the experiment has been saved, and which threads have stopped it.
static void add_happenings(const struct experiment *experiment, json_t *described)
{
	bool has_file = store_is_saved(experiment->store) || experiment->storage.copy_of;
	row_set_text(described, "file", has_file ? experiment_file(experiment) : NULL);
	row_set_text(described, "last_copy", experiment->storage.last_copy);
	json_object_set_new(described, "disabled", json_boolean(experiment->disabled));
	json_t *hits = json_array();
	array_each(hit, experiment->runstate.hits, experiment->runstate.hit_count)
		json_array_append_new(hits, runstate_describe_hit(hit));
	json_object_set_new(described, "hits", hits);
}

static json_t *describe(const struct experiment *experiment)
{
	json_t *processes = json_array();
	json_t *breakpoints = json_object();
	json_t *collectors = json_array();
	array_each(member, experiment->members.items, experiment->members.count)
		json_array_append_new(processes, describe_member(experiment, *member));
	array_each(breakpoint, experiment->breakpoints, experiment->breakpoint_count) {
		cleanup_free char *id = xasprintf("%u", (*breakpoint)->id);
		json_object_set_new(breakpoints, id,
				    json_string(breakpoint_standing(experiment, *breakpoint).kind));
	}
	array_each(collector, experiment->collectors, experiment->collector_count)
		json_array_append_new(collectors, menu_describe(*collector, NULL));
	json_t *described = json_pack(
		"{sI ss sI so so so}", "id", (json_int_t)experiment->id, "state",
		runstate_name(experiment), "version", (json_int_t)store_version(experiment->store),
		"processes", processes, "breakpoints", breakpoints, "collectors", collectors);
	add_happenings(experiment, described);
	return described;
}

json_t *overview_state(const struct workspace *workspace, const struct experiment *experiment)
{
	json_t *ids = json_array();
	json_t *ranks = json_array();
	array_each(each, workspace->experiments, workspace->experiment_count) {
		json_array_append_new(ids, json_integer((*each)->id));
		json_array_append_new(ranks,
				      json_integer((json_int_t)sides_describe_run(*each).ranks));
	}
	return json_pack("{so so ss so}", "experiments", ids, "ranks", ranks, "python_object",
			 PYTHON_OBJECT, "experiment",
			 experiment ? describe(experiment) : json_null());
}

static json_t *take_ranges(struct idset *set)
{
	json_t *ranges = json_array();
	array_each(range, set->ranges, set->count)
		json_array_append_new(ranges, json_pack("[II]", (json_int_t)range->first,
							(json_int_t)range->last));
	idset_clear(set);
	return ranges;
}

// Adds a row for each collector, about the threads of one process. ever[i] has the ids of all
// threads that collector i + 1 has been on.
static void add_process(const struct profile *profile, const struct thread *threads, size_t count,
			const struct idset *ever, struct table *table)
{
	for (size_t i = 0; i < profile->query.collector_count; i++) {
		struct idset now = { 0 }, before = { 0 };
		array_each(thread, threads, count) {
			if (thread->number < 0 || !idset_contains(&ever[i], thread->id))
				continue;
			bool is_on = idset_contains(&thread->collectors, (int64_t)i + 1);
			idset_add(is_on ? &now : &before, thread->number, thread->number);
		}
		table_add_row(table, json_pack("{sI so si so so}", "process",
					       (json_int_t)threads->process, "collector",
					       text_to_json(profile->scope.collectors[i]->name),
					       "threads", threads[count - 1].number + 1, "now",
					       take_ranges(&now), "before", take_ranges(&before)));
	}
}

struct error *overview_coverage(const struct profile *profile, struct table *ret)
{
	cleanup_threads struct threads threads = { 0 };
	cleanup_listing struct listing coverage = { 0 }, breakpoints = { 0 };
	TRY(catalog_threads(profile->scope.store, &threads));
	TRY(catalog_coverage(profile->scope.store, &coverage));
	TRY(catalog_breakpoints(profile->scope.store, &breakpoints));
	size_t count = profile->query.collector_count;
	cleanup_free struct idset *ever = xcalloc(count, sizeof(*ever));
	array_each(item, coverage.items, coverage.count)
		if (item->number[0] >= 1 && (size_t)item->number[0] <= count)
			idset_add(&ever[item->number[0] - 1], item->number[1] & ID_MAX,
				  item->number[1] & ID_MAX);
	for (size_t first = 0, next = 1; next <= threads.count; next++) {
		if (next < threads.count &&
		    threads.items[next].process == threads.items[first].process)
			continue;
		add_process(profile, threads.items + first, next - first, ever, ret);
		first = next;
	}
	array_each(set, ever, count)
		idset_clear(set);

	json_t *all = json_array();
	array_each(item, breakpoints.items, breakpoints.count)
		json_array_append_new(all,
				      json_pack("{sI so so sI}", "id", (json_int_t)item->number[0],
						"location", text_to_json(item->text[0]),
						"condition", text_to_json(item->text[1]), "hits",
						(json_int_t)item->number[1]));
	ret->about = json_pack("{so}", "breakpoints", all);
	return NULL;
}
