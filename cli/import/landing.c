// Puts what has been read into an experiment.
#include "cli/import/landing.h"

#include "cli/fleet/collectors.h"
#include "cli/fleet/ingest.h"
#include "cli/fleet/members.h"
#include "cli/fleet/types.h"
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
			: builtin_collector(yield == YIELDS_LINES ? "log" : "metrics"));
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
		import->haul.interval == NEVER ? SECOND : MAX(import->haul.interval, SLICE));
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

struct error *landing_add(struct experiment *experiment, struct import *import, const char *name,
			  bool is_wanted, const struct collector **ret)
{
	struct haul *haul = &import->haul;
	struct collector *collector = NULL;
	TRY(experiment_claim(experiment)
		    ?: add_collector(experiment, import, name, is_wanted, &collector));
	*ret = collector;
	if (experiment->collector_count == 1 && !experiment->member_count) {
		experiment->settings.origin = haul->first;
		record_settings(experiment->store, &experiment->settings);
	}
	cleanup_free uint32_t *processes = xcalloc(haul->subject_count, sizeof(*processes));
	for (size_t i = 0; i < haul->subject_count; i++) {
		const struct subject *subject = &haul->subjects[i];
		struct station *station = experiment_get_station(experiment, subject->host);
		processes[i] = (subject->pid < 0 ? members_get_host(experiment, station, false)
						 : members_add_ended(experiment, station,
								     subject->pid, name))
				       ->process.id;
	}
	Wire__Batch *batch = take_ptr(haul->batch);
	renumber(experiment, batch, collector->id, processes);
	if (haul->resets)
		strings_addf(&haul->gaps, "%zu rates are missing where a counter was reset",
			     haul->resets);
	array_each(gap, haul->gaps.items, haul->gaps.count)
		array_push(
			batch->losses, batch->n_losses,
			NEW_BODY(Loss, loss, .collector = collector->id, .reason = xstrdup(*gap)));
	ingest_import(experiment, batch);
	return experiment_commit(experiment);
}
