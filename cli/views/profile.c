// A request for a collector's data, and the running of it.
#include "cli/views/profile.h"

#include "base/aggregate.h"
#include "cli/fleet/hostlist.h"
#include "cli/views/units.h"

struct error *profile_choose(struct profile *profile, const struct targets *targets)
{
	cleanup_picks struct picks picks = { 0 };
	TRY(targets_pick(profile->experiment, targets, false, &picks));
	struct choice *choices = NULL;
	size_t count = 0;
	array_each(pick, picks.items, picks.count)
		array_push(choices, count,
			   { &pick->member->process, pick->member->station->name,
			     &pick->target->threads });
	free((void *)profile->query.choices);
	profile->query.choices = choices;
	profile->query.choice_count = count;
	return NULL;
}

void profile_clear(struct profile *profile)
{
	free((void *)profile->query.choices);
	strings_clear(&profile->query.functions);
}

static struct error *warn_of_gaps(const struct profile *profile)
{
	struct experiment *experiment = profile->experiment;
	const struct query *query = &profile->query;
	cleanup_idset struct idset processes = { 0 }, hosts = { 0 };
	array_each(choice, query->choices, query->choice_count) {
		idset_add(&processes, choice->process->id, choice->process->id);
		idset_add(&hosts, choice->process->host, choice->process->host);
	}
	cleanup_listing struct listing gaps = { 0 };
	TRY(experiment_list(experiment, catalog_gaps, &gaps));
	struct folded folded = { 0 };
	array_each(gap, gaps.items, gaps.count) {
		int64_t collector = gap->number[0], host = gap->number[1], process = gap->number[2];
		if ((collector > 0 && collector != query->collector->id) ||
		    (process > 0 && !idset_contains(&processes, process)) ||
		    (gap->number[3] > 0 && !query->grouping.singly))
			continue;
		if (host <= 0)
			strings_add(&experiment->fleet->warnings, gap->text[0]);
		else if (idset_contains(&hosts, host))
			folded_add(&folded, experiment->stations[host - 1]->name, gap->text[0]);
	}
	folded_take(&folded, &experiment->fleet->warnings);
	return NULL;
}

static void warn_of_result(const struct profile *profile, const struct result *result)
{
	struct strings *warnings = &profile->experiment->fleet->warnings;
	const struct query *query = &profile->query;
	const struct span *span = &query->span;
	if (!result->chosen && result->threads.count)
		strings_add(warnings, "no thread matches the selection");
	else if (!result->count)
		strings_addf(warnings, "%s has no data for these threads%s%s",
			     query->collector->name,
			     query->functions.count ? " in that function" : "",
			     span->given ? " in this span" : "");
	else if (span->given && !span->is_share &&
		 (span->from > result->from || span->to < result->to))
		strings_addf(warnings,
			     "data is kept in slices of 100ms, so this shows %.1fs to %.1fs",
			     (double)result->from / SECOND, (double)result->to / SECOND);
}

struct job {
	struct store *store;
	struct query query;
	struct result *result;
};

static struct error *run_query(void *argument)
{
	const struct job *job = argument;
	return query_run(job->store, &job->query, job->result);
}

struct error *profile_run(const struct profile *profile, struct result *ret)
{
	struct experiment *experiment = profile->experiment;
	struct loop *loop = experiment->fleet->loop;
	struct job job = { experiment->store, profile->query, ret };
	job.query.collector_count = experiment->collector_count;
	job.query.most_singles = job.query.grouping.singly ? profile->limit : 0;
	job.query.cancelled = &loop->cancelled;
	TRY(loop_work(loop, "summing", run_query, &job));
	warn_of_result(profile, ret);
	return warn_of_gaps(profile);
}

char *profile_title(const struct profile *profile, const struct result *result)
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
