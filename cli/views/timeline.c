// When each collector was on.
#include "cli/views/timeline.h"

#include <string.h>
#include <sys/param.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "cli/common/text.h"
#include "cli/views/figures.h"

// Beyond this many hosts, people see one lane for each collector.
enum {
	MOST_LANES = 8
};

struct stretch {
	int64_t from, to;
};

struct lane {
	struct stretch *items; // in order, and apart
	size_t count;
};

// Stretches come in order of their beginning.
static void lane_add(struct lane *lane, const struct result *result, int64_t from, int64_t to)
{
	from = MAX(MAX(MIN(from, INT64_MAX / 2), INT64_MIN / 2) - result->first, result->from);
	to = MIN(MAX(MIN(to, INT64_MAX / 2), INT64_MIN / 2) - result->first, result->to);
	struct stretch *last = lane->count ? &lane->items[lane->count - 1] : NULL;
	if (to < from)
		return;
	if (!last || from > last->to)
		last = array_push(lane->items, lane->count, { from, to });
	last->to = MAX(last->to, to);
}

static json_t *make_row(const char *state, const char *collector, const char *host, int64_t from,
			int64_t to)
{
	return json_pack("{ss so so sf sf}", "state", state, "collector", text_to_json(collector),
			 "host", text_to_json(host), "from", (double)from / SECOND, "to",
			 (double)to / SECOND);
}

static void add_rows(struct table *table, const struct lane *lane, const char *collector,
		     const char *host)
{
	array_each(stretch, lane->items, lane->count) {
		if (stretch > lane->items)
			table_add_row(table, make_row("gap", collector, host, stretch[-1].to,
						      stretch->from));
		table_add_row(table, make_row("on", collector, host, stretch->from, stretch->to));
	}
}

// The row has a value for each step. Those outside the lane are blanked.
static void show_lane(struct table *table, const struct result *result, const struct lane *lane,
		      json_t *row)
{
	json_t *values = json_object_get(row, "timeline");
	size_t next = 0;
	for (size_t i = 0; i < result->step_count; i++) {
		int64_t from = result->from + (int64_t)i * result->step;
		while (next < lane->count && lane->items[next].to < from)
			next++;
		if (next == lane->count || lane->items[next].from >= from + result->step)
			json_array_set_new(values, i, json_null());
	}
	cleanup_buffer struct buffer text = { 0 };
	array_each(stretch, lane->items, lane->count) {
		buffer_printf(&text, "%s%.1f", text.size ? ", " : "",
			      (double)stretch->from / SECOND);
		if (stretch->to > stretch->from)
			buffer_printf(&text, "–%.1f", (double)stretch->to / SECOND);
	}
	row_set_text(row, "seconds", buffer_text(&text));
	table_add_shown(table, row);
}

static void add_collector(const struct profile *profile, const struct result *result,
			  const struct listing *coverage, struct table *table)
{
	const struct query *query = &profile->query;
	const char *name = query->collector->name;
	cleanup_free struct lane *lanes =
		xcalloc(profile->hosts.count + 1, sizeof(*lanes)); // all, then by id
	array_each(item, coverage->items, coverage->count) {
		struct chosen *chosen;
		HASH_FIND(hh, result->chosen, &item->number[1], sizeof(int64_t), chosen);
		if (!chosen || item->number[0] != query->collector->id)
			continue;
		lane_add(lanes, result, item->number[2], item->number[3]);
		lane_add(&lanes[chosen->choice->process.host], result, item->number[2],
			 item->number[3]);
	}
	for (size_t id = 0; id <= profile->hosts.count; id++) {
		const char *host = id ? profile->hosts.items[id - 1] : "all";
		if (id)
			add_rows(table, &lanes[id], name, host);
		if (lanes[id].count && !id == !query->grouping.who) {
			const struct step *series = NULL;
			array_each(group, result->groups, result->count)
				series = (*group)->key.who == (int64_t)id ? (*group)->series
									  : series;
			json_t *row = json_pack("{so so}", "what", text_to_json(name), "host",
						text_to_json(host));
			figures_set_series(row, query, result, series);
			show_lane(table, result, &lanes[id], row);
		}
		free(lanes[id].items);
	}
}

static void show_events(struct table *table, const struct result *result, struct lane *lane,
			const char *what)
{
	json_t *values = json_array();
	for (size_t i = 0; i < result->step_count; i++)
		json_array_append_new(values, json_integer(1));
	cleanup_json json_t *row =
		json_pack("{ss ss so}", "what", what, "host", "", "timeline", values);
	if (lane->count)
		show_lane(table, result, lane, json_incref(row));
	free(lane->items);
}

static struct error *add_events(const struct profile *profile, const struct result *result,
				struct table *table)
{
	cleanup_listing struct listing events = { 0 };
	TRY(catalog_events(profile->store, &events));
	struct lane pauses = { 0 }, hits = { 0 };
	int64_t paused_at = NEVER;
	array_each(event, events.items, events.count) {
		const char *kind = event->text[0];
		int64_t time = MAX(event->number[0], 0), since = time - result->first;
		if (!strcmp(kind, "pause"))
			paused_at = MIN(paused_at, time);
		if (paused_at != NEVER && (!strcmp(kind, "resume") || !strcmp(kind, "release"))) {
			lane_add(&pauses, result, paused_at, time);
			paused_at = NEVER;
		}
		if (strcmp(kind, "breakpoint") != 0 || since < result->from || since > result->to)
			continue;
		lane_add(&hits, result, time, time);
		uint64_t host = event->number[1] - 1;
		json_t *row =
			make_row("hit", NULL,
				 host < profile->hosts.count ? profile->hosts.items[host] : NULL,
				 since, since);
		json_object_set_new(row, "breakpoint", json_integer(event->number[4]));
		table_add_row(table, row);
	}
	if (paused_at != NEVER)
		lane_add(&pauses, result, paused_at, NEVER);
	array_each(pause, pauses.items, pauses.count)
		table_add_row(table, make_row("paused", NULL, NULL, pause->from, pause->to));
	show_events(table, result, &pauses, "paused");
	show_events(table, result, &hits, "breakpoint hits");
	return NULL;
}

struct error *timeline_fill(struct profile *profile, struct table *table)
{
	struct query *query = &profile->query;
	cleanup_listing struct listing coverage = { 0 };
	TRY(catalog_coverage(profile->store, &coverage));
	query->grouping.who = profile->hosts.count > MOST_LANES ? WHO_NONE : WHO_HOST;
	query->grouping.series *= !profile->is_for_page;
	cleanup_result struct result first = { 0 };
	TRY(profile_run(profile, &first));
	add_collector(profile, &first, &coverage, table);

	// The others are shown on the same axis, which ends where it did for the first.
	for (size_t i = 1; i < query->collector_count && !profile->is_named; i++) {
		struct profile other = *profile;
		other.query = (struct query){ profile->collectors[i],
					      query->collector_count,
					      profile->collectors[i]->views->order,
					      .grouping = query->grouping,
					      query->choices,
					      query->choice_count,
					      query_subspan(query, first.from, first.to),
					      .cancelled = query->cancelled };
		cleanup_result struct result result = { 0 };
		TRY(query_run(profile->store, &other.query, &result));
		add_collector(&other, &result, &coverage, table);
	}
	TRY(add_events(profile, &first, table));

	profile_describe(profile, &first, table);
	cleanup_free char *step = duration_format(first.step);
	free(table->title);
	table->title = xasprintf("Collection from %.1f s to %.1f s", (double)first.from / SECOND,
				 (double)first.to / SECOND);
	table->footer =
		xstrdup("A bar is how much was recorded, a dot is nothing, and a blank is off.");
	table_add_columns(table, "what host");
	table_add_column(table, "timeline", COLUMN_SPARK)->label = xasprintf("each %s", step);
	table_add_columns(table, "seconds");
	return NULL;
}
