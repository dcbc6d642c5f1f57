// The views that are saved in an experiment.
#include "cli/actions/saved_views.h"

#include <string.h>

#include "cli/shell/shell.h"

static struct error *choose(const struct invocation *call, const struct operands *items,
			    struct saved_views *views)
{
	array_each(item, items->items, items->count) {
		cleanup_idset struct idset ids = { 0 };
		error_free(idset_parse(&ids, item->text));
		size_t before = views->count;
		array_each(view, views->all.items, views->all.count)
			if (idset_contains(&ids, view->number[0]) ||
			    !strcasecmp(item->text, view->text[0]))
				array_push(views->chosen, views->count, view);
		if (views->count == before)
			return error_at(error_new("experiment %u keeps no view %s\n  cViewInfo "
						  "shows those that it does.",
						  call->experiment->id, item->text),
					item->offset);
	}
	return NULL;
}

struct error *saved_views_choose(const struct invocation *call, struct saved_views *ret)
{
	TRY(experiment_list(call->experiment, catalog_saved_views, &ret->all));
	TRY(choose(call, &call->lists['c'], ret));
	// The operand of a command that takes a view's arguments names a collector, and no saved
	// view.
	if (!(call->command->takes & TAKES_VIEW))
		TRY(choose(call, &call->operands, ret));
	if (ret->count)
		return NULL;
	array_each(view, ret->all.items, ret->all.count)
		array_push(ret->chosen, ret->count, view);
	return NULL;
}

void saved_views_clear(struct saved_views *views)
{
	listing_clear(&views->all);
	free(views->chosen);
}

static struct error *claim(void *store)
{
	return store_claim(store);
}

struct error *saved_views_claim(struct experiment *experiment)
{
	return loop_work(experiment->fleet->loop, "opening the file", claim, experiment->store);
}

static struct error *commit(void *store)
{
	return store_commit(store);
}

struct error *saved_views_commit(struct experiment *experiment)
{
	return loop_work(experiment->fleet->loop, "writing", commit, experiment->store);
}

void saved_views_complete(struct shell *shell, const char *prefix, struct strings *ret)
{
	(void)prefix;
	cleanup_listing struct listing views = { 0 };
	if (shell_focused(shell))
		error_free(experiment_list(shell_focused(shell), catalog_saved_views, &views));
	array_each(view, views.items, views.count)
		if (*view->text[0])
			strings_add(ret, view->text[0]);
}
