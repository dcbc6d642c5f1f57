// The lists of what collectors offer.
#include <strings.h>

#include "cli/experiment/collectors.h"
#include "cli/experiment/types.h"
#include "cli/lists/lists.h"
#include "cli/views/rows.h"

typedef void describer(struct table *table, const struct collector *collector);

// Describes the experiment's collectors; or if it has none that is meant, the known types.
static struct error *describe_each(struct invocation *call, const char *columns,
				   describer *describe)
{
	const struct experiment *experiment = call->experiment;
	const char *only = call_operand(call);
	bool has_own = experiment && experiment->collector_count &&
		       (!only || collectors_find(experiment, only));
	struct workspace *workspace = &call->shell->workspace;
	const struct type *type;
	if (only && !has_own)
		TRY(error_at(types_find(&workspace->types, only, &type),
			     call->operands.items->offset));
	else if (!has_own)
		types_discover(&workspace->types);
	table_add_columns(&call->table, columns);
	for (size_t i = 0; i < (has_own ? experiment->collector_count : workspace->types.count);
	     i++) {
		const struct collector *collector =
			has_own ? experiment->collectors[i] : workspace->types.items[i].model;
		if (!only || !strcasecmp(only, collector->name))
			describe(&call->table, collector);
	}
	return NULL;
}

struct error *list_types(struct invocation *call)
{
	struct workspace *workspace = &call->shell->workspace;
	types_discover(&workspace->types);
	table_add_columns(&call->table, "name summary plugin");
	array_each(type, workspace->types.items, workspace->types.count)
		table_add_row(&call->table, json_pack("{ss so so}", "name", type->model->name,
						      "summary", text_to_json(type->model->summary),
						      "plugin", text_to_json(type->path)));
	return NULL;
}

static json_t *row_for(const struct collector *collector, const char *name, const char *summary)
{
	return json_pack("{so so so}", "collector", text_to_json(collector->name), "name",
			 text_to_json(name), "summary", text_to_json(summary));
}

static void describe_params(struct table *table, const struct collector *collector)
{
	array_each(param, collector->params, collector->param_count) {
		json_t *row = row_for(collector, param->name, param->summary);
		json_t *number = NULL;
		if (param->maximum > param->minimum)
			number = json_real(strtod(param->value, NULL));
		json_object_set_new(row, "value", number ?: text_to_json(param->value));
		table_add_row(table, row);
	}
}

static void add_paths(struct table *table, const char *name, const char *summary,
		      const struct strings *paths)
{
	cleanup_free char *value = strings_join(paths, ":");
	table_add_row(table, json_pack("{sn ss ss so}", "collector", "name", name, "summary",
				       summary, "value", text_to_json(value)));
}

static void add_word(struct table *table, const char *name, const char *summary, const char *value)
{
	table_add_row(table, json_pack("{sn ss ss ss}", "collector", "name", name, "summary",
				       summary, "value", value));
}

static void add_unattended(struct table *table, const struct unattended_terms *terms)
{
	table_add_row(table,
		      json_pack("{sn ss ss sf}", "collector", "name", "unattended", "summary",
				"seconds for which collection goes on without the shell", "value",
				(double)terms->duration / SECOND));
	table_add_row(table, json_pack("{sn ss ss so}", "collector", "name", "spool_dir", "summary",
				       "the folder on the hosts for unattended data", "value",
				       text_to_json(terms->spool_dir)));
	table_add_row(table, json_pack("{sn ss ss sI}", "collector", "name", "spool_size",
				       "summary", "the most bytes in one host's spool", "value",
				       (json_int_t)terms->spool_size));
}

struct error *list_params(struct invocation *call)
{
	const struct experiment *experiment = call->experiment;
	TRY(describe_each(call, "collector name #value summary", describe_params));
	if (!experiment || call->operands.count)
		return NULL;
	table_add_row(&call->table,
		      json_pack("{sn ss ss sf}", "collector", "name", "max_pause", "summary",
				"seconds after which a pause ends by itself; 0 for never", "value",
				(double)experiment->settings.max_pause / SECOND));
	add_paths(&call->table, "debug_path", "folders or files of separate debug information",
		  &experiment->debug_paths);
	add_paths(&call->table, "source_path", "folders of source on this machine",
		  &experiment->source_paths);
	table_add_row(&call->table,
		      json_pack("{sn ss ss si}", "collector", "name", "sudo", "summary",
				"1 if the agents run as root, through sudo", "value",
				(int)experiment->fleet->transport.uses_sudo));
	add_word(&call->table, "hooks", "the best mechanism that hooks, io and breakpoints may use",
		 hooking_hooks_value(&experiment->hooking));
	add_word(&call->table, "seccomp", "trust allows jumps under a filter that cannot be read",
		 hooking_seccomp_value(&experiment->hooking));
	add_unattended(&call->table, &experiment->unattended.wanted);
	return NULL;
}

static void describe_metrics(struct table *table, const struct collector *collector)
{
	array_each(field, collector->fields, collector->field_count) {
		json_t *row = row_for(collector, field->name, field->summary);
		json_t *views = json_array();
		json_array_append_new(views, text_to_json(collector->name));
		array_each(view, collector->views, collector->view_count)
			json_array_append_new(views, text_to_json(view->name));
		json_object_set_new(row, "unit", text_to_json(rows_unit(field)));
		json_object_set_new(row, "views", views);
		table_add_row(table, row);
	}
}

struct error *list_fields(struct invocation *call)
{
	return describe_each(call, "collector name unit views summary", describe_metrics);
}

static void describe_views(struct table *table, const struct collector *collector)
{
	table_add_row(table, row_for(collector, collector->name, collector->views->summary));
	array_each(view, collector->views, collector->view_count)
		table_add_row(table, row_for(collector, view->name, view->summary));
}

struct error *list_views(struct invocation *call)
{
	return describe_each(call, "name collector summary", describe_views);
}
