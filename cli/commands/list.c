// list: what there is, by key.
#include "cli/lists/lists.h"

#include "cli/actions/show_view.h"
#include "cli/experiment/runstate.h"
#include "cli/views/tables/fold.h"

#define KEYS                                                                                       \
	"pids, hosts, threads, ranks, exp, status, breaks, probes, lanes, styles, events, "        \
	"exptypes, params, metrics, "                                                              \
	"views, obj, src or functions"

enum {
	ONE_SCREEN = 40
};

static struct error *list_experiments(struct invocation *call)
{
	const struct shell *shell = call->shell;
	table_add_columns(&call->table, "#id focus state #processes collectors file");
	array_each(each, shell->workspace.experiments, shell->workspace.experiment_count) {
		const struct experiment *experiment = *each;
		if (call_has(call, "status") && !call->all && experiment != call->experiment)
			continue;
		const char *file =
			store_is_saved(experiment->store) ? experiment_file(experiment) : NULL;
		json_t *collectors = json_array();
		array_each(collector, experiment->collectors, experiment->collector_count)
			json_array_append_new(collectors, text_to_json((*collector)->name));
		table_add_row(&call->table,
			      json_pack("{sI sb ss sI so so}", "id", (json_int_t)experiment->id,
					"focus", experiment->id == shell->focus, "state",
					runstate_name(experiment), "processes",
					(json_int_t)members_count_processes(experiment),
					"collectors", collectors, "file", text_to_json(file)));
	}
	return NULL;
}

static const struct key {
	const char *name;
	// A key has one of these two: a function for the whole list, or one for each experiment.
	struct error *(*list)(struct invocation *call);
	struct error *(*list_in)(struct invocation *call, struct experiment *experiment);
	const char *columns; // for list_in
	bool folds;	     // at the prompt, similar rows of a long list become one
} keys[] = {
	{ "pids", .list = list_pids, .folds = true },
	{ "hosts", .list_in = list_hosts,
	  .columns = "host state transport hostname kernel #cpus ~clock_error", .folds = true },
	{ "threads", .list_in = list_threads,
	  .columns = "host #pid #thread #tid name state collectors scheduler", .folds = true },
	{ "ranks", .list_in = list_ranks, .columns = "#rank host #pid command", .folds = true },
	{ "exp", .list = list_experiments },
	{ "status", .list = list_experiments },
	{ "breaks", .list_in = list_breaks,
	  .columns = "#id location kind #hits #missed threads condition" },
	{ "probes", .list_in = list_probes,
	  .columns = "#id state #hits ~cost #cost_percent program" },
	{ "lanes", .list_in = list_lanes, .columns = "#id name condition" },
	{ "styles", .list_in = list_styles, .columns = "kind style" },
	{ "events", .list_in = list_events,
	  .columns = "@time kind host #pid #thread #breakpoint detail" },
	{ "exptypes", .list = list_types },
	{ "types", .list = list_types },
	{ "params", .list = list_params },
	{ "metrics", .list = list_metrics },
	{ "views", .list = list_views },
	{ "obj", .list = list_objects },
	{ "src", .list = list_sources },
	{ "functions", .list = list_functions },
};

static struct error *list_key(struct invocation *call, const struct key *key)
{
	if (key->list)
		return key->list(call);
	if (!call->experiment_count)
		return error_new("there is no experiment\n  Start one with expCreate, or open one "
				 "with expRestore.");
	if (call->all)
		table_add_columns(&call->table, "#experiment");
	table_add_columns(&call->table, key->columns);
	array_each(experiment, call->experiments, call->experiment_count) {
		size_t first = json_array_size(call->table.rows);
		TRY(experiment_flush(*experiment));
		TRY(key->list_in(call, *experiment));
		for (size_t i = first; i < json_array_size(call->table.rows); i++)
			json_object_set_new(json_array_get(call->table.rows, i), "experiment",
					    json_integer((*experiment)->id));
	}
	return NULL;
}

// `list threads` means `list -v threads`.
static void take_key_from_operands(struct invocation *call)
{
	struct operands *operands = &call->operands;
	const char *key = command_modifier(call->command, operands->items[0].text);
	if (!key)
		return;
	strings_add(&call->modifiers, key);
	free(operands->items[0].text);
	array_remove(operands->items, operands->count, 0);
}

// Returns NULL unless exactly one key was given.
static const struct key *find_key(const struct invocation *call)
{
	if (call->modifiers.count != 1)
		return NULL;
	array_each(key, keys, LENGTH(keys))
		if (call_has(call, key->name))
			return key;
	return NULL;
}

static struct error *run(struct invocation *call)
{
	if (!call->modifiers.count && call->operands.count)
		take_key_from_operands(call);
	const struct key *key = find_key(call);
	if (!key)
		return error_new("list needs one -v KEY\n  KEY is " KEYS ".");
	TRY(list_key(call, key));
	size_t rows = json_array_size(call->table.rows);
	if (key->folds && show_view_is_brief(call) && rows > ONE_SCREEN)
		fold_rows(&call->table);
	if (!rows)
		call->table.footer = xstrdup("(none)");
	return NULL;
}

const struct command cmd_list = {
	.name = "list",
	.position = 290,
	.usage = "-v KEY [-x ID | all] [TARGETS] [-f NAME] [PATTERN]",
	.summary = "list processes, threads, breakpoints, collectors and more",
	.details = "KEY is " KEYS
		   ". With -h, -n or -f, pids searches the hosts and needs no experiment. A "
		   "PATTERN is a glob for obj, src and functions, and a collector for params, "
		   "metrics and views; for metrics it can also be a prefix, such as disk. For "
		   "threads, state says whether expsh has paused the thread, and scheduler is the "
		   "kernel's state: running, sleeping, uninterruptible or stopped. listPids, "
		   "listThreads, expGetMetrics and the like work too.",
	.example = "list -v pids -h host1,host2 -n redis-server",
	.takes = TAKES_ANY_EXPERIMENT | TAKES_ALL | TAKES_TARGETS,
	.options = "f",
	.modifiers = (const char *const[]){ "pids",   "hosts",	  "threads", "ranks",	  "exp",
					    "status", "breaks",	  "probes",  "lanes",	  "styles",
					    "events", "exptypes", "types",   "params",	  "metrics",
					    "views",  "obj",	  "src",     "functions", NULL },
	.most_operands = 2,
	.run = run,
};
