// -v changes: the metrics, logs and functions that differ most in a span from the rest of the run.

#include <math.h>

#include "base/aggregate.h"
#include "base/clock.h"
#include "cli/common/text.h"
#include "cli/views/metrics.h"
#include "cli/views/row_picker.h"
#include "cli/views/rows.h"

// A difference is weighed against the two sides' own scatter, plus this share of the larger side:
// so no score is above 20, and a small change of what is steady does not come first.
#define FLOOR 0.05
// For a function, this share of all functions is added too, so that one stray sample is no change.
#define SHARE_OF_ALL 0.02
enum {
	STEPS = 200
};

// Weighted sums, which give a mean and a standard deviation.
struct moments {
	double weight, sum, squares;
};

struct sides {
	struct moments inside, outside; // the span
};

struct difference {
	json_t *row;
	double score;
	bool is_innermost; // of functions with equal scores, such a one says most
};

struct ranking {
	struct profile *profile;
	struct result span;
	struct query whole; // the view's query, as a model for others
	struct trend *trends;
	struct difference *items;
	size_t count;
};

static void add(struct moments *moments, double weight, double value)
{
	moments->weight += weight;
	moments->sum += weight * value;
	moments->squares += weight * value * value;
}

static double mean_of(const struct moments *moments)
{
	return moments->sum / moments->weight;
}

static double scatter_of(const struct moments *moments)
{
	return sqrt(fmax(moments->squares / moments->weight - pow(mean_of(moments), 2), 0));
}

// Scores a difference, and adds it to the ranking unless it is tiny. Takes ownership of the row.
static void propose(struct ranking *ranking, json_t *row, const struct sides *sides,
		    const char *unit, double floor, bool is_innermost)
{
	double inside = mean_of(&sides->inside);
	double outside = mean_of(&sides->outside);
	double score =
		fabs(inside - outside) / (scatter_of(&sides->inside) + scatter_of(&sides->outside) +
					  FLOOR * fmax(fabs(inside), fabs(outside)) + floor);
	if (!(score > 0.01)) {
		json_decref(row);
		return;
	}
	row_set_text(row, "unit", unit);
	metrics_set_value(row, "inside", unit, inside);
	metrics_set_value(row, "outside", unit, outside);
	score = round(100 * score) / 100;
	json_object_set_new(row, "score", json_real(score));
	array_push(ranking->items, ranking->count, { row, score, is_innermost });
}

// A gauge that only ever grows is a counter that nobody declared, and is compared by its rate.
struct trend {
	struct sides level, rate;
	struct reading last;
	size_t rises, falls;
};

static void add_reading(const struct result *span, struct sides *sides,
			const struct reading *reading)
{
	double inside = reading_weight(reading, span->from, span->to);
	add(&sides->inside, inside, reading->value);
	add(&sides->outside, reading_weight(reading, span->begin, span->length) - inside,
	    reading->value);
}

static void visit(void *context, const struct reading *reading)
{
	struct ranking *ranking = context;
	struct trend *trend = &ranking->trends[reading->metric->index];
	struct reading rate = { .time = reading->time, .span = reading->time - trend->last.time };
	add_reading(&ranking->span, &trend->level, reading);
	if (trend->last.metric && rate.span > 0) {
		rate.value = (reading->value - trend->last.value) * SECOND / (double)rate.span;
		if (rate.value > 0)
			trend->rises++;
		else if (rate.value < 0)
			trend->falls++;
		add_reading(&ranking->span, &trend->rate, &rate);
	}
	trend->last = *reading;
}

static struct error *rank_metrics(struct ranking *ranking)
{
	const struct profile *profile = ranking->profile;
	struct readings_request request = metrics_request(profile);
	request.visit = visit;
	request.context = ranking;
	cleanup_metrics struct metrics metrics = { 0 };
	TRY(readings_choose(profile->scope.store, &request, &metrics));
	cleanup_free struct trend *trends = xcalloc(HASH_COUNT(metrics.table), sizeof(*trends));
	ranking->trends = trends;
	TRY(readings_scan(profile->scope.store, &request, &metrics,
			  &(struct result){ .first = ranking->span.first,
					    .from = ranking->span.begin,
					    .to = ranking->span.length,
					    .begin = ranking->span.begin,
					    .length = ranking->span.length }));
	hash_each(metric, metrics.table) {
		const struct trend *trend = &trends[metric->index];
		bool is_rate = !metric->is_counter && trend->rises > 2 && !trend->falls;
		cleanup_free char *unit = xasprintf("%s%s", metric->unit, is_rate ? "/s" : "");
		json_t *row = metrics_name(profile, metric);
		json_object_update_new(row, json_pack("{ss so}", "kind", "metric", "name",
						      text_to_json(metric->name)));
		propose(ranking, row, is_rate ? &trend->rate : &trend->level, unit, 0, false);
	}
	return NULL;
}

// Adds to ret[step] the seconds of each step in which the collector was on for any chosen thread.
static void measure_coverage(const struct query *query, const struct result *result,
			     const struct listing *coverage, double *ret)
{
	int64_t reached = result->from;
	array_each(item, coverage->items, coverage->count) {
		struct chosen *chosen;
		HASH_FIND(hh, result->chosen, &item->number[1], sizeof(int64_t), chosen);
		if (!chosen || item->number[0] != query->collector->id)
			continue;
		int64_t from = MAX(item->number[2], result->first + reached) - result->first;
		int64_t to = MAX(item->number[3], result->first + result->from) - result->first;
		to = MIN(to, result->to);
		while (from < to) {
			int64_t step = (from - result->from) / result->step;
			reached = MIN(to, result->from + (step + 1) * result->step);
			ret[step] += (double)(reached - from) / SECOND;
			from = reached;
		}
	}
}

// A function on one host; or, for a collector that records no code, all events of one host.
struct subject {
	char *key;
	json_t *row;
	struct sides sides;
	bool is_innermost;
	UT_hash_handle hh;
};

static struct subject *get_subject(struct subject **table, const struct query *query,
				   const struct group *group)
{
	const struct code *code = group->key.code;
	const char *name = code ? code->function : query->collector->fields[query->order].name;
	const char *object = code ? code->object : "";
	cleanup_free char *key = xasprintf("%s\n%s\n%jd", name, object, group->key.who);
	struct subject *subject;
	HASH_FIND_STR(*table, key, subject);
	if (subject)
		return subject;
	subject = NEW(struct subject, .key = take_ptr(key),
		      .row = json_pack("{ss so so so so}", "kind", code ? "function" : "events",
				       "collector", text_to_json(query->collector->name), "host",
				       text_to_json(group->choice->host), "name",
				       text_to_json(name), "instance", text_to_json(object)));
	HASH_ADD_STR(*table, key, subject);
	return subject;
}

struct stretch {
	int64_t from, to;
	bool is_inside;
};

// Adds one stretch of time to each subject, and to the sums over all subjects.
static struct error *add_stretch(struct ranking *ranking, struct query *query,
				 const struct stretch *stretch, const struct listing *coverage,
				 struct subject **subjects, struct sides *all)
{
	query->span = query_subspan(query, stretch->from, stretch->to);
	cleanup_result struct result result = { 0 };
	TRY(query_run(ranking->profile->scope.store, query, &result));
	cleanup_free double *seconds = xcalloc(result.step_count, sizeof(*seconds));
	measure_coverage(query, &result, coverage, seconds);
	double scale = field_units_a_second(&query->collector->fields[query->order]) ?: 1;
	struct moments *total = stretch->is_inside ? &all->inside : &all->outside;
	array_each(each, seconds, result.step_count)
		total->weight += *each;
	total->sum += (double)result.totals[query->order] / scale;
	array_each(group, result.groups, result.count) {
		struct subject *subject = get_subject(subjects, query, *group);
		if ((*group)->has_own)
			subject->is_innermost = true;
		if (!(*group)->series)
			continue;
		struct moments *side =
			stretch->is_inside ? &subject->sides.inside : &subject->sides.outside;
		for (size_t i = 0; i < result.step_count; i++)
			if (seconds[i] > 0)
				add(side, seconds[i],
				    (double)(*group)->series[i].value / scale / seconds[i]);
	}
	return NULL;
}

static struct error *rank_collector(struct ranking *ranking, const struct collector *collector,
				    const struct listing *coverage)
{
	const struct field *field = &collector->fields[collector->views->order];
	if (!aggregate_adds_up(field->aggregate) || collector->kind == EXPSH_READINGS)
		return NULL;
	bool has_code = collector->is_sampled || collector->keeps_stacks;
	struct query query = ranking->whole;
	query.collector = collector;
	query.order = collector->views->order;
	query.by_inclusive = collector->keeps_stacks;
	query.grouping = (struct grouping){ .code = has_code ? CODE_FUNCTION : CODE_NONE,
					    .who = WHO_HOST,
					    .series = STEPS };
	query.least_step = MIN(ranking->span.to - ranking->span.from, 5 * SECOND) / 5;
	const struct result *span = &ranking->span;
	const struct stretch stretches[] = { { span->begin, span->from, false },
					     { span->from, span->to, true },
					     { span->to, span->length, false } };
	struct subject *subjects = NULL;
	struct sides all = { 0 };
	struct error *err = NULL;
	for (size_t i = 0; i < LENGTH(stretches) && !err; i++)
		err = add_stretch(ranking, &query, &stretches[i], coverage, &subjects, &all);
	cleanup_free char *unit = xasprintf("%s/s", rows_unit(field));
	double floor = 0;
	if (has_code)
		floor = SHARE_OF_ALL * fmax(mean_of(&all.inside), mean_of(&all.outside)) /
			(double)ranking->profile->scope.hosts.count;
	hash_each(subject, subjects) {
		// Time in which a function has no data counts too, as zero.
		subject->sides.inside.weight = all.inside.weight;
		subject->sides.outside.weight = all.outside.weight;
		propose(ranking, subject->row, &subject->sides, unit, floor, subject->is_innermost);
		free(subject->key);
	}
	hash_free(subjects, free);
	TRY(err);
	return profile_warn_of_gaps(ranking->profile, collector);
}

static int compare_changes(const void *first, const void *second)
{
	const struct difference *a = first, *b = second;
	if (a->score != b->score)
		return COMPARE(b->score, a->score);
	if (a->is_innermost != b->is_innermost)
		return a->is_innermost ? -1 : 1;
	return strcmp(json_string_value(json_object_get(a->row, "name")),
		      json_string_value(json_object_get(b->row, "name")));
}

static struct error *rank_all(struct ranking *ranking)
{
	struct profile *profile = ranking->profile;
	cleanup_listing struct listing coverage = { 0 };
	TRY(query_find_span(profile->scope.store, &profile->query, &ranking->span));
	TRY(catalog_coverage(profile->scope.store, &coverage));
	if (ranking->span.from == ranking->span.to ||
	    (ranking->span.from == ranking->span.begin && ranking->span.to == ranking->span.length))
		return error_new(
			"-v changes needs a span that is a part of the run, as in -I 2s:5s");
	if (profile->subject.is_every_metric || collector_has_readings(profile->query.collector))
		TRY(rank_metrics(ranking));
	if (profile->readings.names)
		return NULL;
	array_each(collector, profile->scope.collectors, profile->query.collector_count)
		if (!profile->subject.is_named || *collector == profile->query.collector)
			TRY(rank_collector(ranking, *collector, &coverage));
	return NULL;
}

static bool is_of_function(const struct difference *change)
{
	return !strcmp(json_string_value(json_object_get(change->row, "kind")), "function");
}

// Moves the best rows into the table, and frees the others. Functions get half of the limit and the
// rest gets half, and each may use what the other leaves.
static void take_best(struct ranking *ranking, struct table *table)
{
	size_t functions = 0;
	array_each(change, ranking->items, ranking->count)
		if (is_of_function(change))
			functions++;
	size_t others = ranking->count - functions;
	size_t limit = ranking->profile->display.limit ?: SIZE_MAX;
	size_t room_for_functions = limit - MIN(others, limit - limit / 2);
	size_t room_for_others = limit - MIN(functions, limit / 2);
	array_each(change, ranking->items, ranking->count) {
		size_t *room = is_of_function(change) ? &room_for_functions : &room_for_others;
		if (*room > 0) {
			--*room;
			table_add_row(table, change->row);
		} else {
			json_decref(change->row);
		}
	}
}

static void take_picked(struct ranking *ranking, struct table *table)
{
	struct row_picker picker = { .display = &ranking->profile->display, .table = table };
	array_each(change, ranking->items, ranking->count)
		row_picker_offer(&picker, change->row);
	row_picker_finish(&picker);
}

static struct error *make(struct profile *profile, struct table *table)
{

	struct ranking ranking = { .profile = profile, .whole = profile->query };
	table_add_columns(table, "#score name instance host collector #inside #outside");
	struct error *err = rank_all(&ranking);
	array_sort(ranking.items, ranking.count, sizeof(*ranking.items), compare_changes);
	if (row_picker_is_needed(&profile->display))
		take_picked(&ranking, table);
	else
		take_best(&ranking, table);
	free(ranking.items);
	TRY(err);
	TRY(metrics_describe(profile, &ranking.span, table));
	free(table->title);
	table->title =
		xasprintf("What changed from %.1f s to %.1f s, against the rest of the run",
			  (double)ranking.span.from / SECOND, (double)ranking.span.to / SECOND);
	return NULL;
}

static struct error *prepare(struct profile *profile, const struct shape_arguments *arguments)
{
	(void)arguments;
	if (!profile->subject.is_named)
		profile->subject.is_every_metric = true;
	return NULL;
}

const struct shape shape_changes = {
	.modifier = "changes",
	.summary = "with -I: the metrics and functions that differ most in that span",
	.kinds = ANY_KIND,
	.input = SHAPE_OF_READINGS,
	.make = make,
	.priority = 1,
	.prepare = prepare,
	.takes_search = true,
	.takes_sort = true,
};
