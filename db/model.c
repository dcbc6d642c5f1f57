// What an experiment is made of.
#include "db/model.h"
#include "base/aggregate.h"

double field_units_a_second(const struct field *field)
{
	if (!strcmp(field->unit, "ns"))
		return 1e9;
	if (!strcmp(field->unit, "us"))
		return 1e6;
	if (!strcmp(field->unit, "ms"))
		return 1e3;
	return 0;
}

bool field_is_whole(const struct field *field)
{
	return field->aggregate != EXPSH_GAUGE && !field_units_a_second(field);
}

size_t collector_gauge_readings(const struct collector *collector)
{
	return collector->field_count - 1;
}

double collector_value(const struct collector *collector, const int64_t *values, size_t field)
{
	double value = (double)values[field];
	double units_a_second = field_units_a_second(&collector->fields[field]);
	if (units_a_second > 0)
		value /= units_a_second;
	int64_t readings = values[collector_gauge_readings(collector)];
	if (collector->fields[field].aggregate == EXPSH_GAUGE && readings)
		value /= (double)readings;
	return value;
}

void collector_combine(const struct collector *collector, int64_t *into, bool is_first,
		       const int64_t *values)
{
	for (size_t i = 0; i < collector->field_count; i++) {
		if (is_first)
			into[i] = values[i];
		else
			into[i] = aggregate_combine(collector->fields[i].aggregate, into[i],
						    values[i]);
	}
}

bool collector_is_probe(const struct collector *collector)
{
	return collector_probe_id(collector) != 0;
}

uint32_t collector_probe_id(const struct collector *collector)
{
	const char *at = strchr(collector->name, '@');
	if (collector->kind != EXPSH_AGGREGATIONS || !at)
		return 0;
	return strtoul(at + 1, NULL, 10);
}

const char *collector_param(const struct collector *collector, const char *name)
{
	array_each(param, collector->params, collector->param_count)
		if (!strcmp(param->name, name))
			return param->value;
	return "";
}

static void add_fields(struct collector *collector, const struct collector *from)
{
	array_each(field, from->fields, from->field_count)
		array_push(collector->fields, collector->field_count,
			   { .name = xstrdup(field->name),
			     .unit = xstrdup(field->unit),
			     .summary = xstrdup(field->summary),
			     .aggregate = field->aggregate,
			     .is_text = field->is_text,
			     .role = field->role });
}

struct collector *collector_copy_fields(const struct collector *from)
{
	struct collector *made = NEW(struct collector, .id = from->id);
	add_fields(made, from);
	return made;
}

struct collector *collector_copy(const struct collector *from)
{
	struct collector *made =
		NEW(struct collector, .id = from->id, .name = xstrdup(from->name),
		    .type = xstrdup(from->type), .summary = xstrdup(from->summary),
		    .covers_all = from->covers_all, .keeps_events = from->keeps_events,
		    .keeps_stacks = from->keeps_stacks, .is_sampled = from->is_sampled,
		    .for_hosts = from->for_hosts, .kind = from->kind,
		    .headlines = xstrdup(from->headlines));
	add_fields(made, from);
	array_each(param, from->params, from->param_count)
		array_push(made->params, made->param_count,
			   { .name = xstrdup(param->name),
			     .value = xstrdup(param->value),
			     .summary = xstrdup(param->summary),
			     .minimum = param->minimum,
			     .maximum = param->maximum });
	array_each(view, from->views, from->view_count)
		array_push(made->views, made->view_count,
			   { .name = xstrdup(view->name),
			     .summary = xstrdup(view->summary),
			     .modifier = xstrdup(view->modifier),
			     .order = view->order });
	return made;
}

void collector_free(struct collector *collector)
{
	array_each(field, collector->fields, collector->field_count) {
		free(field->name);
		free(field->unit);
		free(field->summary);
	}
	array_each(view, collector->views, collector->view_count) {
		free(view->name);
		free(view->summary);
		free(view->modifier);
	}
	array_each(param, collector->params, collector->param_count) {
		free(param->name);
		free(param->value);
		free(param->summary);
	}
	free(collector->fields);
	free(collector->views);
	free(collector->params);
	free(collector->name);
	free(collector->type);
	free(collector->summary);
	free(collector->headlines);
	free(collector);
}

struct rules rules_copy(const struct rules *rules)
{
	struct rules copy = { 0 };
	array_each(rule, rules->items, rules->count)
		array_push(copy.items, copy.count,
			   { rule->collector, rule->on, xstrdup(rule->threads) });
	return copy;
}

void rules_clear(struct rules *rules)
{
	array_each(rule, rules->items, rules->count)
		free(rule->threads);
	free(rules->items);
	*rules = (struct rules){ 0 };
}

void process_clear(struct process *process)
{
	free(process->boot_id);
	free(process->name);
	free(process->command);
	free(process->job);
	rules_clear(&process->rules);
}

void definition_clear(struct definition *definition)
{
	strings_clear(&definition->hosts);
	array_each(process, definition->processes, definition->process_count)
		process_clear(process);
	free(definition->processes);
	array_each(collector, definition->collectors, definition->collector_count)
		collector_free(*collector);
	free(definition->collectors);
}

bool collector_has_readings(const struct collector *collector)
{
	return collector->kind == EXPSH_READINGS || collector->kind == EXPSH_LINES;
}

bool process_is_host(const struct process *process)
{
	return !process->pid && !strcmp(process->name, HOST_PROCESS);
}
