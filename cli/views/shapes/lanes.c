// -v timeline of single events: lanes over time. A lane is a condition, and each event that meets
// the condition lasts until the next that does.

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "cli/common/text.h"
#include "cli/views/event_style.h"
#include "cli/views/grouping.h"
#include "db/kinds.h"
#include "db/query/filter.h"

// An event is looked for this long before the span, as it may last into it.
#define LOOK_BACK (10 * SECOND)

enum {
	MOST_LANES = 64,
	DEFAULT_STEPS = 76
};

// A class and id of event, with the style that they have.
struct event_kind {
	struct {
		const char *class;
		int64_t id;
	} key;
	struct event_style style;
	UT_hash_handle hh;
};

// One event in a lane.
struct mark {
	const struct event_kind *kind; // NULL for none
	const struct choice *choice;
	int64_t from, to;
	int64_t traits[TRAITS];
	int64_t claim; // how strongly the event deserves to be the one that its step shows
};

// Where the fields of an event are, among the collector's.
struct event_fields {
	int class, id, cpu, data;
};

struct lane {
	const struct profile *profile;
	const struct listing *styles;
	int64_t from, to, step;
	struct event_fields fields;
	struct event_kind *kinds;
	struct mark last;   // the latest event, whose end is not yet known
	struct mark *steps; // the event that each step shows
	struct mark *all;   // the events that get rows
	size_t count;	    // of those
	size_t events;	    // that begin within the span
	int64_t highest[TRAITS];
	double tallest; // the largest scale of any style
	size_t index;	// among the lanes, since two may have one name
};

// A step shows the event that fills most of it, but a visible event before any of height 0.
static void claim_steps(struct lane *lane, struct mark *mark)
{
	int64_t first = MAX(mark->from - lane->from, 0) / lane->step;
	for (int64_t i = first; (size_t)i < lane->profile->display.steps; i++) {
		int64_t start = lane->from + i * lane->step;
		bool is_instant = mark->from == mark->to;
		if (start > mark->to || (start == mark->to && !is_instant))
			return;
		int64_t overlap = MIN(mark->to, start + lane->step) - MAX(mark->from, start);
		mark->claim = 1 + overlap;
		if (mark->kind->style.scale > 0)
			mark->claim += lane->step;
		if (mark->claim > lane->steps[i].claim)
			lane->steps[i] = *mark;
	}
}

// Ends the lane's latest event at this time, and records the event.
static void finish_mark(struct lane *lane, int64_t time)
{
	struct mark *mark = &lane->last;
	mark->to = time;
	if (!mark->kind || time < lane->from)
		return;
	const struct event_style *style = &mark->kind->style;
	if (mark->from >= lane->from)
		lane->events++;
	lane->highest[style->height] =
		MAX(lane->highest[style->height], mark->traits[style->height]);
	lane->tallest = MAX(lane->tallest, style->scale);
	if (!lane->profile->display.is_for_page &&
	    lane->count < (lane->profile->display.limit ?: SIZE_MAX))
		array_push(lane->all, lane->count, *mark);
	claim_steps(lane, mark);
}

static void visit(void *context, const struct group *record, const int64_t *values)
{
	struct lane *lane = context;
	const struct event_fields *fields = &lane->fields;
	const char *class = group_text(lane->profile->query.collector, record, fields->class);
	struct event_kind like = { .key = { class, values[fields->id] } };
	struct event_kind *kind;
	HASH_FIND(hh, lane->kinds, &like.key, sizeof(like.key), kind);
	if (!kind) {
		kind = NEW(struct event_kind, .key = like.key,
			   .style = event_style_find(lane->styles, like.key.class, like.key.id));
		HASH_ADD(hh, lane->kinds, key, sizeof(kind->key), kind);
	}
	finish_mark(lane, record->key.time);
	lane->last = (struct mark){
		.kind = kind,
		.choice = record->choice,
		.from = record->key.time,
		.traits = { [TRAIT_THREAD] = record->thread->number,
			    [TRAIT_PCPU] = values[fields->cpu],
			    [TRAIT_DATA] = values[fields->data],
			    [TRAIT_ID] = values[fields->id] },
	};
}

// Returns a height from 0 to the style's scale, which the lane's highest value reaches.
static double height_of(const struct lane *lane, const struct mark *mark)
{
	const struct event_style *style = &mark->kind->style;
	return style->scale * ((double)MAX(mark->traits[style->height], 0) + 1) /
	       ((double)lane->highest[style->height] + 1);
}

static size_t colour_of(const struct mark *mark)
{
	const struct event_style *style = &mark->kind->style;
	if (style->colour)
		return style->colour;
	enum trait trait = TRAIT_ID;
	if (style->label == TRAIT_THREAD || style->label == TRAIT_PCPU)
		trait = style->label;
	return 1 + (uint64_t)mark->traits[trait] % COLOURS;
}

static char *label_of(const struct mark *mark)
{
	enum trait trait = mark->kind->style.label;
	return trait ? xasprintf("%jd", mark->traits[trait]) : xstrdup("");
}

static json_t *make_row(const struct lane *lane, const struct mark *mark, const char *name)
{
	cleanup_free char *label = label_of(mark);
	double duration = (double)(MIN(mark->to, lane->to) - mark->from) / SECOND;
	double whole_duration = (double)(mark->to - mark->from) / SECOND;
	return json_pack(
		"{so sf sf sf so sI sI so si sI sI sf ss ss ss}", "lane", text_to_json(name),
		"time", (double)mark->from / SECOND, "duration", duration, "whole_duration",
		whole_duration, "class", text_to_json(mark->kind->key.class), "id",
		(json_int_t)mark->traits[TRAIT_ID], "data", (json_int_t)mark->traits[TRAIT_DATA],
		"host", text_to_json(mark->choice->host), "pid", mark->choice->process.pid,
		"thread", (json_int_t)mark->traits[TRAIT_THREAD], "pcpu",
		(json_int_t)mark->traits[TRAIT_PCPU], "height", height_of(lane, mark), "label",
		label, "colour", event_style_colours[colour_of(mark)], "pattern",
		event_style_patterns[mark->kind->style.pattern]);
}

// Draws a line of bars, and under it the labels for which there is room.
static void draw(const struct lane *lane, const char *name, struct buffer *out)
{
	static const char *const bars[] = { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	static const char *const patterns[] = { NULL, "▒", "░", "▯" };
	static const int colours[] = { 0, 33, 208, 35, 167, 99, 37, 178, 169, 245 };
	cleanup_free char *safe = text_for_terminal(name, false);
	cleanup_buffer struct buffer labels = { 0 };
	buffer_printf(out, "%s \033[2m(%zu event%s)\033[0m\n|", safe, lane->events,
		      plural(lane->events));
	for (size_t i = 0; i < lane->profile->display.steps; i++) {
		const struct mark *mark = &lane->steps[i];
		size_t level = 0;
		if (mark->kind && lane->tallest > 0)
			level = (size_t)ceil(8 * height_of(lane, mark) / lane->tallest);
		if (!level) {
			buffer_printf(out, " ");
			continue;
		}
		buffer_printf(out, "\033[38;5;%dm%s\033[0m", colours[colour_of(mark)],
			      patterns[mark->kind->style.pattern] ?: bars[MIN(level, 8)]);
		cleanup_free char *label = label_of(mark);
		if (*label && labels.size <= i && (!i || mark->from != mark[-1].from))
			buffer_printf(&labels, "%*s%s", (int)(i + 1 - labels.size), "", label);
	}
	buffer_printf(out, "|\n%s%s", buffer_text(&labels), labels.size ? "\n" : "");
}

// JavaScript's numbers cannot hold all 64 bits, so the page gets them as texts too.
static json_t *make_page_row(const struct lane *lane, const struct mark *mark, const char *name)
{
	json_t *row = make_row(lane, mark, name);
	json_object_set_new(row, "lane_index", json_integer((json_int_t)lane->index));
	row_show(row, "id", "%jd", mark->traits[TRAIT_ID]);
	row_show(row, "data", "%jd", mark->traits[TRAIT_DATA]);
	return row;
}

// The page gets only the events that some step shows.
static void add_visible_rows(const struct lane *lane, const char *name, struct table *table)
{
	array_each(mark, lane->steps, lane->profile->display.steps) {
		bool is_repeat = mark > lane->steps && mark->from == mark[-1].from;
		if (mark->kind && mark->kind->style.scale > 0 && !is_repeat)
			table_add_row(table, make_page_row(lane, mark, name));
	}
}

static void note_first_time(void *context, const struct group *record, const int64_t *values)
{
	(void)values;
	int64_t *time = context;
	*time = MIN(*time, record->key.time);
}

// Finds when the span's last event ends: at the lane's next event, or else where the data ends.
// It looks ahead in stretches that double, so that it reads little more than it has to.
static struct error *find_last_end(const struct lane *lane, struct query query, int64_t data_end,
				   int64_t *ret)
{
	*ret = data_end;
	query.visit = note_first_time;
	query.context = ret;
	int64_t from = lane->to;
	for (int64_t length = SLICE; from < *ret; length *= 2) {
		cleanup_result struct result result = { 0 };
		query.span = query_subspan(&query, from, from + length);
		TRY(query_run(lane->profile->scope.store, &query, &result));
		from += length;
	}
	return NULL;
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
				       "the lane %s", name);
	if (!err)
		err = query_run(profile->scope.store, &query, &result);
	int64_t last_end = lane->to;
	if (!err && lane->last.kind)
		err = find_last_end(lane, query, result.length, &last_end);
	filter_free(query.filter);
	if (err) {
		err->column = 0;
		return err;
	}
	finish_mark(lane, last_end);
	draw(lane, name, picture);
	array_each(mark, lane->all, lane->count)
		table_add_row(table, make_row(lane, mark, name));
	if (profile->display.is_for_page)
		add_visible_rows(lane, name, table);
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

// Adds the default lane for a group: one for each class of event, and for the scheduler's, for each
// CPU.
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
	else if (has_hosts)
		strings_addf(conditions, "class == SCHED && host == \"%s\" && pcpu == %jd",
			     group->choice->host, group->values[fields.cpu]);
	else
		strings_addf(conditions, "class == SCHED && pcpu == %jd",
			     group->values[fields.cpu]);
}

// The view's condition is its one lane. Without a condition, the lanes are those of setLane, or
// else the defaults. The query for the defaults runs in any case, since it adds the view's
// warnings.
static struct error *choose_lanes(struct profile *profile, struct listing *ret)
{
	struct query *query = &profile->query;
	struct query given = *query;
	cleanup_result struct result result = { 0 };
	struct event_fields fields = find_event_fields(query->collector);
	query->grouping =
		(struct grouping){ .who = WHO_HOST, .fields = 1 << fields.class | 1 << fields.cpu };
	query->filter = NULL;
	query->span.given = false;
	struct error *err = profile_run(profile, &result);
	*query = given;
	TRY(err);
	if (!profile->subject.condition)
		TRY(catalog_lanes(profile->scope.store, ret));

	cleanup_strings struct strings conditions = { 0 };
	if (profile->subject.condition)
		strings_add(&conditions, profile->subject.condition);
	else if (!ret->count)
		array_each(group, result.groups, result.count)
			add_default(&conditions, query, *group);
	strings_sort_unique(&conditions);
	array_each(condition, conditions.items, conditions.count)
		array_push(ret->items, ret->count,
			   { .text = { xstrdup(""), xstrdup(*condition) } });
	return NULL;
}

static struct error *make(struct profile *profile, struct table *table)
{
	cleanup_listing struct listing lanes = { 0 };
	cleanup_listing struct listing styles = { 0 };
	cleanup_result struct result span = { 0 };
	TRY(choose_lanes(profile, &lanes));
	TRY(catalog_styles(profile->scope.store, &styles));
	TRY(query_find_span(profile->scope.store, &profile->query, &span));
	int64_t steps = (int64_t)profile->display.steps;
	int64_t step = MAX((span.to - span.from + steps - 1) / steps, 1);
	cleanup_free char *each = duration_format(step);
	table->title = xasprintf("%s: %g s to %g s, each %s", profile->query.collector->name,
				 (double)span.from / SECOND, (double)span.to / SECOND, each);
	table->about = json_pack("{sf sf s[]}", "from", (double)span.from / SECOND, "to",
				 (double)span.to / SECOND, "lanes");
	if (lanes.count > MOST_LANES)
		table->footer =
			xasprintf("%zu more lanes; choose with setLane", lanes.count - MOST_LANES);

	cleanup_buffer struct buffer picture = { 0 };
	array_each(defined, lanes.items, MIN(lanes.count, MOST_LANES)) {
		struct lane lane = { .profile = profile,
				     .styles = &styles,
				     .from = span.from,
				     .to = span.to,
				     .step = step,
				     .index = defined - lanes.items,
				     .steps = xcalloc(steps, sizeof(struct mark)),
				     .fields = find_event_fields(profile->query.collector) };
		struct error *err = add_lane(&lane, defined, table, &picture);
		hash_free(lane.kinds, free);
		free(lane.steps);
		free(lane.all);
		TRY(err);
	}
	table->picture = buffer_take(&picture);
	return profile_describe_clocks(profile, table);
}

static bool accepts(const struct profile *profile, const struct shape_arguments *arguments)
{
	return profile->subject.is_named && !arguments->is_grouped;
}

static struct error *prepare(struct profile *profile, const struct shape_arguments *arguments)
{
	grouping_as_trace(&profile->query);
	profile->display.steps = arguments->steps ?: DEFAULT_STEPS;
	return NULL;
}

const struct shape shape_lanes = {
	.modifier = "timeline",
	.kinds = KIND(EXPSH_EVENTS),
	.make = make,
	.accepts = accepts,
	.priority = -1,
	.prepare = prepare,
	.page_tab = "lanes",
};
