// Puts what has been read into an experiment.
#include "cli/import/into_experiment.h"

#include "cli/experiment/collectors.h"
#include "cli/experiment/ingest.h"
#include "cli/experiment/members.h"
#include "cli/experiment/types.h"
#include "collectors/builtin.h"
#include "protocol/describe.h"

// The collector of imported stacks. A file does not say how long a sample stands for, so it has no
// seconds.
static const struct expsh_collector stacks = {
	.name = "stacks",
	.summary = "imported call stacks",
	.fields =
		(const struct expsh_field[]){
			{ "samples", "count", EXPSH_INT, EXPSH_SUM, "samples" }, { 0 } },
	.views =
		(const struct expsh_view[]){
			{ "vStacks", "samples by function", "functions", "samples" }, { 0 } },
	.keeps_stacks = 1,
};

static void set_param(struct collector *collector, const char *name, const char *value)
{
	array_each(param, collector->params, collector->param_count)
		if (!strcmp(param->name, name))
			string_set(&param->value, value);
}

static const struct expsh_collector *find_collector(enum yield yield)
{
	if (yield == YIELDS_STACKS)
		return &stacks;
	return builtin_collector(builtin_default(yield == YIELDS_LINES ? USE_LINES : USE_READINGS));
}

// Returns the first name that the experiment does not have, of TYPE, TYPE@NAME, TYPE@NAME_2 and so
// on.
static char *find_free_name(const struct experiment *experiment, const char *type, const char *name)
{
	if (!collectors_find(experiment, type))
		return xstrdup(type);
	char *whole = xasprintf("%s@%s", type, name);
	for (int i = 2; collectors_find(experiment, whole); i++) {
		free(whole);
		whole = xasprintf("%s@%s_%d", type, name, i);
	}
	return whole;
}

static struct error *add_collector(struct experiment *experiment, const struct import *import,
				   const char *name, bool is_wanted, struct collector **ret)
{
	cleanup_message Wire__Description *description =
		describe_collector(find_collector(import->format->yield));
	cleanup_collector struct collector *model = types_make_model(description);
	cleanup_free char *whole = is_wanted ? xasprintf("%s@%s", model->type, name)
					     : find_free_name(experiment, model->type, name);
	if (collectors_find(experiment, whole))
		return error_new("the experiment has %s already\n  Choose another --name.", whole);
	int64_t shortest = import->parsed_file.interval;
	cleanup_free char *interval =
		duration_format(shortest == NEVER ? SECOND : MAX(shortest, SLICE));
	set_param(model, "interval", interval);
	set_param(model, "match", import->options.match ?: "");
	return collectors_add(experiment, model, whole, ret);
}

// Gives the batch the experiment's ids for its collector and processes, and its rows the
// experiment's slices of time.
static void renumber(const struct experiment *experiment, Wire__Batch *batch, uint32_t collector,
		     const uint32_t *processes)
{
	array_each(thread, batch->threads, batch->n_threads)
		(*thread)->process = processes[(*thread)->process - 1];
	array_each(coverage, batch->coverage, batch->n_coverage)
		(*coverage)->collector = collector;
	array_each(metric, batch->metrics, batch->n_metrics) {
		(*metric)->collector = collector;
		(*metric)->process = processes[(*metric)->process - 1];
	}
	array_each(line, batch->lines, batch->n_lines) {
		(*line)->collector = collector;
		(*line)->process = processes[(*line)->process - 1];
	}
	Wire__Rows *rows = batch->rows[0];
	rows->collector = collector;
	for (size_t i = 0; i < rows->n_cells; i += 4) {
		int64_t time = rows->cells[i] - experiment->settings.origin;
		int64_t slice = time / SLICE;
		if (time % SLICE < 0) // round down, also before the origin
			slice--;
		rows->cells[i] = slice;
	}
}

struct error *import_into_experiment(struct experiment *experiment, struct import *import,
				     const char *name, bool is_wanted, const struct collector **ret)
{
	struct parsed_file *parsed_file = &import->parsed_file;
	struct collector *collector = NULL;
	TRY(experiment_claim(experiment));
	TRY(add_collector(experiment, import, name, is_wanted, &collector));
	*ret = collector;
	// An experiment that has nothing else begins when the file does.
	if (experiment->collector_count == 1 && !experiment->members.count) {
		experiment->settings.origin = parsed_file->first;
		record_settings(experiment->store, &experiment->settings);
	}
	cleanup_free uint32_t *processes = xcalloc(parsed_file->subject_count, sizeof(*processes));
	for (size_t i = 0; i < parsed_file->subject_count; i++) {
		const struct subject *subject = &parsed_file->subjects[i];
		struct experiment_node *node = experiment_get_node(experiment, subject->host);
		if (subject->pid < 0)
			processes[i] = members_get_host(experiment, node, false)->process.id;
		else
			processes[i] =
				members_add_ended(experiment, node, subject->pid, name)->process.id;
	}
	Wire__Batch *batch = take_ptr(parsed_file->batch);
	renumber(experiment, batch, collector->id, processes);
	if (parsed_file->resets)
		strings_addf(&parsed_file->gaps, "%zu rates are missing where a counter was reset",
			     parsed_file->resets);
	array_each(gap, parsed_file->gaps.items, parsed_file->gaps.count)
		array_push(
			batch->losses, batch->n_losses,
			NEW_BODY(Loss, loss, .collector = collector->id, .reason = xstrdup(*gap)));
	ingest_import(experiment, batch);
	return experiment_commit(experiment);
}
