// A collector's description as a message.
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

// Without a name, the first field that is no key. Past the end if there is none such.
static uint32_t find_order(const Wire__Description *made, const char *name)
{
	uint32_t i = 0;
	while (i < made->n_fields && (name ? strcmp(made->fields[i]->name, name) != 0
					   : aggregate_is_key(made->fields[i]->aggregate)))
		i++;
	return i;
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
		   NEW_BODY(FieldRole, field_role, .field = find_order(made, role->field),
			    .role = role->role));
}

Wire__Description *describe_collector(const struct expsh_collector *collector)
{
	Wire__Description *made = NEW_BODY(
		Description, description, .name = copy(collector->name),
		.summary = copy(collector->summary),
		.keeps_events = collector->keeps_events || collector->kind == EXPSH_EVENTS,
		.keeps_stacks = !!collector->keeps_stacks, .is_sampled = !!collector->on_unsampled,
		.for_hosts = !!collector->for_hosts, .kind = collector->kind,
		.headlines = copy(collector->headlines));
	bool has_gauge = false;
	for (const struct expsh_field *field = collector->fields; field && field->name; field++) {
		add_field(made, field);
		has_gauge |= field->aggregate == EXPSH_GAUGE;
	}
	if (has_gauge)
		add_field(made, &(struct expsh_field){ "readings", "count", EXPSH_INT, EXPSH_SUM,
						       "readings of the gauges" });
	for (const struct expsh_field_role *role = collector->roles; role && role->field; role++)
		add_role(made, role);
	for (const struct expsh_param *param = collector->params; param && param->name; param++)
		array_push(made->params, made->n_params,
			   NEW_BODY(Param, param, .name = copy(param->name),
				    .value = copy(param->default_value),
				    .summary = copy(param->summary), .minimum = param->minimum,
				    .maximum = param->maximum));
	for (const struct expsh_view *view = collector->views; view && view->name; view++)
		add_view(made, view);
	if (!made->n_views)
		add_view(made, &(struct expsh_view){ collector->name, collector->summary,
						     collector->for_hosts  ? "hosts"
						     : collector->on_timer ? "threads"
									   : "functions",
						     NULL });
	return made;
}

static struct error *check_name(const char *what, const char *name, struct strings *taken)
{
	if (!strspn(name, LETTERS) || name[strspn(name, LETTERS "0123456789")])
		return error_new("'%s' is no name for a %s: use letters, digits and _", name, what);
	if (strings_contain(taken, name))
		return error_new("the name '%s' of a %s is taken", name, what);
	strings_add(taken, name);
	return NULL;
}

static struct error *check_fields(const Wire__Description *description)
{
	static const char *const columns[] = { "host",	  "pid",  "thread",   "tid",
					       "percent", "time", "function", "object" };
	cleanup_strings struct strings taken = { 0 };
	array_each(column, columns, LENGTH(columns))
		strings_add(&taken, *column);
	size_t keys = 0;
	array_each(each, description->fields, description->n_fields) {
		const Wire__Field *field = *each;
		TRY(check_name("field", field->name, &taken));
		if (field->aggregate > EXPSH_GAUGE ||
		    (field->is_text && field->aggregate != EXPSH_KEY))
			return error_new(
				"the field %s has an aggregate that does not go with its type",
				field->name);
		keys += aggregate_is_key(field->aggregate);
	}
	if (description->n_fields > EXPSH_MAX_FIELDS || keys > EXPSH_MAX_KEYS)
		return error_new("it has more than the limit of %d fields, or of %d keys",
				 EXPSH_MAX_FIELDS, EXPSH_MAX_KEYS);
	return NULL;
}

struct error *describe_check(const Wire__Description *description)
{
	cleanup_strings struct strings names = { 0 }, params = { 0 }, views = { 0 };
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
