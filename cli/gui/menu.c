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
	static const char *const code[] = { "functions", "statements", "linkedobjects" },
				 *const who[] = { "threads", "processes", "hosts" };
	array_each(name, code, has_code ? LENGTH(code) : 0)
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
	cleanup_free char *words = xstrdup(view->modifier);
	bool is_histogram = false;
	for (char *rest = words, *word; (word = strsep(&rest, ","));) {
		const struct field *key = find_key(menu->collector, word);
		is_histogram |= key && key->aggregate == EXPSH_BUCKET;
		cleanup_free char *quoted = words_quote(word);
		if (*word && *word != '~' && strcmp(word, "time") != 0 &&
		    strcmp(word, "trace") != 0)
			buffer_join(&modifiers, ",", quoted);
	}
	const char *rows = modifiers.size    ? buffer_text(&modifiers)
			   : *view->modifier ? "hosts"
					     : "functions",
		   *metric = menu->collector->fields[view->order].name;
	cleanup_free char *timed = xasprintf("%s,timeline", rows), *quoted = words_quote(metric);
	// The collector's name stands for its first view, so another is named by what sorts it.
	cleanup_free char *order = xasprintf(" -m %s", quoted),
			  *steps = xasprintf(ACROSS_THE_PAGE "%s", order);
	return json_pack("{so so sb so so}", "name", text_to_json(view->name), "summary",
			 text_to_json(view->summary), "is_histogram", is_histogram, "chart",
			 is_histogram ? ask(menu, 0, rows, order) : ask(menu, 0, timed, steps),
			 "table", ask(menu, TABLE_ROWS, rows, ""));
}

static json_t *describe_readings(const struct menu *menu)
{
	static const char charts[] = "metrics -v timeline --rows 400" ACROSS_THE_PAGE;
	const struct collector *collector = menu->collector;
	bool is_log = collector->kind == EXPSH_LINES;
	json_t *tables = json_array(),
	       *lines = is_log ? ask(menu, TABLE_ROWS, "trace", "") : json_null();
	if (is_log)
		json_array_append_new(tables,
				      json_pack("{ss sO}", "name", "lines", "arguments", lines));
	json_array_append_new(tables, json_pack("{ss so}", "name", "metrics", "arguments",
						ask(menu, TABLE_ROWS, "metrics", "")));
	if (menu->all)
		strings_add_once(menu->all, charts);
	return json_pack("{so so s[] s[] so so ss so}", "name", text_to_json(collector->name),
			 "summary", text_to_json(collector->summary), "metrics", "views", "tables",
			 tables, "activity", ask(menu, 0, "hosts,timeline", ACROSS_THE_PAGE),
			 "charts", charts, "lines", lines);
}

json_t *menu_describe(const struct collector *collector, struct strings *all)
{
	struct menu menu = { collector, all };
	if (collector_has_readings(collector))
		return describe_readings(&menu);
	bool stacks = has_stacks(collector), has_code = stacks || collector->is_sampled;
	json_t *metrics = json_array(), *views = json_array();
	array_each(field, collector->fields, collector->field_count)
		if (!aggregate_is_key(field->aggregate))
			json_array_append_new(metrics,
					      json_pack("{so so so sb}", "name",
							text_to_json(field->name), "summary",
							text_to_json(field->summary), "unit",
							text_to_json(rows_unit(field)), "adds_up",
							aggregate_adds_up(field->aggregate)));
	array_each(view, collector->views, collector->view_count)
		if (strcmp(view->modifier, "aggregations") != 0)
			json_array_append_new(views, describe_view(&menu, view));

	json_t *made = json_pack("{so so so so so so so}", "name", text_to_json(collector->name),
				 "summary", text_to_json(collector->summary), "metrics", metrics,
				 "views", views, "tables", list_tables(&menu, has_code), "activity",
				 ask(&menu, 0, "hosts,timeline", ACROSS_THE_PAGE), "heat",
				 ask(&menu, 0, "threads,timeline", ACROSS_THE_PAGE));
	if (has_code)
		json_object_update_new(
			made,
			json_pack("{so so so so}", "flame",
				  ask(&menu, FLAME_NODES, "calltrees", ""), "inverted",
				  stacks ? ask(&menu, FLAME_NODES, "tracebacks", "") : json_null(),
				  "tree",
				  ask(&menu, TREE_NODES, "calltrees,timeline", " --steps 60"),
				  "source", ask(&menu, 0, "source", "")));
	if (collector->kind == EXPSH_AGGREGATIONS)
		json_object_set_new(made, "aggregations",
				    ask(&menu, TABLE_ROWS, "aggregations", ""));
	if (collector->kind == EXPSH_EVENTS)
		json_object_set_new(made, "lanes", ask(&menu, 0, "timeline", " --steps 1200"));
	int file = kinds_field(collector, EXPSH_ROLE_FILE);
	if (file != NO_FIELD)
		json_object_set_new(made, "files",
				    ask(&menu, TABLE_ROWS, collector->fields[file].name, ""));
	return made;
}
