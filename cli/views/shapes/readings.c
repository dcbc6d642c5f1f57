// -v trace of metrics: a row for each single reading.
#include "cli/views/metrics.h"

static struct error *make(struct profile *profile, struct table *table)
{
	profile->query.grouping.singly = true;
	table_add_columns(table, "@time host metric instance #value");
	return metrics_list_latest(profile, readings_scan, table);
}

const struct shape shape_readings = {
	.modifier = "trace",
	.summary = "of metrics: a row for each reading",
	.kinds = KINDS_WITH_READINGS,
	.input = SHAPE_OF_READINGS,
	.make = make,
	.priority = -2,
	.takes_search = true,
	.takes_sort = true,
};
