// What the shapes of readings have in common.
#include "cli/views/metrics.h"

#include "base/clock.h"
#include "cli/common/text.h"
#include "cli/views/row_picker.h"
#include "cli/views/tables/units.h"

struct readings_request metrics_request(const struct profile *profile)
{
	return (struct readings_request){
		.query = &profile->query,
		.collector = profile->subject.is_every_metric ? 0 : profile->query.collector->id,
		.names = profile->readings.names,
		.condition = profile->readings.filter,
		.as_rates = profile->readings.as_rates,
	};
}

bool metrics_include_lines(const struct profile *profile)
{
	return profile->query.collector->kind == EXPSH_LINES && !profile->subject.is_every_metric &&
	       !profile->readings.names && !profile->readings.only_numbers;
}

json_t *metrics_name(const struct profile *profile, const struct metric *metric)
{
	return json_pack("{so so so so so}", "host", text_to_json(metric->host), "metric",
			 text_to_json(metric->name), "instance", text_to_json(metric->instance),
			 "unit", text_to_json(metric->unit), "collector",
			 text_to_json(profile->scope.collectors[metric->collector - 1]->name));
}

void metrics_set_value(json_t *row, const char *key, const char *unit, double value)
{
	cleanup_free char *text = units_describe(unit, value);
	json_object_set_new(row, key, json_real(value) ?: json_null());
	row_show(row, key, "%s", text);
}

struct error *metrics_describe(struct profile *profile, const struct result *span,
			       struct table *table)
{
	const struct collector *chosen = profile->query.collector;
	const char *name = profile->subject.is_every_metric ? "metrics" : chosen->name;
	table->title = xasprintf("%s: %.1f s to %.1f s", name, (double)span->from / SECOND,
				 (double)span->to / SECOND);
	table->about = json_pack("{so sf sf sf sf}", "collector", text_to_json(name), "from",
				 (double)span->from / SECOND, "to", (double)span->to / SECOND,
				 "step", (double)span->step / SECOND, "epoch",
				 ((double)profile->scope.origin + (double)span->first) / SECOND);
	if (!json_array_size(table->rows) && !profile->display.search)
		strings_addf(&profile->warnings, "%s has no data%s%s%s", name,
			     profile->readings.names ? " of those names" : "",
			     profile->query.span.given ? " in this span" : "",
			     profile->readings.filter ? " where that holds" : "");
	array_each(collector, profile->scope.collectors, profile->query.collector_count)
		if (*collector == chosen ||
		    (profile->subject.is_every_metric && collector_has_readings(*collector)))
			TRY(profile_warn_of_gaps(profile, *collector));
	return profile_describe_clocks(profile, table);
}

// A ring that holds the last readings, up to a limit. It owns their texts.
struct latest_readings {
	struct reading *items;
	size_t count, seen, limit;
};

static void keep(void *context, const struct reading *reading)
{
	struct latest_readings *latest = context;
	if (latest->count < latest->limit)
		array_push(latest->items, latest->count, { 0 });
	struct reading *place = &latest->items[latest->seen % latest->limit];
	free((char *)place->text);
	*place = *reading;
	place->text = reading->text ? xstrdup(reading->text) : NULL;
	latest->seen++;
}

static json_t *make_row(const struct profile *profile, const struct reading *reading)
{
	json_t *row = json_pack("{sf so}", "time", (double)reading->time / SECOND, "host",
				text_to_json(reading->host));
	row_show(row, "time", "%.3f", (double)reading->time / SECOND);
	if (reading->text)
		row_set_text(row, "text", reading->text);
	if (reading->metric) {
		json_object_update_new(row, metrics_name(profile, reading->metric));
		metrics_set_value(row, "value", reading->metric->unit, reading->value);
	}
	if (reading->span)
		json_object_set_new(row, "span", json_real((double)reading->span / SECOND));
	return row;
}

struct picked_readings {
	const struct profile *profile;
	struct row_picker picker;
};

static void offer(void *context, const struct reading *reading)
{
	struct picked_readings *picked = context;
	row_picker_offer(&picked->picker, make_row(picked->profile, reading));
}

struct error *metrics_list_latest(struct profile *profile, typeof(readings_scan) *scan,
				  struct table *table)
{
	// The ring is the quicker of the two, since it makes rows only of the readings it keeps.
	struct latest_readings latest = { .limit = profile->display.limit ?: SIZE_MAX };
	struct picked_readings picked = {
		profile, { .display = &profile->display, .table = table, .keeps_last = true }
	};
	struct readings_request request = metrics_request(profile);
	request.visit = keep;
	request.context = &latest;
	if (row_picker_is_needed(&profile->display)) {
		request.visit = offer;
		request.context = &picked;
	}
	cleanup_metrics struct metrics metrics = { 0 };
	cleanup_result struct result span = { 0 };
	TRY(query_find_span(profile->scope.store, &profile->query, &span));
	TRY(readings_choose(profile->scope.store, &request, &metrics));
	struct error *err = scan(profile->scope.store, &request, &metrics, &span);
	for (size_t i = latest.seen - latest.count; i < latest.seen; i++) {
		const struct reading *reading = &latest.items[i % latest.limit];
		table_add_row(table, make_row(profile, reading));
		free((char *)reading->text);
	}
	free(latest.items);
	row_picker_finish(&picked.picker);
	TRY(err);
	if (latest.seen > latest.count)
		table->footer = xasprintf("The last %zu of %zu; --rows 0 shows all.", latest.count,
					  latest.seen);
	return metrics_describe(profile, &span, table);
}
