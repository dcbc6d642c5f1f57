// What the page can show of a collector.
#include "cli/gui/menu.h"

#include <string.h>

#include "base/aggregate.h"
#include "cli/actions/sums_arguments.h"
#include "cli/common/text.h"
#include "cli/views/rows.h"
#include "db/kinds.h"

#define TABLE_ROWS " --rows 500"
#define ALL_ROWS " --rows 0"
#define ACROSS_THE_PAGE " --steps 300"
#define CHARTS " -v timeline --rows 400" ACROSS_THE_PAGE

struct menu {
	const struct collector *collector;
	char *name; // the collector's, quoted
	json_t *made;
	json_t *all;
};

// Returns the arguments of an expView, and notes them in menu->all.
PRINTF(3, 4) static json_t *ask(const struct menu *menu, unsigned filters, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	cleanup_free char *text = xvasprintf(format, args);
	va_end(args);
	json_t *arguments = text_to_json(text);
	if (menu->all)
		json_object_set_new(menu->all, json_string_value(arguments), json_integer(filters));
	return arguments;
}

// Adds the collector's first view, with these options, under the key.
static void offer(const struct menu *menu, const char *key, unsigned filters, const char *options)
{
	json_object_set_new(menu->made, key, ask(menu, filters, "%s%s", menu->name, options));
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

static const struct field *find_key_in_unit(const struct collector *collector, const char *unit)
{
	array_each(field, collector->fields, collector->field_count)
		if (field->aggregate == EXPSH_KEY && !strcmp(field->unit, unit))
			return field;
	return NULL;
}

static void add_table(const struct menu *menu, const char *name, const char *modifier,
		      unsigned filters)
{
	cleanup_free char *quoted = words_quote(modifier);
	json_t *arguments = ask(menu, filters, "%s -v %s" TABLE_ROWS, menu->name, quoted);
	json_array_append_new(
		json_object_get(menu->made, "tables"),
		json_pack("{so so}", "name", text_to_json(name), "arguments", arguments));
}

static void add_tables_of_sums(const struct menu *menu, bool has_code)
{
	cleanup_strings struct strings groupings = { 0 };
	static const char *const code[] = { "functions", "statements", "linkedobjects" };
	static const char *const who[] = { "threads", "processes", "hosts" };
	if (has_code)
		array_each(name, code, LENGTH(code))
			strings_add(&groupings, *name);
	enum expsh_kind kind = menu->collector->kind;
	if (kind != EXPSH_AGGREGATIONS && kind != EXPSH_CRASHES)
		sums_arguments_list_keys(menu->collector, &groupings);
	array_each(name, who, LENGTH(who))
		strings_add(&groupings, *name);
	if (menu->collector->keeps_events)
		strings_add(&groupings, "trace");
	array_each(name, groupings.items, groupings.count)
		add_table(menu, *name, *name, MENU_ALL_FILTERS);
}

char *menu_name_view(const struct collector *collector, const struct view *view)
{
	if (view == collector->views)
		return words_quote(collector->name);
	cleanup_free char *name = xasprintf("%s::%s", collector->name, view->name);
	return words_quote(name);
}

// Returns the modifiers that set a view's rows apart, other than time. Gives the view's key that is
// a bucket, if it has one.
static char *list_row_modifiers(const struct collector *collector, const struct view *view,
				const struct field **bucket)
{
	struct buffer modifiers = { 0 };
	cleanup_free char *words = xstrndup(view->modifier, strcspn(view->modifier, ";"));
	for (char *rest = words; rest;) {
		const char *word = strsep(&rest, ",");
		if (!*word || *word == '~' || !strcmp(word, "time") || !strcmp(word, "trace"))
			continue;
		const struct field *key = find_key(collector, word);
		if (key && key->aggregate == EXPSH_BUCKET)
			*bucket = key;
		cleanup_free char *quoted = words_quote(word);
		buffer_join(&modifiers, ",", quoted);
	}
	if (!modifiers.size)
		buffer_printf(&modifiers, *view->modifier ? "hosts" : "functions");
	return buffer_take(&modifiers);
}

// A view by a bucket is drawn as a histogram, and any other as its rows over time.
static json_t *describe_view(const struct menu *menu, const struct view *view)
{
	const struct field *bucket = NULL;
	cleanup_free char *name = menu_name_view(menu->collector, view);
	cleanup_free char *rows = list_row_modifiers(menu->collector, view, &bucket);
	json_t *chart;
	if (bucket) {
		cleanup_free char *key = words_quote(bucket->name);
		chart = ask(menu, MENU_ALL_FILTERS, "%s -v %s" ALL_ROWS, name, key);
	} else {
		chart = ask(menu, MENU_ALL_FILTERS, "%s -v %s,timeline" ALL_ROWS ACROSS_THE_PAGE,
			    name, rows);
	}
	json_t *table = ask(menu, MENU_ALL_FILTERS, "%s" TABLE_ROWS, name);
	return json_pack("{so so sb so so}", "name", text_to_json(view->name), "summary",
			 text_to_json(view->summary), "is_histogram", bucket != NULL, "chart",
			 chart, "table", table);
}

static void add_views_of_readings(const struct menu *menu)
{
	if (menu->collector->kind == EXPSH_LINES) {
		add_table(menu, "lines", "trace", MENU_WHERE);
		offer(menu, "lines", MENU_WHERE, " -v trace" TABLE_ROWS);
		offer(menu, "top", MENU_WHERE, " -v trace --rows 10");
	} else {
		json_object_set_new(menu->made, "lines", json_null());
		offer(menu, "top", MENU_METRIC | MENU_WHERE, " -v metrics --rows 10");
	}
	add_table(menu, "metrics", "metrics", MENU_METRIC | MENU_WHERE);
	if (menu->collector->kind == EXPSH_READINGS)
		add_table(menu, "trace", "trace", MENU_METRIC | MENU_WHERE);
	offer(menu, "activity", 0, " -v hosts,timeline" ALL_ROWS ACROSS_THE_PAGE);
	offer(menu, "own_charts", MENU_METRIC | MENU_WHERE, CHARTS);
	json_object_set_new(menu->made, "charts",
			    ask(menu, MENU_METRIC | MENU_WHERE, VIEW_OF_ALL_READINGS CHARTS));
}

// Lists the fields that -m can choose.
static void add_metrics(const struct menu *menu)
{
	array_each(field, menu->collector->fields, menu->collector->field_count) {
		if (aggregate_is_key(field->aggregate))
			continue;
		json_array_append_new(json_object_get(menu->made, "metrics"),
				      json_pack("{so so so sb}", "name", text_to_json(field->name),
						"summary", text_to_json(field->summary), "unit",
						text_to_json(rows_unit(field)), "adds_up",
						aggregate_adds_up(field->aggregate)));
	}
}

static void add_views_of_code(const struct menu *menu)
{
	offer(menu, "flame", MENU_ALL_FILTERS, " -v calltrees --rows 20000");
	if (has_stacks(menu->collector))
		offer(menu, "inverted", MENU_ALL_FILTERS, " -v tracebacks --rows 20000");
	else
		json_object_set_new(menu->made, "inverted", json_null());
	offer(menu, "tree", MENU_ALL_FILTERS, " -v calltrees,timeline --rows 1500 --steps 60");
	offer(menu, "source", MENU_METRIC | MENU_WHERE, " -v source" ALL_ROWS);
	offer(menu, "functions", MENU_ALL_FILTERS, " -v functions --rows 25");
}

static void add_view_of_files(const struct menu *menu)
{
	int file = kinds_field(menu->collector, EXPSH_ROLE_FILE);
	if (file == NO_FIELD)
		return;
	const char *name = menu->collector->fields[file].name;
	cleanup_free char *quoted = words_quote(name);
	json_object_set_new(menu->made, "files",
			    ask(menu, MENU_ALL_FILTERS, "%s -v %s" TABLE_ROWS, menu->name, quoted));
	row_set_text(menu->made, "file_field", name);
}

// Records with an address, another thread and a duration are waits for what that thread holds.
static void add_views_of_locks(const struct menu *menu)
{
	const struct field *lock = find_key_in_unit(menu->collector, "address");
	const struct field *holder = find_key_in_unit(menu->collector, "thread");
	if (!lock || !holder || kinds_field(menu->collector, EXPSH_ROLE_DURATION) == NO_FIELD)
		return;
	cleanup_free char *by_lock = words_quote(lock->name);
	cleanup_free char *by_holder = words_quote(holder->name);
	json_t *locks = json_object();
	row_set_text(locks, "lock_field", lock->name);
	row_set_text(locks, "holder_field", holder->name);
	json_object_set_new(locks, "all",
			    ask(menu, MENU_ALL_FILTERS, "%s -v %s --rows 25", menu->name, by_lock));
	json_object_set_new(locks, "waiters",
			    ask(menu, MENU_ALL_FILTERS, "%s -v %s,%s,threads,functions --rows 20",
				menu->name, by_lock, by_holder));
	json_object_set_new(locks, "holders",
			    ask(menu, MENU_ALL_FILTERS, "%s -v %s,%s,processes --rows 20",
				menu->name, by_lock, by_holder));
	json_object_set_new(menu->made, "locks", locks);
}

// The level is "ranks" or "threads".
static json_t *describe_balance(const struct menu *menu, const char *level, bool has_code)
{
	const unsigned filters = MENU_ALL_FILTERS;
	json_t *each = ask(menu, filters, "%s -v %s" ALL_ROWS, menu->name, level);
	json_t *whole = ask(menu, filters, "%s -v %s -m loadbalance", menu->name, level);
	json_t *functions = NULL;
	if (has_code)
		functions = ask(menu, filters, "%s -v %s,functions -m loadbalance --rows 25",
				menu->name, level);
	return json_pack("{so so so*}", "each", each, "whole", whole, "functions", functions);
}

static void add_views_of_balance(const struct menu *menu, bool has_code)
{
	json_t *ranks = describe_balance(menu, "ranks", has_code);
	json_t *threads = describe_balance(menu, "threads", has_code);
	json_object_set_new(menu->made, "balance",
			    json_pack("{so so}", "ranks", ranks, "threads", threads));
}

static void add_views_of_kind(const struct menu *menu)
{
	const unsigned all_but_metric = MENU_FUNCTIONS | MENU_WHERE;
	enum expsh_kind kind = menu->collector->kind;
	if (kind == EXPSH_AGGREGATIONS)
		offer(menu, "aggregations", all_but_metric, " -v aggregations --rows 30");
	if (kind == EXPSH_EVENTS)
		offer(menu, "lanes", all_but_metric, " -v timeline" ALL_ROWS " --steps 1200");
	if (kind == EXPSH_HEAP)
		offer(menu, "heap", 0, CHARTS);
	if (kind == EXPSH_CRASHES) {
		offer(menu, "crashes", all_but_metric, ALL_ROWS);
		offer(menu, "crash_stacks", all_but_metric, " -v arguments");
	}
	int peer = kinds_field(menu->collector, EXPSH_ROLE_PEER);
	if (kind == EXPSH_RECORDS && peer != NO_FIELD) {
		offer(menu, "matrix", MENU_ALL_FILTERS, " -v matrix --steps 128");
		row_set_text(menu->made, "peer_field", menu->collector->fields[peer].name);
	}
}

static void add_views_of_sums(const struct menu *menu)
{
	const struct collector *collector = menu->collector;
	bool has_code = has_stacks(collector) || collector->is_sampled;
	if (collector->kind != EXPSH_CRASHES)
		add_metrics(menu);
	row_set_text(menu->made, "order", collector->fields[collector->views->order].name);
	array_each(view, collector->views, collector->view_count)
		if (strcmp(view->modifier, "aggregations") != 0 && collector->kind != EXPSH_CRASHES)
			json_array_append_new(json_object_get(menu->made, "views"),
					      describe_view(menu, view));
	add_tables_of_sums(menu, has_code);
	bool has_rows = strcmp(collector->views->modifier, "aggregations") != 0;
	offer(menu, "top", MENU_ALL_FILTERS, has_rows ? " --rows 10" : " -v functions --rows 10");
	offer(menu, "activity", MENU_METRIC, " -v hosts,timeline" ALL_ROWS ACROSS_THE_PAGE);
	offer(menu, "heat", MENU_ALL_FILTERS, " -v threads,timeline" ALL_ROWS ACROSS_THE_PAGE);
	if (has_code)
		add_views_of_code(menu);
	add_view_of_files(menu);
	add_views_of_locks(menu);
	if (collector->kind != EXPSH_CRASHES && collector->kind != EXPSH_AGGREGATIONS)
		add_views_of_balance(menu, has_code);
	add_views_of_kind(menu);
}

json_t *menu_describe(const struct collector *collector, json_t *all)
{
	cleanup_free char *name = words_quote(collector->name);
	json_t *made =
		json_pack("{so so s[] s[] s[]}", "name", text_to_json(collector->name), "summary",
			  text_to_json(collector->summary), "metrics", "views", "tables");
	struct menu menu = { collector, name, made, all };
	if (collector_has_readings(collector))
		add_views_of_readings(&menu);
	else
		add_views_of_sums(&menu);
	return made;
}
