// The values on one side of a comparison of readings, lines or aggregations.
#include "cli/views/side_values.h"

#include <string.h>

#include "cli/common/text.h"
#include "cli/views/metrics.h"

struct mean {
	double weight, sum;
};

struct readings_scan {
	const struct result *span;
	struct mean *means; // by each metric's index
	json_t *lines;	    // their number, by host
};

static void add_reading(void *context, const struct reading *reading)
{
	const struct readings_scan *scan = context;
	struct mean *mean = &scan->means[reading->metric->index];
	double weight = reading_weight(reading, scan->span->from, scan->span->to);
	mean->weight += weight;
	mean->sum += weight * reading->value;
}

// `counts` is an object with a number for each key.
static void count_once_more(json_t *counts, const char *key)
{
	json_int_t count = json_integer_value(json_object_get(counts, key));
	json_object_set_new_nocheck(counts, key, json_integer(count + 1));
}

static void count_line(void *context, const struct reading *line)
{
	const struct readings_scan *scan = context;
	count_once_more(scan->lines, line->host);
}

static void add_line_counts(const struct profile *profile, json_t *lines, struct side_values *ret)
{
	const char *host;
	json_t *count;
	json_object_foreach(lines, host, count) {
		json_t *names = json_pack("{so ss ss ss so}", "host", text_to_json(host), "metric",
					  "lines", "instance", "", "unit", "count", "collector",
					  text_to_json(profile->query.collector->name));
		array_push(ret->items, ret->count,
			   { .names = names, .value = json_number_value(count), .adds_up = true });
	}
}

static char *name_on_host(const struct metric *metric)
{
	return xasprintf("%s\n%s\n%s", metric->host, metric->name, metric->instance);
}

static void add_means(const struct profile *profile, const struct metrics *metrics,
		      const struct mean *means, struct side_values *ret)
{
	cleanup_json json_t *uses = json_object();
	hash_each(metric, metrics->table) {
		cleanup_free char *name = name_on_host(metric);
		count_once_more(uses, name);
	}
	hash_each(metric, metrics->table) {
		const struct mean *mean = &means[metric->index];
		if (mean->weight <= 0)
			continue;
		cleanup_free char *name = name_on_host(metric);
		array_push(ret->items, ret->count,
			   { .names = metrics_name(profile, metric),
			     .needs_collector = json_integer_value(json_object_get(uses, name)) > 1,
			     .value = mean->sum / mean->weight });
	}
}

static struct error *read_readings(struct profile *profile, struct side_values *ret)
{
	struct store *store = profile->scope.store;
	struct readings_request request = metrics_request(profile);
	cleanup_result struct result span = { 0 };
	cleanup_metrics struct metrics metrics = { 0 };
	TRY(query_find_span(store, &profile->query, &span));
	TRY(readings_choose(store, &request, &metrics));

	cleanup_free struct mean *means = xcalloc(HASH_COUNT(metrics.table), sizeof(*means));
	cleanup_json json_t *lines = json_object();
	struct readings_scan scan = { .span = &span, .means = means, .lines = lines };
	request.context = &scan;
	request.visit = add_reading;
	TRY(readings_scan(store, &request, &metrics, &span));
	if (metrics_include_lines(profile)) {
		request.visit = count_line;
		TRY(readings_scan_lines(store, &request, &metrics, &span));
	}

	add_line_counts(profile, lines, ret);
	add_means(profile, &metrics, means, ret);
	// The table is only for the warnings, which say so if it has no row.
	cleanup_table struct table described = { 0 };
	if (ret->count)
		table_add_row(&described, json_object());
	return metrics_describe(profile, &span, &described);
}

// Probes' ids differ between experiments, so probes are matched by their order.
static size_t find_place(const struct profile *profile, json_int_t id)
{
	if (!profile->subject.is_every_probe)
		return 1;
	size_t place = 0;
	array_each(collector, profile->scope.collectors, profile->query.collector_count) {
		if ((*collector)->kind != EXPSH_AGGREGATIONS)
			continue;
		place++;
		if (collector_probe_id(*collector) == id)
			break;
	}
	return place;
}

static void add_aggregation(const struct profile *profile, json_t *row, struct side_values *ret)
{
	const json_t *value = json_object_get(row, "value");
	const char *kind = json_string_value(json_object_get(row, "kind"));
	size_t probe = find_place(profile, json_integer_value(json_object_get(row, "probe")));
	cleanup_json json_t *names = json_copy(row);
	json_object_del(names, "value");
	if (!json_is_array(value)) {
		bool adds_up = !strcmp(kind, "count") || !strcmp(kind, "sum");
		array_push(ret->items, ret->count,
			   { .names = json_incref(names),
			     .probe = probe,
			     .value = json_number_value(value),
			     .adds_up = adds_up });
		return;
	}
	for (size_t i = 0; i < json_array_size(value); i++) {
		const json_t *bucket = json_array_get(value, i);
		json_t *bucket_names = json_copy(names);
		json_object_set(bucket_names, "from", json_object_get(bucket, "from"));
		double count = json_number_value(json_object_get(bucket, "count"));
		array_push(
			ret->items, ret->count,
			{ .names = bucket_names, .probe = probe, .value = count, .adds_up = true });
	}
}

// Takes them from the rows that the view itself gives to programs.
static struct error *read_aggregations(struct profile *profile, struct side_values *ret)
{
	struct view_display display = profile->display;
	const struct collector *chosen = profile->query.collector;
	profile->display = (struct view_display){ 0 };
	cleanup_table struct table table = { 0 };
	struct error *err = profile->shape->make(profile, &table);
	profile->display = display;
	profile->query.collector = chosen;
	TRY(err);
	for (size_t i = 0; i < json_array_size(table.rows); i++)
		add_aggregation(profile, json_array_get(table.rows, i), ret);
	return NULL;
}

struct error *side_values_read(struct profile *profile, struct side_values *ret)
{
	if (profile->shape->input == SHAPE_OF_READINGS)
		return read_readings(profile, ret);
	return read_aggregations(profile, ret);
}

void side_values_clear(struct side_values *values)
{
	array_each(value, values->items, values->count)
		json_decref(value->names);
	free(values->items);
}
