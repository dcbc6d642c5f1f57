// A collector's data as a table, with a warning for whatever that table lacks.
#pragma once

#include "cli/fleet/target.h"
#include "cli/views/table.h"
#include "db/query/query.h"

struct profile {
	const struct collector *collector;
	const struct view *view;
	enum grouping grouping;
	const struct picks *picks;
	struct span span;
	size_t limit; // of rows, or 0
};

// The modifiers that name groupings, in their order.
#define PROFILE_MODIFIERS                                                                          \
	"functions", "statements", "linkedobjects", "hosts", "processes", "threads"

struct error *profile_make(struct experiment *experiment, const struct profile *profile,
			   struct table *ret);
// The unit in which a field is shown.
const char *profile_unit(const struct field *field);
