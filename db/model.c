// What an experiment is made of.
#include "db/model.h"

static char *copy_text(const char *text)
{
	return xstrdup(text ?: "");
}

struct collector *collector_describe(const struct expsh_collector *source)
{
	struct collector *made =
		NEW(struct collector, .name = copy_text(source->name),
		    .type = copy_text(source->name), .summary = copy_text(source->summary));
	for (const struct expsh_field *field = source->fields; field && field->name; field++)
		array_push(made->fields, made->field_count,
			   { copy_text(field->name), copy_text(field->unit),
			     copy_text(field->summary), field->aggregate });
	for (const struct expsh_param *param = source->params; param && param->name; param++)
		array_push(made->params, made->param_count,
			   { copy_text(param->name), copy_text(param->default_value),
			     copy_text(param->summary), param->minimum, param->maximum });
	for (const struct expsh_view *view = source->views; view && view->name; view++) {
		size_t order = 0;
		for (size_t i = 0; view->order && i < made->field_count; i++)
			if (!strcmp(made->fields[i].name, view->order))
				order = i;
		array_push(made->views, made->view_count,
			   { copy_text(view->name), copy_text(view->summary),
			     copy_text(view->modifier), order });
	}
	return made;
}

struct collector *collector_copy(const struct collector *from)
{
	struct collector *made = NEW(struct collector, .id = from->id, .name = xstrdup(from->name),
				     .type = xstrdup(from->type), .summary = xstrdup(from->summary),
				     .covers_all = from->covers_all);
	array_each(field, from->fields, from->field_count)
		array_push(made->fields, made->field_count,
			   { xstrdup(field->name), xstrdup(field->unit), xstrdup(field->summary),
			     field->aggregate });
	array_each(param, from->params, from->param_count)
		array_push(made->params, made->param_count,
			   { xstrdup(param->name), xstrdup(param->value), xstrdup(param->summary),
			     param->minimum, param->maximum });
	array_each(view, from->views, from->view_count)
		array_push(made->views, made->view_count,
			   { xstrdup(view->name), xstrdup(view->summary), xstrdup(view->modifier),
			     view->order });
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
