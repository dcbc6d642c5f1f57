// list -v metrics: the fields of collectors, and the metrics of hosts and services.
#include "base/numbers.h"
#include "cli/experiment/collectors.h"
#include "cli/experiment/types.h"
#include "cli/lists/lists.h"
#include "cli/views/profile.h"
#include "collectors/builtin.h"

struct described {
	const char *collector, *name, *unit, *help, *instances;
	bool is_counter;
};

// A collector's name stands for its first view, unless it is the word for all readings.
static const char *own_view(const char *collector)
{
	if (strcmp(collector, VIEW_OF_ALL_READINGS) != 0)
		return collector;
	return builtin_collector(builtin_default(USE_READINGS))->views->name;
}

static void add(struct table *table, const char *prefix, const struct described *metric)
{
	if (strcasecmp(prefix, metric->collector) != 0 && !number_is_among(prefix, metric->name))
		return;
	table_add_row(table,
		      json_pack("{so so ss so so s[so] so}", "collector",
				text_to_json(metric->collector), "name", text_to_json(metric->name),
				"kind", metric->is_counter ? "counter" : "gauge", "unit",
				text_to_json(metric->unit), "instances",
				text_to_json(metric->instances), "views", VIEW_OF_ALL_READINGS,
				text_to_json(own_view(metric->collector)), "summary",
				text_to_json(metric->help)));
}

// Adds the metrics that collectors list in their descriptions, and appends their names to `names`.
static void add_known(struct invocation *call, const char *prefix, struct strings *names)
{
	const struct types *types = &call->shell->workspace.types;
	array_each(type, types->items, types->count) {
		array_each(each, type->description->metrics, type->description->n_metrics) {
			const Wire__Metric *metric = *each;
			const struct described described = {
				.collector = type->model->name,
				.name = metric->name,
				.unit = metric->unit,
				.help = metric->help,
				.instances = metric->instance,
				.is_counter = metric->is_counter,
			};
			add(&call->table, prefix, &described);
			strings_add(names, metric->name);
		}
	}
}

static struct error *add_readings(struct invocation *call, const char *prefix)
{
	struct experiment *experiment = call->experiment;
	cleanup_strings struct strings known = { 0 };
	cleanup_listing struct listing found = { 0 };
	add_known(call, prefix, &known);
	if (!experiment)
		return NULL;
	TRY(experiment_flush(experiment));
	TRY(experiment_list(experiment, catalog_metrics, &found));
	array_each(item, found.items, found.count) {
		int64_t collector_id = item->number[0];
		int64_t instance_count = item->number[2];
		if (collector_id <= 0 || (uint64_t)collector_id > experiment->collector_count ||
		    strings_contain(&known, item->text[0]))
			continue;
		cleanup_free char *instances = xasprintf("%jd", instance_count);
		const struct described described = {
			.collector = experiment->collectors[collector_id - 1]->name,
			.name = item->text[0],
			.unit = item->text[1],
			.help = item->text[2],
			.instances = instance_count > 1 ? instances : "",
			.is_counter = item->number[1] > 0,
		};
		add(&call->table, prefix, &described);
	}
	return NULL;
}

static bool has_only_readings(const struct experiment *experiment)
{
	if (!experiment || !experiment->collector_count)
		return false;
	array_each(collector, experiment->collectors, experiment->collector_count)
		if (!collector_has_readings(*collector))
			return false;
	return true;
}

struct error *list_metrics(struct invocation *call)
{
	const struct experiment *experiment = call->experiment;
	const char *only = call_operand(call);
	if (only || has_only_readings(experiment))
		TRY(add_readings(call, only ?: "*"));
	bool names_collector = only && (builtin_collector(only) ||
					(experiment && collectors_find(experiment, only)));
	if (only && !call->table.rows && !names_collector) {
		cleanup_free char *prefixes =
			number_widen_to_prefixes(only, &(struct strings){ 0 });
		TRY(add_readings(call, prefixes));
	}
	if (!call->table.rows)
		return list_fields(call);
	table_add_columns(&call->table, "name kind unit instances summary");
	return NULL;
}
