// What the views of metrics share, and that of single readings and lines.
#include "cli/views/metrics.h"

#include "base/clock.h"
#include "cli/common/text.h"
#include "cli/views/units.h"

struct readings_request metrics_request(const struct profile *profile)
{
	return (struct readings_request){
		&profile->query, profile->is_every_metric ? 0 : profile->query.collector->id,
		profile->metric_names, profile->reading_filter, .as_rates = profile->as_rates
	};
}

json_t *metrics_name(const struct profile *profile, const struct metric *metric)
{
	return json_pack("{so so so so so}", "host", text_to_json(metric->host), "metric",
			 text_to_json(metric->name), "instance", text_to_json(metric->instance),
			 "unit", text_to_json(metric->unit), "collector",
			 text_to_json(profile->collectors[metric->collector - 1]->name));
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
	const char *name = profile->is_every_metric ? "metrics" : chosen->name;
	table->title = xasprintf("%s: %.1f s to %.1f s", name, (double)span->from / SECOND,
				 (double)span->to / SECOND);
	table->about = json_pack("{so sf sf sf sf}", "collector", text_to_json(name), "from",
				 (double)span->from / SECOND, "to", (double)span->to / SECOND,
				 "step", (double)span->step / SECOND, "epoch",
				 ((double)profile->origin + (double)span->first) / SECOND);
	if (!json_array_size(table->rows))
		strings_addf(&profile->warnings, "%s has no data%s%s%s", name,
			     profile->metric_names ? " of those names" : "",
			     profile->query.span.given ? " in this span" : "",
			     profile->reading_filter ? " where that holds" : "");
	array_each(collector, profile->collectors, profile->query.collector_count)
		if (*collector == chosen ||
		    (profile->is_every_metric && collector_has_readings(*collector)))
			TRY(profile_warn_of_gaps(profile, *collector));
	return profile_describe_clocks(profile, table);
}

// With a limit it is a ring, which keeps the last.
struct saved_views {
	struct reading *items;
	size_t count, seen, limit;
};

static void keep(void *context, const struct reading *reading)
{
	struct saved_views *kept = context;
	struct reading *place = kept->count < kept->limit
					? array_push(kept->items, kept->count, { 0 })
					: &kept->items[kept->seen % kept->limit];
	free((char *)place->text);
	*place = *reading;
	place->text = reading->text ? xstrdup(reading->text) : NULL;
	kept->seen++;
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

struct error *metrics_fill_singly(struct profile *profile, struct table *table)
{
	bool of_lines = profile->shape == SHAPE_LINES;
	struct saved_views kept = { .limit = profile->limit ?: SIZE_MAX };
	struct readings_request request = metrics_request(profile);
	request.visit = keep;
	request.context = &kept;
	cleanup_metrics struct metrics metrics = { 0 };
	cleanup_result struct result span = { 0 };
	struct error *err = query_find_span(profile->store, &profile->query, &span) ?: readings_choose(profile->store, &request, &metrics) ?: (of_lines ? readings_scan_lines : readings_scan)(profile->store, &request, &metrics, &span);
	for (size_t i = kept.seen - kept.count; i < kept.seen; i++) {
		const struct reading *reading = &kept.items[i % kept.limit];
		table_add_row(table, make_row(profile, reading));
		free((char *)reading->text);
	}
	free(kept.items);
	table_add_columns(table,
			  of_lines ? "@time host text" : "@time host metric instance #value");
	if (kept.seen > kept.count)
		table->footer = xasprintf("The last %zu of %zu; --rows 0 shows all.", kept.count,
					  kept.seen);
	return err ?: metrics_describe(profile, &span, table);
}
