// expStatus: a summary of an experiment.
#include "cli/experiment/breakpoints.h"
#include "cli/experiment/runstate.h"
#include "cli/fleet/folded.h"
#include "cli/lists/hook_states.h"
#include "cli/lists/lists.h"
#include "cli/shell/shell.h"
#include "cli/views/tables/units.h"
#include <string.h>

struct host_counts {
	size_t processes[MEMBER_STATES];
	size_t threads; // that are alive
};

// Returns an array with the counts of each of the experiment's nodes.
static struct host_counts *count_by_host(const struct experiment *experiment,
					 const struct threads *threads)
{
	const struct member_table *members = &experiment->members;
	struct host_counts *counts = xcalloc(experiment->nodes.count, sizeof(*counts));
	array_each(member, members->items, members->count)
		if (!process_is_host(&(*member)->process))
			counts[(*member)->node->id - 1].processes[(*member)->state]++;
	array_each(thread, threads->items, threads->count) {
		if (thread->ended || thread->number < 0 || !thread->process ||
		    thread->process > members->count)
			continue;
		const struct member *member = members->items[thread->process - 1];
		counts[member->node->id - 1].threads++;
	}
	return counts;
}

static json_t *describe_host(const char *name, const struct host_counts *counts,
			     struct folded *lines)
{
	static const char *const states[MEMBER_STATES] = {
		[MEMBER_ATTACHED] = "attached",
		[MEMBER_RELEASED] = "released",
		[MEMBER_LOST] = "lost",
		[MEMBER_ENDED] = "ended",
	};
	cleanup_buffer struct buffer text = { 0 };
	json_t *host = json_pack("{so sI}", "host", text_to_json(name), "threads",
				 (json_int_t)counts->threads);
	for (size_t state = 0; state < MEMBER_STATES; state++) {
		size_t count = counts->processes[state];
		json_object_set_new(host, states[state], json_integer((json_int_t)count));
		if (count)
			buffer_printf(&text, "%zu process%s %s, ", count, count == 1 ? "" : "es",
				      states[state]);
	}
	buffer_printf(&text, "%zu thread%s", counts->threads, plural(counts->threads));
	folded_add(lines, name, buffer_text(&text));
	return host;
}

static json_t *describe_hosts(struct invocation *call, const struct experiment *experiment,
			      const struct threads *threads)
{
	cleanup_free struct host_counts *counts = count_by_host(experiment, threads);
	struct folded folded = { 0 };
	json_t *hosts = json_array();
	for (size_t i = 0; i < experiment->nodes.count; i++) {
		const char *name = experiment->nodes.items[i]->name;
		json_array_append_new(hosts, describe_host(name, &counts[i], &folded));
	}
	cleanup_strings struct strings lines = { 0 };
	folded_take(&folded, &lines);
	array_each(line, lines.items, lines.count)
		call_say(call, "  %s", *line);
	return hosts;
}

static json_t *describe_collector(struct invocation *call, const struct experiment *experiment,
				  const struct collector *collector,
				  const struct listing *mechanisms)
{
	cleanup_buffer struct buffer title = { 0 };
	json_t *params = json_object();
	json_t *uses = json_array();
	array_each(param, collector->params, collector->param_count) {
		buffer_printf(&title, " %s=%s", param->name, param->value);
		json_object_set_new(params, param->name, text_to_json(param->value));
	}
	struct folded folded = { 0 };
	array_each(use, mechanisms->items, mechanisms->count) {
		if (use->number[0] != collector->id ||
		    (uint64_t)use->number[1] - 1 >= experiment->nodes.count)
			continue;
		const char *host = experiment->nodes.items[use->number[1] - 1]->name;
		int64_t now = experiment->storage.restored ? 0 : use->number[2];
		int64_t shown = now ?: use->number[3];
		cleanup_free char *threads = xasprintf(" %jd thread%s", shown, plural(shown));
		cleanup_free char *text =
			xasprintf("%s%s, by %s", now ? "on" : "was on",
				  collector->for_hosts ? "" : threads, use->text[0]);
		folded_add(&folded, host, text);
		json_array_append_new(uses, json_pack("{so so sI}", "host", text_to_json(host),
						      "mechanism", text_to_json(use->text[0]),
						      "threads", (json_int_t)now));
	}
	cleanup_strings struct strings lines = { 0 };
	folded_take(&folded, &lines);
	call_say(call, "  %s%s%s", collector->name, buffer_text(&title),
		 lines.count ? "" : ": on no thread yet");
	json_t *hooks = hook_states_describe(experiment, collector, &lines);
	array_each(line, lines.items, lines.count)
		call_say(call, "    %s", *line);
	return json_pack("{so so so so}", "name", text_to_json(collector->name), "params", params,
			 "mechanisms", uses, "hooks", hooks);
}

static struct error *add_counts(struct invocation *call, struct experiment *experiment,
				const struct collector *collector, json_t *row)
{
	if (collector->kind == EXPSH_AGGREGATIONS) {
		TRY(list_describe_probe(experiment, collector, row));
		cleanup_free char *cost = units_format(
			COLUMN_SECONDS, json_number_value(json_object_get(row, "cost")));
		call_say(
			call,
			"    %" JSON_INTEGER_FORMAT
			" hits have cost about %s: %.1f%% of the time of the thread that paid most",
			json_integer_value(json_object_get(row, "hits")), cost,
			json_number_value(json_object_get(row, "cost_percent")));
	}
	if (collector->kind != EXPSH_EVENTS)
		return NULL;
	cleanup_listing struct listing tallies = { 0 };
	TRY(experiment_list(experiment, catalog_tallies, &tallies));
	json_int_t seen = 0, dropped = 0;
	array_each(tally, tallies.items, tallies.count) {
		if (tally->number[0] == collector->id) {
			seen = tally->number[1];
			dropped = tally->number[2];
		}
	}
	json_object_update_new(row, json_pack("{sI sI}", "seen", seen, "dropped", dropped));
	call_say(call, "    %" JSON_INTEGER_FORMAT " events seen, %" JSON_INTEGER_FORMAT " dropped",
		 seen, dropped);
	return NULL;
}

static struct error *add_clocks(struct invocation *call, struct experiment *experiment,
				json_t *hosts)
{
	cleanup_listing struct listing facts = { 0 };
	TRY(experiment_list(experiment, catalog_hosts, &facts));
	double worst = 0;
	for (size_t i = 0; i < facts.count; i++) {
		double error = (double)facts.items[i].number[2] / SECOND;
		json_object_set_new(json_array_get(hosts, i), "clock_error",
				    error < 0 ? json_null() : json_real(error));
		worst = MAX(worst, error);
	}
	cleanup_free char *text = units_format(COLUMN_SECONDS, worst);
	if (facts.count > 1 && worst > 0)
		call_say(call, "  each host's times are within %s of the shell's", text);
	return NULL;
}

static void add_gaps(struct invocation *call, const struct experiment *experiment,
		     const struct listing *gaps, json_t *ret)
{
	struct folded folded = { 0 };
	cleanup_strings struct strings lines = { 0 };
	array_each(gap, gaps->items, gaps->count) {
		if ((uint64_t)gap->number[1] - 1 < experiment->nodes.count)
			folded_add(&folded, experiment->nodes.items[gap->number[1] - 1]->name,
				   gap->text[0]);
		else
			strings_add(&lines, gap->text[0]);
	}
	folded_take(&folded, &lines);
	cleanup_free char *lag = budget_describe_lag(experiment, NULL);
	if (lag)
		strings_add(&lines, lag);
	array_each(line, lines.items, lines.count) {
		call_say(call, "  %s", *line);
		json_array_append_new(ret, text_to_json(*line));
	}
}

static void say_state(struct invocation *call, const struct experiment *experiment)
{
	const struct settings *settings = &experiment->settings;
	cleanup_buffer struct buffer state = { 0 };
	buffer_printf(&state, "%s", runstate_name(experiment));
	if (experiment->disabled)
		buffer_printf(&state, ", collection disabled");
	if (settings->nostop)
		buffer_printf(&state, ", nostop");
	if (settings->nopatch)
		buffer_printf(&state, ", nopatch");
	if (settings->max_pause) {
		cleanup_free char *limit = duration_format(settings->max_pause);
		buffer_printf(&state, ", max_pause=%s", limit);
	}
	call_say(call, "Experiment %u: %s", experiment->id, buffer_text(&state));

	const char *file = experiment_file(experiment);
	if (experiment->storage.copy_of)
		call_say(call, "  read from %s", file);
	else if (store_is_saved(experiment->store))
		call_say(call, "  saved in %s", file);
	else
		call_say(call, "  not saved; kept for now in %s", file);
}

static json_t *describe_jobs(struct invocation *call, const struct experiment *experiment)
{
	json_t *jobs = json_array();
	array_each(each, experiment->jobs.items, experiment->jobs.count) {
		const struct job *job = *each;
		if (!*job->record.job)
			continue;
		const char *state = jobs_name_state(job);
		call_say(call, "  job %s: %s", job->record.job, state);
		json_array_append_new(jobs,
				      json_pack("{so so so}", "job", text_to_json(job->record.job),
						"login", text_to_json(job->record.login), "state",
						text_to_json(state)));
	}
	return jobs;
}

// Returns the seconds for which collection may go on without a shell.
static json_t *describe_unattended(struct invocation *call, const struct experiment *experiment)
{
	const struct unattended_record *record = &experiment->unattended.record;
	if (!record->key)
		return json_real(0);
	cleanup_free char *duration = duration_format(record->terms.duration);
	const char *folder = record->terms.spool_dir;
	call_say(call, "  goes on unattended for up to %s, into spools in %s", duration,
		 *folder ? folder : "each agent's folder");
	return json_real((double)record->terms.duration / SECOND);
}

static struct error *describe(struct invocation *call, struct experiment *experiment)
{
	cleanup_threads struct threads threads = { 0 };
	cleanup_listing struct listing mechanisms = { 0 };
	cleanup_listing struct listing gaps = { 0 };
	TRY(experiment_flush(experiment));
	TRY(experiment_threads(experiment, &threads));
	TRY(experiment_list(experiment, catalog_mechanisms, &mechanisms));
	TRY(experiment_list(experiment, catalog_gaps, &gaps));

	const struct settings *settings = &experiment->settings;
	bool is_saved = store_is_saved(experiment->store);
	say_state(call, experiment);
	json_t *unattended = describe_unattended(call, experiment);
	json_t *jobs = describe_jobs(call, experiment);
	json_t *hosts = describe_hosts(call, experiment, &threads);
	json_t *collectors = json_array();
	json_t *lacks = json_array();
	cleanup_error struct error *err = NULL;
	array_each(collector, experiment->collectors, experiment->collector_count) {
		json_t *row = describe_collector(call, experiment, *collector, &mechanisms);
		json_array_append_new(collectors, row);
		if (!err)
			err = add_counts(call, experiment, *collector, row);
	}
	if (!err)
		err = add_clocks(call, experiment, hosts);
	array_each(breakpoint, experiment->breakpoints, experiment->breakpoint_count)
		call_say(call, "  breakpoint #%u at %s: %s, %ju hit%s", (*breakpoint)->id,
			 (*breakpoint)->location, breakpoint_standing(experiment, *breakpoint).kind,
			 (uintmax_t)(*breakpoint)->hits, plural((*breakpoint)->hits));
	add_gaps(call, experiment, &gaps, lacks);
	table_add_row(&call->table,
		      json_pack("{sI ss sb so sb sb sb sf so so sI so so so}", "id",
				(json_int_t)experiment->id, "state", runstate_name(experiment),
				"enabled", !experiment->disabled, "file",
				text_to_json(experiment_file(experiment)), "saved", is_saved,
				"nostop", settings->nostop, "nopatch", settings->nopatch,
				"max_pause", (double)settings->max_pause / SECOND, "hosts", hosts,
				"collectors", collectors, "breakpoints",
				(json_int_t)experiment->breakpoint_count, "gaps", lacks, "jobs",
				jobs, "unattended", unattended));
	return take_ptr(err);
}

static struct error *run(struct invocation *call)
{
	array_each(experiment, call->experiments, call->experiment_count)
		TRY(describe(call, *experiment));
	return NULL;
}

const struct command cmd_exp_status = {
	.name = "expStatus",
	.position = 300,
	.usage = "[-x ID | all]",
	.summary = "summarise an experiment",
	.details = "Its state and file, its processes on each host, the mechanism that each "
		   "collector uses there, what each hook costs, its breakpoints, and whatever its "
		   "data lacks.",
	.example = "expStatus",
	.takes = TAKES_EXPERIMENT | TAKES_ALL,
	.run = run,
};
