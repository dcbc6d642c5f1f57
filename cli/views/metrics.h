// What the shapes of readings have in common.
#pragma once

#include "cli/views/shape.h"
#include "db/query/readings.h"

// Returns the request for the readings that the profile has chosen.
struct readings_request metrics_request(const struct profile *profile);
// Whether the profile asks for a log's lines, and not only for the numbers in them.
bool metrics_include_lines(const struct profile *profile);
// Returns a row with the metric's collector, host, name, instance and unit.
json_t *metrics_name(const struct profile *profile, const struct metric *metric);
// Sets a row's figure, which people are shown with its unit.
void metrics_set_value(json_t *row, const char *key, const char *unit, double value);
// Sets the table's title and its "about", and adds the profile's warnings.
struct error *metrics_describe(struct profile *profile, const struct result *span,
			       struct table *table);

// Adds a row for each reading or line that `scan` finds; with a limit, for the last ones. `scan` is
// readings_scan or readings_scan_lines.
struct error *metrics_list_latest(struct profile *profile, typeof(readings_scan) *scan,
				  struct table *table);
