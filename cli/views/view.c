// Turns a view's request into its table.
#include "cli/views/view.h"

#include "cli/views/overhead.h"

struct error *view_make(struct profile *profile, struct table *ret)
{
	ret->pages = true;
	return profile->shape->make(profile, ret);
}

struct error *view_show_query(struct profile *profile, view_filler *fill, struct table *table)
{
	cleanup_result struct result result = { 0 };
	TRY(profile_run(profile, &result));
	profile_describe(profile, &result, table);
	fill(profile, &result, table);
	if (profile->query.grouping.singly)
		TRY(profile_describe_clocks(profile, table));
	TRY(overhead_describe(profile, table));
	if (*profile->query.cancelled)
		return error_new("interrupted");
	return NULL;
}
