// What the page can show of a collector.
#include "cli/gui/menu.h"

#include <string.h>

#include "base/aggregate.h"
#include "cli/actions/sums_arguments.h"
#include "cli/common/text.h"
#include "cli/views/rows.h"
#include "db/kinds.h"

#define ACROSS_THE_PAGE " --steps 300"
enum {
	TABLE_ROWS = 500,
	TREE_NODES = 1500,
	FLAME_NODES = 20000
};

struct menu {
	const struct collector *collector;
	struct strings *all;
};

// Returns the arguments of an expView of the collector, and notes them in menu->all.
static json_t *ask(const struct menu *menu, int rows, const char *modifiers, const char *more)
{
	cleanup_free char *quoted = words_quote(menu->collector->name);
	cleanup_free char *arguments =
		xasprintf("%s -v %s --rows %d%s", quoted, modifiers, rows, more);
	if (menu->all)
		strings_add_once(menu->all, arguments);
	return text_to_json(arguments);
}

static bool has_stacks(const struct collector *collector)
{
	// A collector with a parameter called "stacks" records them only on request.
	return collector->keeps_stacks || collector->kind == EXPSH_AGGREGATIONS ||
	       strtod(collector_param(collector, "stacks"), NULL) > 0;
}

static const struct field *find_key(const struct collector *collector, const char *name)
{
	array_each(field, collector->fields, collector->field_count)
		if (aggregate_is_key(field->aggregate) && !strcasecmp(field->name, name))
			return field;
	return NULL;
}

static json_t *list_tables(const struct menu *menu, bool has_code)
{
	cleanup_strings struct strings groupings = { 0 };
	static const char *const code[] = { "functions", "statements", "linkedobjects" };
	static const char *const who[] = { "threads", "processes", "hosts" };
	if (has_code)
		array_each(name, code, LENGTH(code))
			strings_add(&groupings, *name);
	if (menu->collector->kind != EXPSH_AGGREGATIONS)
		sums_arguments_list_keys(menu->collector, &groupings);
	array_each(name, who, LENGTH(who))
		strings_add(&groupings, *name);
	if (menu->collector->keeps_events)
		strings_add(&groupings, "trace");
	json_t *tables = json_array();
	array_each(name, groupings.items, groupings.count) {
		cleanup_free char *quoted = words_quote(*name);
		json_array_append_new(tables,
				      json_pack("{so so}", "name", text_to_json(*name), "arguments",
						ask(menu, TABLE_ROWS, quoted, "")));
	}
	return tables;
}

// A view by a bucket is a histogram, and any other is its rows over time.
static json_t *describe_view(const struct menu *menu, const struct view *view)
{
	cleanup_buffer struct buffer modifiers = { 0 };
	cleanup_free char *words = xstrndup(view->modifier, strcspn(view->modifier, ";"));
	bool is_histogram = false;
	for (char *rest = words; rest;) {
		const char *word = strsep(&rest, ",");
		const struct field *key = find_key(menu->collector, word);
		is_histogram |= key && key->aggregate == EXPSH_BUCKET;
		cleanup_free char *quoted = words_quote(word);
		if (*word && *word != '~' && strcmp(word, "time") != 0 &&
		    strcmp(word, "trace") != 0)
			buffer_join(&modifiers, ",", quoted);
	}
	const char *rows = buffer_text(&modifiers);
	if (!modifiers.size)
		rows = *view->modifier ? "hosts" : "functions";
	const char *metric = menu->collector->fields[view->order].name;
	cleanup_free char *timed = xasprintf("%s,timeline", rows);
	cleanup_free char *quoted = words_quote(metric);
	// The collector's name stands for its first view, so another is named by what sorts it.
	cleanup_free char *order = xasprintf(" -m %s", quoted);
	cleanup_free char *steps = xasprintf(ACROSS_THE_PAGE "%s", order);
	return json_pack("{so so sb so so}", "name", text_to_json(view->name), "summary",
			 text_to_json(view->summary), "is_histogram", is_histogram, "chart",
			 is_histogram ? ask(menu, 0, rows, order) : ask(menu, 0, timed, steps),
			 "table", ask(menu, TABLE_ROWS, rows, ""));
}

static json_t *describe_readings(const struct menu *menu)
{
	static const char charts[] = VIEW_OF_ALL_READINGS " -v timeline --rows 400" ACROSS_THE_PAGE;
	const struct collector *collector = menu->collector;

	json_t *tables = json_array();
	json_t *lines = json_null();
	if (collector->kind == EXPSH_LINES) {
		lines = ask(menu, TABLE_ROWS, "trace", "");
		json_array_append_new(tables,
				      json_pack("{ss sO}", "name", "lines", "arguments", lines));
	}
	json_array_append_new(tables, json_pack("{ss so}", "name", "metrics", "arguments",
						ask(menu, TABLE_ROWS, "metrics", "")));
	if (menu->all)
		strings_add_once(menu->all, charts);
	return json_pack("{so so s[] s[] so so ss so}", "name", text_to_json(collector->name),
			 "summary", text_to_json(collector->summary), "metrics", "views", "tables",
			 tables, "activity", ask(menu, 0, "hosts,timeline", ACROSS_THE_PAGE),
			 "charts", charts, "lines", lines);
}

// Lists the fields that -m can choose.
static json_t *list_metrics(const struct collector *collector)
{
	json_t *metrics = json_array();
	array_each(field, collector->fields, collector->field_count) {
		if (aggregate_is_key(field->aggregate))
			continue;
		json_array_append_new(metrics,
				      json_pack("{so so so sb}", "name", text_to_json(field->name),
						"summary", text_to_json(field->summary), "unit",
						text_to_json(rows_unit(field)), "adds_up",
						aggregate_adds_up(field->aggregate)));
	}
	return metrics;
}

static json_t *list_views(const struct menu *menu)
{
	json_t *views = json_array();
	array_each(view, menu->collector->views, menu->collector->view_count)
		if (strcmp(view->modifier, "aggregations") != 0)
			json_array_append_new(views, describe_view(menu, view));
	return views;
}

static void add_views_of_code(const struct menu *menu, json_t *made)
{
	json_object_set_new(made, "flame", ask(menu, FLAME_NODES, "calltrees", ""));
	json_t *inverted = has_stacks(menu->collector) ? ask(menu, FLAME_NODES, "tracebacks", "")
						       : json_null();
	json_object_set_new(made, "inverted", inverted);
	json_object_set_new(made, "tree",
			    ask(menu, TREE_NODES, "calltrees,timeline", " --steps 60"));
	json_object_set_new(made, "source", ask(menu, 0, "source", ""));
}

json_t *menu_describe(const struct collector *collector, struct strings *all)
{
	struct menu menu = { collector, all };
	if (collector_has_readings(collector))
		return describe_readings(&menu);
	bool has_code = has_stacks(collector) || collector->is_sampled;
	json_t *made = json_object();
	json_object_set_new(made, "name", text_to_json(collector->name));
	json_object_set_new(made, "summary", text_to_json(collector->summary));
	json_object_set_new(made, "metrics", list_metrics(collector));
	json_object_set_new(made, "views", list_views(&menu));
	json_object_set_new(made, "tables", list_tables(&menu, has_code));
	json_object_set_new(made, "activity", ask(&menu, 0, "hosts,timeline", ACROSS_THE_PAGE));
	json_object_set_new(made, "heat", ask(&menu, 0, "threads,timeline", ACROSS_THE_PAGE));
	if (has_code)
		add_views_of_code(&menu, made);
	if (collector->kind == EXPSH_AGGREGATIONS)
		json_object_set_new(made, "aggregations",
				    ask(&menu, TABLE_ROWS, "aggregations", ""));
	if (collector->kind == EXPSH_EVENTS)
		json_object_set_new(made, "lanes", ask(&menu, 0, "timeline", " --steps 1200"));
	int file = kinds_field(collector, EXPSH_ROLE_FILE);
	if (file != NO_FIELD) {
		const char *name = collector->fields[file].name;
		cleanup_free char *quoted = words_quote(name);
		json_object_set_new(made, "files", ask(&menu, TABLE_ROWS, quoted, ""));
		json_object_set_new(made, "file_field", text_to_json(name));
	}
	return made;
}
