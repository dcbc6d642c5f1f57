// Trace events over time, in lanes.
#include "cli/views/lanes.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "cli/common/text.h"
#include "cli/views/event_style.h"
#include "db/kinds.h"
#include "db/query/filter.h"

// An event is looked for this long before the span, as it may last into it.
#define LOOK_BACK (10 * SECOND)

enum {
	MOST_LANES = 64
};

struct known_look {
	struct {
		const char *class;
		int64_t id;
	} key;
	struct look look;
	UT_hash_handle hh;
};

struct mark {
	const struct known_look *kind; // NULL for none
	const struct choice *choice;
	int64_t from, to, traits[TRAITS];
	int64_t claim; // to the step that it is in
};

// Where the fields of an event are, among the collector's.
struct event_fields {
	int class, id, cpu, data;
};

struct lane {
	const struct profile *profile;
	const struct listing *styles;
	int64_t from, to, step;
	struct known_look *looks;
	struct mark last, *steps, *all;
	size_t count, events;
	int64_t highest[TRAITS];
	struct event_fields fields;
	double tallest;
};

// A step shows the event that fills most of it, but any that can be seen before one that cannot.
static void finish_mark(struct lane *lane, int64_t time)
{
	struct mark *mark = &lane->last;
	mark->to = time;
	if (!mark->kind || time < lane->from)
		return;
	const struct look *look = &mark->kind->look;
	lane->events += mark->from >= lane->from;
	lane->highest[look->height] = MAX(lane->highest[look->height], mark->traits[look->height]);
	lane->tallest = MAX(lane->tallest, look->scale);
	if (!lane->profile->is_for_page && lane->count < (lane->profile->limit ?: SIZE_MAX))
		array_push(lane->all, lane->count, *mark);
	for (int64_t i = MAX(mark->from - lane->from, 0) / lane->step, start;
	     (size_t)i < lane->profile->lane_steps && (start = lane->from + i * lane->step) <= time;
	     i++) {
		mark->claim = MIN(time, start + lane->step) - MAX(mark->from, start) +
			      (look->scale > 0 ? lane->step : 0) + 1;
		if (mark->claim > lane->steps[i].claim && (start < time || mark->from == time))
			lane->steps[i] = *mark;
	}
}

static void visit(void *context, const struct group *record, const int64_t *values)
{
	struct lane *lane = context;
	const struct event_fields *fields = &lane->fields;
	struct known_look like = { .key = { record->texts[fields->class] ?: "",
					    values[fields->id] } },
			  *kind;
	HASH_FIND(hh, lane->looks, &like.key, sizeof(like.key), kind);
	if (!kind) {
		kind = NEW(struct known_look, .key = like.key,
			   .look = look_find(lane->styles, like.key.class, like.key.id));
		HASH_ADD(hh, lane->looks, key, sizeof(kind->key), kind);
	}
	finish_mark(lane, record->key.time);
	lane->last = (struct mark){ kind,
				    record->choice,
				    record->key.time,
				    0,
				    { 0, record->thread->number, values[fields->cpu],
				      values[fields->data], values[fields->id] },
				    0 };
}

// From 0 to its scale, against the highest of its lane.
static double height_of(const struct lane *lane, const struct mark *mark)
{
	const struct look *look = &mark->kind->look;
	return look->scale * ((double)MAX(mark->traits[look->height], 0) + 1) /
	       ((double)lane->highest[look->height] + 1);
}

static size_t colour_of(const struct mark *mark)
{
	const struct look *look = &mark->kind->look;
	return look->colour
		       ?: 1 + (uint64_t)mark->traits[look->label == TRAIT_THREAD ||
								     look->label == TRAIT_PCPU
							     ? look->label
							     : TRAIT_ID] %
					  COLOURS;
}

static char *label_of(const struct mark *mark)
{
	enum trait trait = mark->kind->look.label;
	return trait ? xasprintf("%jd", mark->traits[trait]) : xstrdup("");
}

static json_t *make_row(const struct lane *lane, const struct mark *mark, const char *name)
{
	cleanup_free char *label = label_of(mark);
	return json_pack(
		"{so sf sf so sI sI so si sI sI sf ss ss ss}", "lane", text_to_json(name), "time",
		(double)mark->from / SECOND, "duration", (double)(mark->to - mark->from) / SECOND,
		"class", text_to_json(mark->kind->key.class), "id",
		(json_int_t)mark->traits[TRAIT_ID], "data", (json_int_t)mark->traits[TRAIT_DATA],
		"host", text_to_json(mark->choice->host), "pid", mark->choice->process.pid,
		"thread", (json_int_t)mark->traits[TRAIT_THREAD], "pcpu",
		(json_int_t)mark->traits[TRAIT_PCPU], "height", height_of(lane, mark), "label",
		label, "colour", event_style_colours[colour_of(mark)], "pattern",
		event_style_patterns[mark->kind->look.pattern]);
}

// A line of bars, and under it the labels that have room.
static void draw(const struct lane *lane, const char *name, struct buffer *out)
{
	static const char *const bars[] = { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" },
				 *const patterns[] = { NULL, "▒", "░", "▯" };
	static const int colours[] = { 0, 33, 208, 35, 167, 99, 37, 178, 169, 245 };
	cleanup_free char *safe = text_for_terminal(name, false);
	cleanup_buffer struct buffer labels = { 0 };
	buffer_printf(out, "%s \033[2m(%zu event%s)\033[0m\n|", safe, lane->events,
		      plural(lane->events));
	for (size_t i = 0; i < lane->profile->lane_steps; i++) {
		const struct mark *mark = &lane->steps[i];
		size_t level = mark->kind && lane->tallest > 0
				       ? (size_t)ceil(8 * height_of(lane, mark) / lane->tallest)
				       : 0;
		if (!level) {
			buffer_printf(out, " ");
			continue;
		}
		buffer_printf(out, "\033[38;5;%dm%s\033[0m", colours[colour_of(mark)],
			      patterns[mark->kind->look.pattern] ?: bars[MIN(level, 8)]);
		cleanup_free char *label = label_of(mark);
		if (*label && labels.size <= i && (!i || mark->from != mark[-1].from))
			buffer_printf(&labels, "%*s%s", (int)(i + 1 - labels.size), "", label);
	}
	buffer_printf(out, "|\n%s%s", buffer_text(&labels), labels.size ? "\n" : "");
}

static struct error *add_lane(struct lane *lane, const struct listed *defined, struct table *table,
			      struct buffer *picture)
{
	const struct profile *profile = lane->profile;
	const char *name = *defined->text[0] ? defined->text[0] : defined->text[1];
	struct query query = profile->query;
	query.span = query_subspan(&query, MAX(lane->from - LOOK_BACK, 0), lane->to);
	query.visit = visit;
	query.context = lane;
	cleanup_result struct result result = { 0 };
	struct error *err = error_wrap(filter_parse(defined->text[1], &query, &query.filter),
				       "the lane %s", name)
				    ?: query_run(profile->store, &query, &result);
	filter_free(query.filter);
	if (err) {
		err->column = 0;
		return err;
	}
	finish_mark(lane, lane->to);
	draw(lane, name, picture);
	array_each(mark, lane->all, lane->count)
		table_add_row(table, make_row(lane, mark, name));
	array_each(mark, lane->steps, profile->is_for_page ? profile->lane_steps : 0)
		if (mark->kind && mark->kind->look.scale > 0 &&
		    (mark == lane->steps || mark->from != mark[-1].from))
			table_add_row(table, make_row(lane, mark, name));
	json_array_append_new(json_object_get(table->about, "lanes"),
			      json_pack("{so sI sf}", "name", text_to_json(name), "events",
					(json_int_t)lane->events, "tallest", lane->tallest));
	return NULL;
}

static struct event_fields find_event_fields(const struct collector *collector)
{
	return (struct event_fields){ .class = kinds_field(collector, EXPSH_ROLE_CLASS),
				      .id = kinds_field(collector, EXPSH_ROLE_ID),
				      .cpu = kinds_field(collector, EXPSH_ROLE_CPU),
				      .data = kinds_field(collector, EXPSH_ROLE_DATA) };
}

static void add_default(struct strings *conditions, const struct query *query,
			const struct group *group)
{
	struct event_fields fields = find_event_fields(query->collector);
	const char *class = group_text(query->collector, group, fields.class);
	bool has_hosts = query->choices->process.host !=
			 query->choices[query->choice_count - 1].process.host;
	if (strpbrk(class, "\"\\") || strpbrk(group->choice->host, "\"\\"))
		return;
	if (strcmp(class, "SCHED") != 0)
		strings_addf(conditions, "class == \"%s\"", class);
	else
		strings_addf(conditions, "class == SCHED%s%s%s && pcpu == %jd",
			     has_hosts ? " && host == \"" : "",
			     has_hosts ? group->choice->host : "", has_hosts ? "\"" : "",
			     group->values[fields.cpu]);
}

// It also gives the warnings.
static struct error *choose_lanes(struct profile *profile, struct listing *ret)
{
	struct query *query = &profile->query, given = *query;
	cleanup_result struct result result = { 0 };
	struct event_fields fields = find_event_fields(query->collector);
	query->grouping =
		(struct grouping){ .who = WHO_HOST, .fields = 1 << fields.class | 1 << fields.cpu };
	query->filter = NULL;
	query->span.given = false;
	struct error *err = profile_run(profile, &result);
	*query = given;
	TRY(err ?: profile->condition ? NULL : catalog_lanes(profile->store, ret));

	cleanup_strings struct strings conditions = { 0 };
	if (profile->condition)
		strings_add(&conditions, profile->condition);
	array_each(group, result.groups, ret->count || profile->condition ? 0 : result.count)
		add_default(&conditions, query, *group);
	strings_sort_unique(&conditions);
	array_each(condition, conditions.items, conditions.count)
		array_push(ret->items, ret->count,
			   { .text = { xstrdup(""), xstrdup(*condition) } });
	return NULL;
}

struct error *lanes_fill(struct profile *profile, struct table *table)
{
	cleanup_listing struct listing lanes = { 0 }, styles = { 0 };
	cleanup_result struct result span = { 0 };
	TRY(choose_lanes(profile, &lanes));
	TRY(catalog_styles(profile->store, &styles));
	TRY(query_find_span(profile->store, &profile->query, &span));
	int64_t steps = (int64_t)profile->lane_steps,
		step = MAX((span.to - span.from + steps - 1) / steps, 1);
	cleanup_free char *each = duration_format(step);
	table->title = xasprintf("%s: %g s to %g s, each %s", profile->query.collector->name,
				 (double)span.from / SECOND, (double)span.to / SECOND, each);
	table->about = json_pack("{sf sf s[]}", "from", (double)span.from / SECOND, "to",
				 (double)span.to / SECOND, "lanes");
	table->footer = lanes.count > MOST_LANES ? xasprintf("%zu more lanes; choose with setLane",
							     lanes.count - MOST_LANES)
						 : NULL;

	cleanup_buffer struct buffer picture = { 0 };
	array_each(defined, lanes.items, MIN(lanes.count, MOST_LANES)) {
		struct lane lane = { profile,
				     &styles,
				     span.from,
				     span.to,
				     step,
				     .steps = xcalloc(steps, sizeof(struct mark)),
				     .fields = find_event_fields(profile->query.collector) };
		struct error *err = add_lane(&lane, defined, table, &picture);
		hash_free(lane.looks, free);
		free(lane.steps);
		free(lane.all);
		TRY(err);
	}
	table->picture = buffer_take(&picture);
	return NULL;
}
