// -v calltrees: the tree of calls, from the outermost frames down.
#include "cli/views/trees.h"
#include "cli/views/view.h"

static void fill(const struct profile *profile, struct result *result, struct table *table)
{
	trees_fill(profile, result, false, table);
}

static struct error *make(struct profile *profile, struct table *table)
{
	profile->query.for_tree = true;
	return view_show_query(profile, fill, table);
}

const struct shape shape_calltree = {
	.modifier = "calltrees",
	.summary = "the tree of calls, from the outermost frames down",
	.kinds = ANY_KIND,
	.make = make,
	.takes_search = true,
	.hides_interpreter = true,
	.accepts = trees_accept,
	.prepare = trees_prepare,
	.is_comparable = true,
	.page_tab = "tree",
	.tree = TREE_DOWN,
};
