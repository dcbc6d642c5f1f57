// Turns a collector's description into a message, and checks such a message.
#include "protocol/describe.h"

#include "base/aggregate.h"
#include "base/strings.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

static char *copy(const char *text)
{
	return xstrdup(text ?: "");
}

static void add_field(Wire__Description *made, const struct expsh_field *field)
{
	array_push(made->fields, made->n_fields,
		   NEW_BODY(Field, field, .name = copy(field->name), .unit = copy(field->unit),
			    .summary = copy(field->summary ?: field->name),
			    .is_text = field->type == EXPSH_TEXT, .aggregate = field->aggregate));
}

// Returns the number of fields if none has the name.
static uint32_t find_field(const Wire__Description *made, const char *name)
{
	uint32_t index = 0;
	while (index < made->n_fields && strcmp(made->fields[index]->name, name) != 0)
		index++;
	return index;
}

// Returns the field that orders a view's rows: the named one, or else the first that is no key. If
// there is none, it returns the number of fields, which describe_check refuses.
static uint32_t find_order(const Wire__Description *made, const char *name)
{
	if (name)
		return find_field(made, name);
	uint32_t index = 0;
	while (index < made->n_fields && aggregate_is_key(made->fields[index]->aggregate))
		index++;
	return index;
}

static void add_view(Wire__Description *made, const struct expsh_view *view)
{
	array_push(made->views, made->n_views,
		   NEW_BODY(View, view, .name = copy(view->name), .summary = copy(view->summary),
			    .modifier = copy(view->modifier),
			    .order = find_order(made, view->order)));
}

static void add_role(Wire__Description *made, const struct expsh_field_role *role)
{
	array_push(made->roles, made->n_roles,
		   NEW_BODY(FieldRole, field_role, .field = find_field(made, role->field),
			    .role = role->role));
}

static void add_fields(Wire__Description *made, const struct expsh_field *fields)
{
	static const struct expsh_field readings = {
		.name = "readings",
		.unit = "count",
		.type = EXPSH_INT,
		.aggregate = EXPSH_SUM,
		.summary = "readings of the gauges",
	};
	bool has_gauge = false;
	for (const struct expsh_field *field = fields; field && field->name; field++) {
		add_field(made, field);
		if (field->aggregate == EXPSH_GAUGE)
			has_gauge = true;
	}
	if (has_gauge)
		add_field(made, &readings);
}

static void add_param(Wire__Description *made, const struct expsh_param *param)
{
	array_push(made->params, made->n_params,
		   NEW_BODY(Param, param, .name = copy(param->name),
			    .value = copy(param->default_value), .summary = copy(param->summary),
			    .minimum = param->minimum, .maximum = param->maximum));
}

static void add_metric(void *description, const struct expsh_metric *metric)
{
	Wire__Description *made = description;
	array_push(made->metrics, made->n_metrics,
		   NEW_BODY(Metric, metric, .name = copy(metric->name),
			    .instance = copy(metric->instance), .unit = copy(metric->unit),
			    .help = copy(metric->summary), .is_counter = metric->is_counter != 0));
}

// Returns what a row stands for in the view of a collector that describes none.
static const char *default_modifier(const struct expsh_collector *collector)
{
	if (collector->for_hosts)
		return "hosts";
	if (collector->on_timer && !collector->on_open_call)
		return "threads";
	return "functions";
}

Wire__Description *describe_collector(const struct expsh_collector *collector)
{
	Wire__Description *made = NEW_BODY(Description, description);
	made->name = copy(collector->name);
	made->summary = copy(collector->summary);
	made->kind = collector->kind;
	made->headlines = copy(collector->headlines);
	made->keeps_events = collector->keeps_events || collector->kind == EXPSH_EVENTS;
	made->keeps_stacks = collector->keeps_stacks != 0;
	made->is_sampled = collector->on_unsampled || collector->on_count;
	made->counts_events = collector->counts_events != 0;
	made->for_hosts = collector->for_hosts != 0;

	add_fields(made, collector->fields);
	for (const struct expsh_field_role *role = collector->roles; role && role->field; role++)
		add_role(made, role);
	for (const struct expsh_param *param = collector->params; param && param->name; param++)
		add_param(made, param);
	for (const struct expsh_view *view = collector->views; view && view->name; view++)
		add_view(made, view);
	if (collector->list_metrics)
		collector->list_metrics(add_metric, made);
	if (!made->n_views) {
		struct expsh_view view = {
			.name = collector->name,
			.summary = collector->summary,
			.modifier = default_modifier(collector),
		};
		add_view(made, &view);
	}
	return made;
}

static bool is_identifier(const char *name)
{
	bool begins_with_letter = strspn(name, LETTERS) > 0;
	return begins_with_letter && strspn(name, LETTERS "0123456789") == strlen(name);
}

// Adds the name to those that are taken.
static struct error *check_name(const char *what, const char *name, struct strings *taken)
{
	if (!is_identifier(name))
		return error_new("'%s' is no name for a %s: use letters, digits and _", name, what);
	if (strings_contain(taken, name))
		return error_new("the name '%s' of a %s is taken", name, what);
	strings_add(taken, name);
	return NULL;
}

static struct error *check_fields(const Wire__Description *description)
{
	// Views have these columns already.
	static const char *const columns[] = { "host",	  "pid",  "thread",   "tid",
					       "percent", "time", "function", "object" };
	cleanup_strings struct strings taken = { 0 };
	array_each(column, columns, LENGTH(columns))
		strings_add(&taken, *column);
	size_t keys = 0;
	array_each(each, description->fields, description->n_fields) {
		const Wire__Field *field = *each;
		TRY(check_name("field", field->name, &taken));
		bool is_known = field->aggregate <= EXPSH_GAUGE;
		if (!is_known || (field->is_text && field->aggregate != EXPSH_KEY))
			return error_new(
				"the field %s has an aggregate that does not go with its type",
				field->name);
		if (aggregate_is_key(field->aggregate))
			keys++;
	}
	if (description->n_fields > EXPSH_MAX_FIELDS || keys > EXPSH_MAX_KEYS)
		return error_new("it has more than the limit of %d fields, or of %d keys",
				 EXPSH_MAX_FIELDS, EXPSH_MAX_KEYS);
	return NULL;
}

struct error *describe_check(const Wire__Description *description)
{
	cleanup_strings struct strings names = { 0 };
	cleanup_strings struct strings params = { 0 };
	cleanup_strings struct strings views = { 0 };
	if (!description || !description->n_views)
		return error_new("it does not describe itself");
	TRY(check_name("collector", description->name, &names));
	TRY(check_fields(description));
	array_each(role, description->roles, description->n_roles)
		if ((*role)->field >= description->n_fields)
			return error_new("it gives a role to a field that it does not have");
	array_each(param, description->params, description->n_params)
		TRY(check_name("parameter", (*param)->name, &params));
	array_each(view, description->views, description->n_views) {
		TRY(check_name("view", (*view)->name, &views));
		if ((*view)->order >= description->n_fields ||
		    aggregate_is_key(description->fields[(*view)->order]->aggregate))
			return error_new("the view %s needs a field to order by, which is no key",
					 (*view)->name);
	}
	return NULL;
}
