// The plain view of a log: a row for each line.
#include "cli/views/metrics.h"

static struct error *make(struct profile *profile, struct table *table)
{
	profile->query.grouping.singly = true;
	table_add_columns(table, "@time host text");
	return metrics_list_latest(profile, readings_scan_lines, table);
}

// A log also has the numbers that were found in its lines, and the arguments may ask for those.
static bool accepts(const struct profile *profile, const struct shape_arguments *arguments)
{
	return !profile->subject.is_every_metric && !arguments->has_metrics &&
	       !shapes_have_modifier(arguments, "metrics") &&
	       !shapes_have_modifier(arguments, "timeline");
}

const struct shape shape_lines = {
	.kinds = KIND(EXPSH_LINES),
	.input = SHAPE_OF_READINGS,
	.make = make,
	.accepts = accepts,
	.priority = -1,
	.takes_search = true,
	.takes_sort = true,
};
