// What the views of metrics share, and the view of single readings.
#pragma once

#include "cli/views/profile.h"
#include "db/query/readings.h"

// For the profile's collector, or for all.
struct readings_request metrics_request(const struct profile *profile);
// Its collector, host, name, instance and unit.
json_t *metrics_name(const struct profile *profile, const struct metric *metric);
// Sets a figure, and how people see it.
void metrics_set_value(json_t *row, const char *key, const char *unit, double value);
// Gives the table its title and what it is about, and the profile its warnings.
struct error *metrics_describe(struct profile *profile, const struct result *span,
			       struct table *table);

// Single readings, or a log's lines. With a limit, the last ones.
struct error *metrics_fill_singly(struct profile *profile, struct table *table);
