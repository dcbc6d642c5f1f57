// What a collector's data means: its kind, and the role of each field.
#include "db/kinds.h"

#include <strings.h>

#include "base/aggregate.h"

static const char *const kind_names[] = {
	[EXPSH_RECORDS] = "records",	       [EXPSH_EVENTS] = "events",
	[EXPSH_READINGS] = "readings",	       [EXPSH_LINES] = "lines",
	[EXPSH_AGGREGATIONS] = "aggregations", [EXPSH_HEAP] = "heap",
	[EXPSH_CRASHES] = "crashes",
};

static const char *const aggregate_names[] = {
	[EXPSH_SUM] = "sum",	 [EXPSH_MIN] = "min",	    [EXPSH_MAX] = "max",
	[EXPSH_KEY] = "key",	 [EXPSH_BUCKET] = "bucket", [EXPSH_COUNTER] = "counter",
	[EXPSH_GAUGE] = "gauge",
};

// What a field must be in order to have a role.
enum field_form {
	ANY_FORM,
	ANY_KEY,
	TEXT_KEY,
	NUMBER_KEY,
	NUMBER,
	TIME,
};

static const char *const form_names[] = {
	[ANY_KEY] = "a key",
	[TEXT_KEY] = "a key that is text",
	[NUMBER_KEY] = "a key that is a number",
	[NUMBER] = "a number that is no key",
	[TIME] = "a time in ns, us or ms that is no key",
};

#define KIND(kind) (1U << (kind))

static const struct role {
	const char *name;
	enum field_form form;
	unsigned needed_by; // a set of KIND()
} roles[] = {
	[EXPSH_ROLE_NONE] = { "", ANY_FORM, 0 },
	[EXPSH_ROLE_KEY] = { "key", ANY_FORM, 0 },
	[EXPSH_ROLE_WEIGHT] = { "weight", NUMBER,
				KIND(EXPSH_EVENTS) | KIND(EXPSH_AGGREGATIONS) | KIND(EXPSH_HEAP) |
					KIND(EXPSH_CRASHES) },
	[EXPSH_ROLE_SAMPLES] = { "samples", NUMBER, 0 },
	[EXPSH_ROLE_DURATION] = { "duration", TIME, KIND(EXPSH_AGGREGATIONS) },
	[EXPSH_ROLE_FILE] = { "file", ANY_KEY, 0 },
	[EXPSH_ROLE_CLASS] = { "class", TEXT_KEY, KIND(EXPSH_EVENTS) },
	[EXPSH_ROLE_ID] = { "id", NUMBER_KEY, KIND(EXPSH_EVENTS) },
	[EXPSH_ROLE_CPU] = { "cpu", NUMBER_KEY, KIND(EXPSH_EVENTS) },
	[EXPSH_ROLE_DATA] = { "data", NUMBER, KIND(EXPSH_EVENTS) },
	[EXPSH_ROLE_AGGREGATION] = { "aggregation", TEXT_KEY, KIND(EXPSH_AGGREGATIONS) },
	[EXPSH_ROLE_AGGREGATOR] = { "aggregator", TEXT_KEY, KIND(EXPSH_AGGREGATIONS) },
	[EXPSH_ROLE_TUPLE] = { "tuple", TEXT_KEY, KIND(EXPSH_AGGREGATIONS) },
	[EXPSH_ROLE_BUCKET] = { "bucket", NUMBER_KEY, KIND(EXPSH_AGGREGATIONS) },
	[EXPSH_ROLE_COUNT] = { "count", NUMBER, KIND(EXPSH_AGGREGATIONS) },
	[EXPSH_ROLE_SUM] = { "sum", NUMBER, KIND(EXPSH_AGGREGATIONS) },
	[EXPSH_ROLE_MIN] = { "min", NUMBER, KIND(EXPSH_AGGREGATIONS) },
	[EXPSH_ROLE_MAX] = { "max", NUMBER, KIND(EXPSH_AGGREGATIONS) },
	[EXPSH_ROLE_ALLOCATED_BYTES] = { "allocated_bytes", NUMBER, KIND(EXPSH_HEAP) },
	[EXPSH_ROLE_LIVE_BYTES] = { "live_bytes", NUMBER, KIND(EXPSH_HEAP) },
	[EXPSH_ROLE_LIVE_BLOCKS] = { "live_blocks", NUMBER, KIND(EXPSH_HEAP) },
	[EXPSH_ROLE_PEER] = { "peer", NUMBER_KEY, 0 },
	[EXPSH_ROLE_PARTNERS] = { "partners", TEXT_KEY, 0 },
	[EXPSH_ROLE_BYTES] = { "bytes", NUMBER, 0 },
	[EXPSH_ROLE_MESSAGE_BYTES] = { "message_bytes", NUMBER, 0 },
	[EXPSH_ROLE_MESSAGES] = { "messages", NUMBER, 0 },
	[EXPSH_ROLE_QUANTITY] = { "quantity", TEXT_KEY, 0 },
	[EXPSH_ROLE_SIGNAL] = { "signal", TEXT_KEY, KIND(EXPSH_CRASHES) },
	[EXPSH_ROLE_FAULT_ADDRESS] = { "fault_address", TEXT_KEY, KIND(EXPSH_CRASHES) },
	[EXPSH_ROLE_DEPTH] = { "depth", NUMBER_KEY, KIND(EXPSH_CRASHES) },
	[EXPSH_ROLE_VARIABLES] = { "variables", TEXT_KEY, KIND(EXPSH_CRASHES) },
	[EXPSH_ROLE_MOMENT] = { "moment", NUMBER, KIND(EXPSH_CRASHES) },
};

int kinds_field(const struct collector *collector, enum expsh_role role)
{
	for (size_t i = 0; i < collector->field_count; i++)
		if (collector->fields[i].role == role)
			return (int)i;
	return NO_FIELD;
}

int kinds_weight_field(const struct collector *collector)
{
	for (size_t i = 0; i < collector->field_count; i++) {
		enum expsh_role role = collector->fields[i].role;
		if (role == EXPSH_ROLE_WEIGHT || role == EXPSH_ROLE_SAMPLES)
			return (int)i;
	}
	return NO_FIELD;
}

int64_t kinds_value(const struct collector *collector, const int64_t *values, enum expsh_role role)
{
	return values[kinds_field(collector, role)];
}

static enum expsh_role default_role(const struct field *field)
{
	if (aggregate_is_key(field->aggregate))
		return strcasecmp(field->name, "file") ? EXPSH_ROLE_KEY : EXPSH_ROLE_FILE;
	if (!strcasecmp(field->name, "samples"))
		return EXPSH_ROLE_SAMPLES;
	if (field_units_a_second(field) > 0)
		return EXPSH_ROLE_DURATION;
	if (!strcmp(field->unit, "count"))
		return EXPSH_ROLE_WEIGHT;
	return EXPSH_ROLE_NONE;
}

static void add_default_class(struct collector *collector)
{
	if (!collector->field_count || kinds_field(collector, EXPSH_ROLE_CLASS) != NO_FIELD)
		return;
	struct field *first = collector->fields;
	if (first->is_text && first->role == EXPSH_ROLE_NONE &&
	    default_role(first) == EXPSH_ROLE_KEY)
		first->role = EXPSH_ROLE_CLASS;
}

void kinds_add_default_roles(struct collector *collector)
{
	add_default_class(collector);
	array_each(field, collector->fields, collector->field_count) {
		if (field->role != EXPSH_ROLE_NONE)
			continue;
		enum expsh_role role = default_role(field);
		if (role == EXPSH_ROLE_KEY || kinds_field(collector, role) == NO_FIELD)
			field->role = role;
	}
}

static bool has_form(const struct field *field, enum field_form form)
{
	switch (form) {
	case ANY_KEY:
		return aggregate_is_key(field->aggregate);
	case TEXT_KEY:
		return field->aggregate == EXPSH_KEY && field->is_text;
	case NUMBER_KEY:
		return field->aggregate == EXPSH_KEY && !field->is_text;
	case NUMBER:
		return !aggregate_is_key(field->aggregate);
	case TIME:
		return !aggregate_is_key(field->aggregate) && field_units_a_second(field) > 0;
	default:
		return true;
	}
}

static struct error *check_role(const struct collector *collector, const struct field *field)
{
	if (field->role >= LENGTH(roles))
		return error_new("the field %s has a role that this expsh does not know",
				 field->name);
	const struct role *role = &roles[field->role];
	if (role->form == ANY_FORM)
		return NULL;
	if (!has_form(field, role->form))
		return error_new("the field %s has the role %s, and so must be %s", field->name,
				 role->name, form_names[role->form]);
	const struct field *first = &collector->fields[kinds_field(collector, field->role)];
	if (first != field)
		return error_new("the fields %s and %s both have the role %s", first->name,
				 field->name, role->name);
	return NULL;
}

struct error *kinds_check(const struct collector *collector)
{
	if (collector->kind >= LENGTH(kind_names))
		return error_new("its data is of a kind that this expsh does not know");
	array_each(field, collector->fields, collector->field_count)
		TRY(check_role(collector, field));
	for (enum expsh_role role = 0; role < LENGTH(roles); role++) {
		bool is_needed = roles[role].needed_by & KIND(collector->kind);
		if (is_needed && kinds_field(collector, role) == NO_FIELD)
			return error_new("data of the kind %s needs a field with the role %s",
					 kind_names[collector->kind], roles[role].name);
	}
	bool has_peer = kinds_field(collector, EXPSH_ROLE_PEER) != NO_FIELD;
	for (enum expsh_role role = EXPSH_ROLE_PEER; has_peer && role <= EXPSH_ROLE_MESSAGES;
	     role++)
		if (kinds_field(collector, role) == NO_FIELD)
			return error_new("a field with the role peer needs one with the role %s",
					 roles[role].name);
	return NULL;
}

const char *kinds_kind_name(enum expsh_kind kind)
{
	return kind_names[kind];
}

const char *kinds_role_name(enum expsh_role role)
{
	return roles[role].name;
}

const char *kinds_aggregate_name(enum expsh_aggregate aggregate)
{
	return aggregate_names[aggregate];
}

bool kinds_parse_aggregate(const char *name, enum expsh_aggregate *ret)
{
	for (enum expsh_aggregate aggregate = 0; aggregate < LENGTH(aggregate_names); aggregate++) {
		if (!strcmp(aggregate_names[aggregate], name)) {
			*ret = aggregate;
			return true;
		}
	}
	return false;
}

bool kinds_parse_kind(const char *name, enum expsh_kind *ret)
{
	for (enum expsh_kind kind = 0; kind < LENGTH(kind_names); kind++) {
		if (!strcmp(kind_names[kind], name)) {
			*ret = kind;
			return true;
		}
	}
	return false;
}

bool kinds_parse_role(const char *name, enum expsh_role *ret)
{
	for (enum expsh_role role = 0; role < LENGTH(roles); role++) {
		if (!strcmp(roles[role].name, name)) {
			*ret = role;
			return true;
		}
	}
	return false;
}
