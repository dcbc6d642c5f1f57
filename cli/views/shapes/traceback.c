// -v tracebacks: the tree of callers, from the innermost frames up.
#include "cli/views/trees.h"
#include "cli/views/view.h"

static void fill(const struct profile *profile, struct result *result, struct table *table)
{
	trees_fill(profile, result, true, table);
}

static struct error *make(struct profile *profile, struct table *table)
{
	profile->query.for_tree = true;
	return view_show_query(profile, fill, table);
}

const struct shape shape_traceback = {
	.modifier = "tracebacks",
	.summary = "the tree of callers, from the innermost frames up",
	.kinds = ANY_KIND,
	.make = make,
	.takes_search = true,
	.hides_interpreter = true,
	.accepts = trees_accept,
	.prepare = trees_prepare,
	.is_comparable = true,
	.page_tab = "flame",
	.tree = TREE_UP,
};
