// Turns a view's request into its table.
#include "cli/views/view.h"

#include "cli/views/overhead.h"
#include "cli/views/rows.h"

struct error *view_make(struct profile *profile, struct table *ret)
{
	ret->pages = true;
	return profile->shape->make(profile, ret);
}

static void describe_python(struct profile *profile, const struct result *result,
			    struct table *table)
{
	if (profile->query.frames == FRAMES_OF_PYTHON && result->count && !result->has_python)
		strings_addf(
			&profile->warnings,
			"%s has no Python frames here\n  They come only with call stacks; help %s "
			"lists its parameters.",
			profile->query.collector->name, profile->query.collector->type);
	if (profile->query.frames != FRAMES_WITHOUT_INTERPRETER || !result->has_hidden_frames)
		return;
	json_object_set_new(table->about, "hides_interpreter", json_true());
	table_add_to_footer(table, HIDDEN_INTERPRETER_NOTE);
}

struct error *view_show_query(struct profile *profile, view_filler *fill, struct table *table)
{
	cleanup_result struct result result = { 0 };
	TRY(profile_run(profile, &result));
	profile_describe(profile, &result, table);
	fill(profile, &result, table);
	describe_python(profile, &result, table);
	if (profile->query.grouping.singly)
		TRY(profile_describe_clocks(profile, table));
	TRY(overhead_describe(profile, table));
	if (*profile->query.cancelled)
		return error_new("interrupted");
	return NULL;
}
