// -v aggregations: probes' aggregations, merged across hosts, and drawn as DTrace draws them.

#include <sys/param.h>

#include "base/clock.h"
#include "cli/views/aggregation_picture.h"
#include "cli/views/grouping.h"
#include "db/kinds.h"
#include "db/query/filter.h"

// Adds one probe's aggregations, each up to the limit of rows. Returns how many rows are left out.
static size_t add_aggregations(const struct profile *profile, const struct result *result,
			       struct table *table, struct buffer *picture)
{
	const struct query *query = &profile->query;
	cleanup_program struct program *program = NULL;
	error_free(program_parse(collector_param(query->collector, "program"), &program));
	struct aggregation_entry **entries;
	size_t count = aggregation_entries(query, result, &entries);
	size_t left_out = 0;
	for (size_t begin = 0, end = 0; begin < count; begin = end) {
		while (end < count && entries[end]->name == entries[begin]->name)
			end++;
		size_t found = end - begin;
		if (profile->display.search)
			found = aggregation_search(query, program, profile->display.search,
						   entries + begin, found);
		size_t shown = MIN(found, profile->display.limit ?: SIZE_MAX);
		left_out += found - shown;
		if (!shown)
			continue;
		if (profile->display.is_for_page) {
			aggregation_add_labelled_rows(query, program, entries + begin, shown,
						      table);
			continue;
		}
		aggregation_draw(query, program, entries + begin, shown, picture);
		if (profile->display.is_for_people) // people see only the picture
			continue;
		array_each(entry, entries + begin, shown)
			table_add_row(table, aggregation_entry_row(query, *entry));
	}
	aggregation_entries_free(entries, count);
	return left_out;
}

// Returns the set of fields that tell one bucket of one row of one aggregation from the others.
static uint32_t key_fields(const struct collector *collector)
{
	static const enum expsh_role roles[] = { EXPSH_ROLE_AGGREGATION, EXPSH_ROLE_AGGREGATOR,
						 EXPSH_ROLE_TUPLE, EXPSH_ROLE_BUCKET };
	uint32_t fields = 0;
	array_each(role, roles, LENGTH(roles))
		fields |= 1U << kinds_field(collector, *role);
	return fields;
}

static struct error *make(struct profile *profile, struct table *table)
{
	struct query *query = &profile->query;
	const struct collector *chosen = query->collector;
	// A condition on sums is about whole functions, so it must not see them split by line.
	enum code_level level = filter_has(query->filter, STAGE_SUMS) ? CODE_STACK : CODE_FRAME;
	query->grouping = (struct grouping){ .code = level, .who = query->grouping.who };
	cleanup_buffer struct buffer picture = { 0 };
	size_t left_out = 0;
	double hits = 0;
	array_each(collector, profile->scope.collectors, query->collector_count) {
		bool is_like_chosen = (*collector)->kind == chosen->kind &&
				      !strcmp((*collector)->type, chosen->type);
		if (*collector != chosen && !(profile->subject.is_every_probe && is_like_chosen))
			continue;
		query->collector = *collector;
		query->grouping.fields = key_fields(*collector);
		cleanup_result struct result result = { 0 };
		TRY(profile_run(profile, &result));
		left_out += add_aggregations(profile, &result, table, &picture);
		hits += (double)kinds_value(*collector, result.totals, EXPSH_ROLE_WEIGHT);
		free(table->title);
		table->title = xasprintf("%.0f hit%s, %.1f s to %.1f s", hits, hits == 1 ? "" : "s",
					 (double)result.from / SECOND, (double)result.to / SECOND);
	}
	if (picture.size || !profile->display.search)
		table->picture = buffer_take(&picture);
	table->about = json_pack("{sf}", "hits", hits);
	if (left_out)
		table->footer =
			xasprintf("%zu more row%s; --rows 0 shows all", left_out, plural(left_out));
	return NULL;
}

static struct error *prepare(struct profile *profile, const struct shape_arguments *arguments)
{
	TRY(grouping_by_stacks(&profile->query));
	return grouping_set_steps(profile, arguments);
}

const struct shape shape_aggregations = {
	.modifier = "aggregations",
	.summary = "of a probe: its counts, sums and histograms",
	.kinds = KIND(EXPSH_AGGREGATIONS),
	.make = make,
	.priority = 1,
	.prepare = prepare,
	.takes_search = true,
	.takes_every_probe = true,
	.page_tab = "aggregations",
};
