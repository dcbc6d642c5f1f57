// -v timeline: when each collector was on, with its gaps, and the pauses and breakpoint hits.

#include <string.h>
#include <sys/param.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "cli/common/text.h"
#include "cli/views/figures.h"
#include "cli/views/shape.h"

enum {
	MOST_LANES = 8, // beyond this many hosts, people see one lane for each collector
	DEFAULT_STEPS = 50
};

struct stretch {
	int64_t from, to;
};

struct lane {
	struct stretch *items; // in order, and apart
	size_t count;
};

// Turns a time since the experiment's origin into one of the result. The clamp keeps "never" from
// overflowing.
static int64_t result_time(const struct result *result, int64_t time)
{
	int64_t clamped = MAX(MIN(time, INT64_MAX / 2), INT64_MIN / 2);
	return clamped - result->first;
}

// Adds a stretch, cut to the result's span. Stretches must come in order of their beginning.
static void lane_add(struct lane *lane, const struct result *result, int64_t from, int64_t to)
{
	from = MAX(result_time(result, from), result->from);
	to = MIN(result_time(result, to), result->to);
	if (to < from)
		return;
	struct stretch *last = lane->count ? &lane->items[lane->count - 1] : NULL;
	if (last && from <= last->to)
		last->to = MAX(last->to, to);
	else
		array_push(lane->items, lane->count, { from, to });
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

// Shows a row that has a value for each step, after blanking the steps that lie outside the lane.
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
	// Lane 0 is for all hosts together, and the others are indexed by a host's id.
	cleanup_free struct lane *lanes = xcalloc(profile->scope.hosts.count + 1, sizeof(*lanes));
	array_each(item, coverage->items, coverage->count) {
		struct chosen *chosen;
		HASH_FIND(hh, result->chosen, &item->number[1], sizeof(int64_t), chosen);
		if (!chosen || item->number[0] != query->collector->id)
			continue;
		lane_add(lanes, result, item->number[2], item->number[3]);
		lane_add(&lanes[chosen->choice->process.host], result, item->number[2],
			 item->number[3]);
	}
	for (size_t id = 0; id <= profile->scope.hosts.count; id++) {
		const char *host = id ? profile->scope.hosts.items[id - 1] : "all";
		if (id)
			add_rows(table, &lanes[id], name, host);
		bool is_shown = query->grouping.who == WHO_HOST ? id > 0 : id == 0;
		if (lanes[id].count && is_shown) {
			const struct step *series = NULL;
			array_each(group, result->groups, result->count)
				if ((*group)->key.who == (int64_t)id)
					series = (*group)->series;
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
	TRY(catalog_events(profile->scope.store, &events));
	struct lane pauses = { 0 }, hits = { 0 };
	int64_t paused_at = NEVER;
	array_each(event, events.items, events.count) {
		const char *kind = event->text[0];
		int64_t time = MAX(event->number[0], 0);
		int64_t since = time - result->first;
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
		json_t *row = make_row(
			"hit", NULL,
			host < profile->scope.hosts.count ? profile->scope.hosts.items[host] : NULL,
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

// Adds every collector after the first, on the time axis of the first's result.
static struct error *add_other_collectors(const struct profile *profile, const struct result *first,
					  const struct listing *coverage, struct table *table)
{
	const struct query *query = &profile->query;
	for (size_t i = 1; i < query->collector_count; i++) {
		struct profile other = *profile;
		other.query = (struct query){
			.collector = profile->scope.collectors[i],
			.collector_count = query->collector_count,
			.order = profile->scope.collectors[i]->views->order,
			.grouping = query->grouping,
			.choices = query->choices,
			.choice_count = query->choice_count,
			.span = query_subspan(query, first->from, first->to),
			.cancelled = query->cancelled,
		};
		cleanup_result struct result result = { 0 };
		TRY(query_run(profile->scope.store, &other.query, &result));
		add_collector(&other, &result, coverage, table);
	}
	return NULL;
}

static struct error *make(struct profile *profile, struct table *table)
{
	struct query *query = &profile->query;
	cleanup_listing struct listing coverage = { 0 };
	TRY(catalog_coverage(profile->scope.store, &coverage));
	query->grouping.who = profile->scope.hosts.count > MOST_LANES ? WHO_NONE : WHO_HOST;
	if (profile->display.is_for_page)
		query->grouping.series = 0;
	cleanup_result struct result first = { 0 };
	TRY(profile_run(profile, &first));
	add_collector(profile, &first, &coverage, table);

	if (!profile->subject.is_named)
		TRY(add_other_collectors(profile, &first, &coverage, table));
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

// In a view that has rows of its own, -v timeline gives each row a sparkline instead.
static bool accepts(const struct profile *profile, const struct shape_arguments *arguments)
{
	(void)profile;
	return !arguments->is_grouped;
}

static struct error *prepare(struct profile *profile, const struct shape_arguments *arguments)
{
	profile->query.grouping.series = arguments->steps ?: DEFAULT_STEPS;
	return NULL;
}

const struct shape shape_timeline = {
	.modifier = "timeline",
	.summary = "alone: when collectors were on, or an event collector's lanes",
	.kinds = ANY_KIND,
	.make = make,
	.accepts = accepts,
	.priority = -2,
	.prepare = prepare,
	.page_tab = "threads",
};
