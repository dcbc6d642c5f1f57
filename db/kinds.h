// What a collector's data means: its kind, and the role of each field. Queries, views and exports
// choose by these, and so treat a user's plugin as they treat a built-in collector.
#pragma once

#include "base/error.h"
#include "db/model.h"

enum {
	NO_FIELD = -1
};

// Returns the index of the field with this role, or NO_FIELD. A collector that has passed
// kinds_check has every role that its kind needs.
int kinds_field(const struct collector *collector, enum expsh_role role);
// Returns the index of the first field that counts events or samples, or NO_FIELD.
int kinds_weight_field(const struct collector *collector);

// Returns the value with this role among a record's values. The collector must have the role.
int64_t kinds_value(const struct collector *collector, const int64_t *values, enum expsh_role role);

// Gives the roles that the description leaves out to the fields that suit them, as collector.h
// says.
void kinds_add_default_roles(struct collector *collector);
// Fails unless each role suits its field, and the collector has all roles that its kind needs.
struct error *kinds_check(const struct collector *collector);

// The words for kinds, roles and aggregates in the file. Parsing returns false for an unknown word.
const char *kinds_kind_name(enum expsh_kind kind);
const char *kinds_role_name(enum expsh_role role);
const char *kinds_aggregate_name(enum expsh_aggregate aggregate);
bool kinds_parse_aggregate(const char *name, enum expsh_aggregate *ret);
bool kinds_parse_kind(const char *name, enum expsh_kind *ret);
bool kinds_parse_role(const char *name, enum expsh_role *ret);
