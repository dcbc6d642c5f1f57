// The view of probes' aggregations.
#include "cli/views/aggregations.h"

#include <sys/param.h>

#include "base/clock.h"
#include "cli/views/aggregation_picture.h"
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
		size_t shown = MIN(end - begin, profile->limit ?: SIZE_MAX);
		left_out += end - begin - shown;
		aggregation_draw(query, program, entries + begin, shown, picture);
		if (profile->is_for_people) // who see only the picture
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

struct error *aggregations_fill(struct profile *profile, struct table *table)
{
	struct query *query = &profile->query;
	const struct collector *chosen = query->collector;
	// A condition on sums is about whole functions, so it must not see them split by line.
	enum code_level level = filter_has(query->filter, STAGE_SUMS) ? CODE_STACK : CODE_FRAME;
	query->grouping = (struct grouping){ .code = level, .who = query->grouping.who };
	cleanup_buffer struct buffer picture = { 0 };
	size_t left = 0;
	double hits = 0;
	array_each(collector, profile->collectors, query->collector_count) {
		bool is_like_chosen = (*collector)->kind == chosen->kind &&
				      !strcmp((*collector)->type, chosen->type);
		if (*collector != chosen && !(profile->is_every_probe && is_like_chosen))
			continue;
		query->collector = *collector;
		query->grouping.fields = key_fields(*collector);
		cleanup_result struct result result = { 0 };
		TRY(profile_run(profile, &result));
		left += add_aggregations(profile, &result, table, &picture);
		hits += (double)kinds_value(*collector, result.totals, EXPSH_ROLE_WEIGHT);
		free(table->title);
		table->title = xasprintf("%.0f hit%s, %.1f s to %.1f s", hits, hits == 1 ? "" : "s",
					 (double)result.from / SECOND, (double)result.to / SECOND);
	}
	table->picture = buffer_take(&picture);
	table->about = json_pack("{sf}", "hits", hits);
	table->footer =
		left ? xasprintf("%zu more row%s; --rows 0 shows all", left, plural(left)) : NULL;
	return NULL;
}
