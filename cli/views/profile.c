// A request for a view of a collector's data, and the running of its query.
#include "cli/views/profile.h"

#include "base/aggregate.h"
#include "base/clock.h"
#include "base/expr.h"
#include "cli/common/text.h"
#include "cli/experiment/experiment.h"
#include "cli/fleet/hostlist.h"
#include "cli/views/rows.h"
#include "cli/views/units.h"
#include "db/query/filter.h"

struct error *profile_begin(struct profile *profile, const struct experiment *experiment,
			    const struct targets *targets)
{
	struct query *query = &profile->query;
	profile->store = experiment->store;
	profile->origin = experiment->settings.origin;
	profile->targets = targets_copy(targets);
	query->cancelled = &experiment->fleet->loop->cancelled;
	array_each(node, experiment->nodes.items, experiment->nodes.count)
		strings_add(&profile->hosts, (*node)->name);
	array_each(collector, experiment->collectors, experiment->collector_count)
		array_push(profile->collectors, query->collector_count, *collector);

	cleanup_free size_t *sharing = xcalloc(experiment->nodes.count + 1, sizeof(*sharing));
	array_each(member, experiment->members.items, experiment->members.count)
		sharing[(*member)->process.host] += !process_is_host(&(*member)->process);
	cleanup_picks struct picks picks = { 0 };
	TRY(targets_pick_with_hosts(experiment, &profile->targets, &picks));
	array_each(pick, picks.items, picks.count) {
		const struct process *process = &pick->member->process;
		array_push(profile->choices, query->choice_count,
			   { { .id = process->id,
			       .host = process->host,
			       .pid = process->pid,
			       .rank = process->rank,
			       .name = xstrdup(process->name),
			       .command = xstrdup(process->command) },
			     profile->hosts.items[process->host - 1],
			     &pick->target->threads,
			     sharing[process->host] == 1 });
	}
	query->choices = profile->choices;
	return NULL;
}

void profile_drop_choice(struct profile *profile, size_t index)
{
	process_clear(&profile->choices[index].process);
	profile->choices[index] = profile->choices[--profile->query.choice_count];
}

void profile_clear(struct profile *profile)
{
	array_each(choice, profile->choices, profile->query.choice_count)
		process_clear(&choice->process);
	array_each(metric, profile->metrics, profile->metric_count)
		free(metric->key);
	free(profile->condition);
	free(profile->metric_names);
	expr_free_at_exit(&profile->reading_filter);
	free(profile->choices);
	free(profile->metrics);
	free(profile->collectors);
	targets_clear(&profile->targets);
	strings_clear(&profile->hosts);
	strings_clear(&profile->warnings);
	strings_clear(&profile->query.functions);
	filter_free(profile->query.filter);
}

enum who_level profile_peers(const struct profile *profile)
{
	size_t ranked = 0;
	array_each(choice, profile->choices, profile->query.choice_count)
		ranked += choice->process.rank >= 0;
	return ranked > 1 ? WHO_RANK : WHO_THREAD;
}

struct error *profile_warn_of_gaps(struct profile *profile, const struct collector *of)
{
	const struct query *query = &profile->query;
	cleanup_idset struct idset processes = { 0 }, hosts = { 0 };
	array_each(choice, query->choices, query->choice_count) {
		idset_add(&processes, choice->process.id, choice->process.id);
		idset_add(&hosts, choice->process.host, choice->process.host);
	}
	cleanup_listing struct listing gaps = { 0 };
	TRY(catalog_gaps(profile->store, &gaps));

	// Some gaps concern only the finest that a collector has: single records, or else time.
	const struct grouping *grouping = &query->grouping;
	bool is_fine = of->keeps_events ? grouping->singly
					: query->span.given || grouping->steps || grouping->series;
	struct folded folded = { 0 };
	array_each(gap, gaps.items, gaps.count) {
		int64_t collector = gap->number[0], host = gap->number[1], process = gap->number[2];
		if ((collector > 0 && collector != of->id) ||
		    (process > 0 && !idset_contains(&processes, process)) ||
		    (gap->number[3] > 0 && !is_fine))
			continue;
		if (host <= 0)
			strings_add(&profile->warnings, gap->text[0]);
		else if (idset_contains(&hosts, host) ||
			 (!process && (size_t)host <= profile->hosts.count &&
			  (!profile->targets.count || !profile->targets.items->hosts.count)))
			folded_add(&folded, profile->hosts.items[host - 1], gap->text[0]);
	}
	folded_take(&folded, &profile->warnings);
	return NULL;
}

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
	if (result->count && !result->has_stacks && profile->shape > SHAPE_ROWS &&
	    profile->shape <= SHAPE_BUTTERFLY)
		strings_addf(warnings,
			     "%s has recorded no call stacks\n  usertime and wallclock do, and io "
			     "with stacks=1.",
			     name);
	if (result->truncated > 0)
		strings_addf(warnings,
			     "%.2f%% of this has stacks that were cut short, under " TRUNCATED
			     "; their callers are missing",
			     result->truncated);
}

struct error *profile_run(struct profile *profile, struct result *ret)
{
	profile->query.most_singles = profile->query.grouping.singly ? profile->limit : 0;
	TRY(query_run(profile->store, &profile->query, ret));
	warn_of_result(profile, ret);
	return profile_warn_of_gaps(profile, profile->query.collector);
}

static char *make_title(const struct profile *profile, const struct result *result)
{
	const struct collector *collector = profile->query.collector;
	struct buffer title = { 0 };
	buffer_printf(&title, "%s:", collector->name);
	for (size_t i = 0; i < collector->field_count; i++) {
		const struct field *field = &collector->fields[i];
		if (!aggregate_adds_up(field->aggregate))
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
	TRY(catalog_hosts(profile->store, &hosts));
	array_each(choice, profile->choices, profile->query.choice_count)
		idset_add(&chosen, choice->process.host, choice->process.host);
	double worst = 0, second = 0;
	array_each(host, hosts.items, hosts.count) {
		double error = idset_contains(&chosen, host->number[0])
				       ? (double)host->number[2] / SECOND
				       : 0;
		second = MAX(second, MIN(worst, error));
		worst = MAX(worst, error);
	}
	if (!(second > 0))
		return NULL;
	cleanup_free char *error = units_format(COLUMN_SECONDS, worst + second),
			  *before = table->footer;
	json_object_set_new(table->about, "clock_error", json_real(worst + second));
	table->footer = xasprintf("%s%sTimes on two hosts agree within %s.", before ?: "",
				  before ? " " : "", error);
	return NULL;
}
