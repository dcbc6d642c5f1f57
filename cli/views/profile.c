// Sets up the request for a view, runs its query, and describes the result.
#include "cli/views/profile.h"

#include "base/aggregate.h"
#include "base/clock.h"
#include "base/expr.h"
#include "cli/common/text.h"
#include "cli/experiment/experiment.h"
#include "cli/fleet/folded.h"
#include "cli/views/figures.h"
#include "cli/views/listed_figures.h"
#include "cli/views/row_picker.h"
#include "cli/views/rows.h"
#include "cli/views/tables/units.h"
#include "db/kinds.h"
#include "db/query/filter.h"

struct error *profile_begin(struct profile *profile, const struct experiment *experiment,
			    const struct targets *targets)
{
	struct query *query = &profile->query;
	profile->scope.store = experiment->store;
	profile->scope.origin = experiment->settings.origin;
	profile->scope.targets = targets_copy(targets);
	query->cancelled = &experiment->fleet->loop->cancelled;
	array_each(node, experiment->nodes.items, experiment->nodes.count)
		strings_add(&profile->scope.hosts, (*node)->name);
	array_each(collector, experiment->collectors, experiment->collector_count)
		array_push(profile->scope.collectors, query->collector_count, *collector);

	// The number of processes on each host, by the host's id.
	cleanup_free size_t *sharing = xcalloc(experiment->nodes.count + 1, sizeof(*sharing));
	array_each(member, experiment->members.items, experiment->members.count)
		if (!process_is_host(&(*member)->process))
			sharing[(*member)->process.host]++;
	cleanup_picks struct picks picks = { 0 };
	TRY(targets_pick_with_hosts(experiment, &profile->scope.targets, &picks));
	cleanup_idset struct idset hosts = { 0 };
	array_each(pick, picks.items, picks.count) {
		const struct process *process = &pick->member->process;
		idset_add(&hosts, process->host, process->host);
		array_push(profile->scope.choices, query->choice_count,
			   { .process = { .id = process->id,
					  .host = process->host,
					  .pid = process->pid,
					  .rank = process->rank,
					  .name = xstrdup(process->name),
					  .job = xstrdup(process->job),
					  .command = xstrdup(process->command) },
			     .host = profile->scope.hosts.items[process->host - 1],
			     .threads = &pick->target->threads,
			     .is_alone = sharing[process->host] == 1 });
	}
	query->choices = profile->scope.choices;
	profile->scope.lag = budget_describe_lag(experiment, &hosts);
	return NULL;
}

void profile_drop_choice(struct profile *profile, size_t index)
{
	process_clear(&profile->scope.choices[index].process);
	profile->scope.choices[index] = profile->scope.choices[--profile->query.choice_count];
}

void profile_clear(struct profile *profile)
{
	array_each(choice, profile->scope.choices, profile->query.choice_count)
		process_clear(&choice->process);
	array_each(metric, profile->figures.columns, profile->figures.count)
		free(metric->key);
	array_each(formula, profile->figures.formulas, profile->figures.formula_count) {
		free(formula->name);
		expr_free(formula->expr);
	}
	free(profile->figures.formulas);
	free(profile->query.quantity);
	free(profile->subject.condition);
	free(profile->display.search);
	free(profile->display.sort);
	free(profile->readings.names);
	expr_free_at_exit(&profile->readings.filter);
	free(profile->scope.choices);
	free(profile->scope.lag);
	free(profile->figures.columns);
	free(profile->scope.collectors);
	targets_clear(&profile->scope.targets);
	strings_clear(&profile->scope.hosts);
	strings_clear(&profile->warnings);
	strings_clear(&profile->query.functions);
	filter_free(profile->query.filter);
}

enum who_level profile_peers(const struct profile *profile)
{
	size_t ranked = 0;
	array_each(choice, profile->scope.choices, profile->query.choice_count)
		if (choice->process.rank >= 0)
			ranked++;
	return ranked > 1 ? WHO_RANK : WHO_THREAD;
}

struct error *profile_warn_of_gaps(struct profile *profile, const struct collector *of)
{
	const struct query *query = &profile->query;
	cleanup_idset struct idset processes = { 0 };
	cleanup_idset struct idset hosts = { 0 };
	array_each(choice, query->choices, query->choice_count) {
		idset_add(&processes, choice->process.id, choice->process.id);
		idset_add(&hosts, choice->process.host, choice->process.host);
	}
	cleanup_listing struct listing gaps = { 0 };
	TRY(catalog_gaps(profile->scope.store, &gaps));

	// Some gaps concern only a collector's finest detail: single records if it keeps them, and
	// otherwise how its sums are spread over time.
	const struct grouping *grouping = &query->grouping;
	bool shows_time = query->span.given || grouping->steps || grouping->series;
	bool shows_detail = of->keeps_events ? grouping->singly : shows_time;
	bool shows_sums = !grouping->singly && !collector_has_readings(of);
	if (profile->scope.lag && shows_sums)
		strings_add_once(&profile->warnings, profile->scope.lag);
	bool names_hosts =
		profile->scope.targets.count && profile->scope.targets.items->hosts.count;
	struct folded folded = { 0 };
	array_each(gap, gaps.items, gaps.count) {
		int64_t collector = gap->number[0];
		int64_t host = gap->number[1];
		int64_t process = gap->number[2];
		bool is_of_detail = gap->number[3] == GAP_OF_DETAIL;
		bool is_of_times = gap->number[3] == GAP_OF_TIMES;
		if (collector > 0 && collector != of->id)
			continue;
		if (process > 0 && !idset_contains(&processes, process))
			continue;
		if (is_of_detail && !shows_detail)
			continue;
		if (is_of_times && !(shows_time && shows_sums))
			continue;
		if (host <= 0) {
			strings_add(&profile->warnings, gap->text[0]);
			continue;
		}
		// A host that was never reached has no process, and so cannot be among the chosen.
		bool was_never_reached = process == 0 && (size_t)host <= profile->scope.hosts.count;
		if (idset_contains(&hosts, host) || (was_never_reached && !names_hosts))
			folded_add(&folded, profile->scope.hosts.items[host - 1], gap->text[0]);
	}
	folded_take(&folded, &profile->warnings);
	return NULL;
}

// Whether an end of the span that was asked for falls within a slice of time.
static bool is_rounded(const struct query *query)
{
	const struct span *span = &query->span;
	return span->given && !span->is_share && !query->grouping.singly &&
	       (span->from.time % SLICE || (span->to.time != NEVER && span->to.time % SLICE));
}

static void warn_of_result(struct profile *profile, const struct result *result)
{
	struct strings *warnings = &profile->warnings;
	const struct query *query = &profile->query;
	const char *name = query->collector->name;
	if (!result->chosen && result->threads.count)
		strings_add(warnings, "no thread matches the selection");
	else if (!result->count)
		strings_addf(warnings, "%s has no data for these threads%s%s%s", name,
			     query->functions.count ? " in that function" : "",
			     query->span.given ? " in this span" : "",
			     query->filter ? " where that holds" : "");
	else if (is_rounded(query))
		strings_addf(warnings,
			     "data is kept in slices of 100ms, so this shows %.1fs to %.1fs",
			     (double)result->from / SECOND, (double)result->to / SECOND);
	if (result->count && !result->has_stacks && profile->subject.expects_stacks)
		strings_addf(warnings,
			     "%s has recorded no call stacks\n  usertime and wallclock do, and io "
			     "with stacks=1.",
			     name);
	if (result->has_other_quantities) {
		const struct collector *collector = query->collector;
		const char *key =
			collector->fields[kinds_field(collector, EXPSH_ROLE_QUANTITY)].name;
		strings_addf(warnings,
			     "this shows only %s; -v %s lists the others, and where %s == NAME "
			     "shows one",
			     query->quantity, key, key);
	}
	if (result->truncated > 0)
		strings_addf(warnings,
			     "%.2f%% of this has stacks that were cut short, under " TRUNCATED
			     "; their callers are missing",
			     result->truncated);
}

struct error *profile_run(struct profile *profile, struct result *ret)
{
	bool needs_only_first =
		profile->query.grouping.singly && !row_picker_is_needed(&profile->display);
	profile->query.most_singles = needs_only_first ? profile->display.limit : 0;
	TRY(query_run(profile->scope.store, &profile->query, ret));
	warn_of_result(profile, ret);
	return profile_warn_of_gaps(profile, profile->query.collector);
}

static char *make_title(const struct profile *profile, const struct result *result)
{
	const struct collector *collector = profile->query.collector;
	struct buffer title = { 0 };
	buffer_printf(&title, "%s:", collector->name);
	if (profile->query.quantity)
		buffer_printf(&title, " %s,", profile->query.quantity);
	for (size_t i = 0; i < collector->field_count; i++) {
		const struct field *field = &collector->fields[i];
		if (!aggregate_adds_up(field->aggregate) || !listed_figures_have(profile, i) ||
		    figures_mix_quantities(&profile->query))
			continue;
		cleanup_free char *time =
			units_format(COLUMN_SECONDS, collector_value(collector, result->totals, i));
		if (field_units_a_second(field) > 0)
			buffer_printf(&title, " %s of %s,", time, field->summary);
		else
			buffer_printf(&title, " %jd %s,", result->totals[i], field->name);
	}
	if (result->threads_with_data || !result->count)
		buffer_printf(&title, " %zu thread%s,", result->threads_with_data,
			      plural(result->threads_with_data));
	buffer_printf(&title, " %.1f s to %.1f s", (double)result->from / SECOND,
		      (double)result->to / SECOND);
	return buffer_take(&title);
}

void profile_describe(const struct profile *profile, const struct result *result,
		      struct table *table)
{
	const struct collector *collector = profile->query.collector;
	json_t *totals = json_object();
	for (size_t i = 0; i < collector->field_count; i++)
		if (!aggregate_is_key(collector->fields[i].aggregate))
			json_object_set_new(totals, collector->fields[i].name,
					    rows_value(collector, result->totals, i));
	table->title = make_title(profile, result);
	table->about =
		json_pack("{so so sf sf sI so}", "collector", text_to_json(collector->name),
			  "metric", text_to_json(collector->fields[profile->query.order].name),
			  "from", (double)result->from / SECOND, "to", (double)result->to / SECOND,
			  "threads", (json_int_t)result->threads_with_data, "totals", totals);
	if (result->step)
		json_object_set_new(table->about, "step", json_real((double)result->step / SECOND));
	if (result->has_stacks)
		json_object_set_new(table->about, "truncated_percent",
				    rows_percent(result->truncated));
}

struct error *profile_describe_clocks(const struct profile *profile, struct table *table)
{
	cleanup_listing struct listing hosts = { 0 };
	cleanup_idset struct idset chosen = { 0 };
	TRY(catalog_hosts(profile->scope.store, &hosts));
	array_each(choice, profile->scope.choices, profile->query.choice_count)
		idset_add(&chosen, choice->process.host, choice->process.host);
	// Two clocks differ by at most the sum of the two largest errors.
	double worst = 0;
	double second = 0;
	array_each(host, hosts.items, hosts.count) {
		if (!idset_contains(&chosen, host->number[0]))
			continue;
		double error = (double)host->number[2] / SECOND;
		second = MAX(second, MIN(worst, error));
		worst = MAX(worst, error);
	}
	if (!(second > 0))
		return NULL;
	cleanup_free char *error = units_format(COLUMN_SECONDS, worst + second);
	json_object_set_new(table->about, "clock_error", json_real(worst + second));
	table_add_to_footer(table, "Times on two hosts agree within %s.", error);
	return NULL;
}
