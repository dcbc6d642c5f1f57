// Puts what has been read into an experiment.
#include "cli/import/into_experiment.h"

#include "cli/experiment/collectors.h"
#include "cli/experiment/ingest.h"
#include "cli/experiment/members.h"
#include "cli/experiment/types.h"
#include "collectors/builtin.h"
#include "protocol/describe.h"

// How long a sample stands for is not known, so these have no seconds.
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

static struct error *add_collector(struct experiment *experiment, const struct import *import,
				   const char *name, bool is_wanted, struct collector **ret)
{
	enum yield yield = import->format->yield;
	cleanup_message Wire__Description *description = describe_collector(
		yield == YIELDS_STACKS
			? &stacks
			: builtin_collector(builtin_default(yield == YIELDS_LINES ? USE_LINES
										  : USE_READINGS)));
	cleanup_collector struct collector *model = types_make_model(description);
	cleanup_free char *whole =
		xasprintf("%s%s%s", model->type, is_wanted ? "@" : "", is_wanted ? name : "");
	if (is_wanted && collectors_find(experiment, whole))
		return error_new("the experiment has %s already\n  Choose another --name.", whole);
	for (int i = 1; collectors_find(experiment, whole); i++) {
		free(whole);
		whole = xasprintf("%s@%s%s%.0d", model->type, name, i > 1 ? "_" : "",
				  i > 1 ? i : 0);
	}
	cleanup_free char *interval = duration_format(
		import->parsed_file.interval == NEVER ? SECOND
						      : MAX(import->parsed_file.interval, SLICE));
	set_param(model, "interval", interval);
	set_param(model, "match", import->options.match ?: "");
	return collectors_add(experiment, model, whole, ret);
}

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
		rows->cells[i] = time / SLICE - (time % SLICE < 0);
	}
}

struct error *import_into_experiment(struct experiment *experiment, struct import *import,
				     const char *name, bool is_wanted, const struct collector **ret)
{
	struct parsed_file *parsed_file = &import->parsed_file;
	struct collector *collector = NULL;
	TRY(experiment_claim(experiment)
		    ?: add_collector(experiment, import, name, is_wanted, &collector));
	*ret = collector;
	if (experiment->collector_count == 1 && !experiment->members.count) {
		experiment->settings.origin = parsed_file->first;
		record_settings(experiment->store, &experiment->settings);
	}
	cleanup_free uint32_t *processes = xcalloc(parsed_file->subject_count, sizeof(*processes));
	for (size_t i = 0; i < parsed_file->subject_count; i++) {
		const struct subject *subject = &parsed_file->subjects[i];
		struct experiment_node *node = experiment_get_node(experiment, subject->host);
		processes[i] =
			(subject->pid < 0 ? members_get_host(experiment, node, false)
					  : members_add_ended(experiment, node, subject->pid, name))
				->process.id;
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
