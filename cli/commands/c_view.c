// cView: show kept views.
#include "cli/actions/saved_views.h"
#include "cli/actions/show_view.h"

// Shows a kept view; or given a comparison, adds the view to that as one side.
static struct error *show(struct invocation *call, const struct listed *view,
			  struct comparison *comparison)
{
	cleanup_words struct words words = { 0 };
	cleanup_call struct invocation arguments = { 0 };
	struct error *err =
		view_arguments_parse_text(call->shell, view->text[1], &words, &arguments);
	if (!err && comparison) {
		struct side *side =
			*view->text[0] ? compare_add_side(comparison, "%s", view->text[0])
				       : compare_add_side(comparison, "view %jd", view->number[0]);
		side->profile.display.is_brief = show_view_is_brief(call);
		err = view_arguments_parse(&arguments, call->experiment, &side->profile);
	} else if (!err) {
		err = show_view_run(call, &arguments);
	}
	if (err)
		err->column = 0;
	return error_wrap(err, "view %jd", view->number[0]);
}

static struct error *run(struct invocation *call)
{
	cleanup_saved_views struct saved_views kept = { 0 };
	TRY(saved_views_choose(call, &kept));
	if (!kept.count)
		return error_new("the experiment keeps no view\n  Add one with cViewCreate.");
	if (kept.count > COMPARE_MOST_SIDES)
		return error_new("more than the limit of %d views at once", COMPARE_MOST_SIDES);
	if (kept.count == 1)
		return show(call, *kept.chosen, NULL);

	cleanup_comparison struct comparison comparison = { .ignored_keys = " host pid rank tid " };
	TRY(experiment_flush_all(call->experiment));
	array_each(view, kept.chosen, kept.count)
		TRY(show(call, *view, &comparison));
	return show_view_compare(call, &comparison);
}

const struct command cmd_c_view = {
	.name = "cView",
	.position = 190,
	.usage = "[-x ID] [-c] IDS [-F csv]",
	.summary = "show kept views",
	.details = "A view is given by its id or name. Several are set side by side, as by "
		   "expCompare.",
	.example = "cView -c 1,2",
	.takes = TAKES_EXPERIMENT | TAKES_LIST,
	.options = "F",
	.lists = "c",
	.most_operands = ANY_NUMBER,
	.complete = saved_views_complete,
	.run = run,
};
