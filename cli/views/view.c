// Turns a view's request into its table.
#include "cli/views/view.h"

#include "cli/views/overhead.h"
#include "cli/views/row_picker.h"
#include "cli/views/rows.h"

struct error *view_make(struct profile *profile, struct table *ret)
{
	const struct view_display *display = &profile->display;
	if (display->search && !profile->shape->takes_search)
		return error_new("this view takes no --search\n  Narrow it with targets or where.");
	if (display->sort && !profile->shape->takes_sort)
		return error_new("this view has an order of its own, and takes no --sort");
	ret->pages = true;
	TRY(profile->shape->make(profile, ret));
	if (display->search && !json_array_size(ret->rows) && !ret->picture)
		table_add_to_footer(ret, "Nothing matches the search.");
	return row_picker_check(display, ret);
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
