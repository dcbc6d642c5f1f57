// cViewCreate: keep a view in the experiment.
#include <string.h>

#include "cli/actions/saved_views.h"
#include "cli/actions/view_arguments.h"
#include "db/record.h"

// How many words, starting with this one, concern cViewCreate itself and not the view.
static size_t own_words_at(const struct word *word)
{
	if (word->kind == WORD_WRITE || word->kind == WORD_APPEND)
		return 2;
	if (word->kind != WORD_PLAIN || word->quoted[0])
		return 0;
	if (!strcmp(word->text, "-x") || !strcmp(word->text, "--name"))
		return 2;
	if (starts_with(word->text, "-x") || starts_with(word->text, "--name"))
		return 1;
	return 0;
}

// Returns the view's arguments as they were typed.
static char *join_arguments(const struct invocation *call)
{
	cleanup_free struct word *items = NULL;
	size_t count = 0;
	for (size_t i = 1; i < call->words->count;) {
		const struct word *word = &call->words->items[i];
		size_t own_words = own_words_at(word);
		if (own_words) {
			i += own_words;
		} else {
			array_push(items, count, *word);
			i++;
		}
	}
	return words_join(&(struct words){ items, count }, call->command->keyword);
}

static struct error *check_name(const struct invocation *call, const struct operand *name)
{
	if (!name->text)
		return NULL;
	if (!name->text[strspn(name->text, "0123456789:*")])
		return error_new("a name cannot look like an id");
	cleanup_listing struct listing views = { 0 };
	TRY(experiment_list(call->experiment, catalog_saved_views, &views));
	array_each(view, views.items, views.count)
		if (!strcasecmp(view->text[0], name->text))
			return error_new("view %jd has that name\n  Remove it with cViewDelete, or "
					 "choose another.",
					 view->number[0]);
	return NULL;
}

static struct error *run(struct invocation *call)
{
	struct experiment *experiment = call->experiment;
	const struct operand *name = &call->options[(size_t)*OPTION_NAME];
	cleanup_profile struct profile profile = { 0 };
	TRY(view_arguments_parse(call, experiment, &profile));
	TRY(error_at(check_name(call, name), name->offset));
	cleanup_free char *arguments = join_arguments(call);
	cleanup_words struct words words = { 0 };
	cleanup_call struct invocation again = { 0 };
	TRY(view_arguments_parse_text(call->shell, arguments, &words, &again));

	TRY(saved_views_claim(experiment));
	record_saved_view(experiment->store, name->text ?: "", arguments);
	TRY(saved_views_commit(experiment));
	cleanup_listing struct listing views = { 0 };
	TRY(experiment_list(experiment, catalog_saved_views, &views));
	int64_t id = views.count ? views.items[views.count - 1].number[0] : 0;
	table_add_row(&call->table, json_pack("{sI}", "id", (json_int_t)id));
	call_say(call, "View %jd is kept; cView -c %jd shows it", id, id);
	return NULL;
}

const struct command cmd_c_view_create = {
	.name = "cViewCreate",
	.position = 180,
	.usage = "[-x ID] [--name NAME] " VIEW_USAGE " [where EXPR]",
	.summary = "keep a view in the experiment",
	.details = "It takes the arguments of expView. The view is saved with the experiment, and "
		   "always shows the latest data.",
	.example = "cViewCreate --name new pcsamp10 -h host2 -t 12:96",
	.takes = VIEW_TAKES,
	.options = OPTION_NAME OPTION_STEPS,
	VIEW_ARGUMENTS,
	.complete_option = view_arguments_complete_value,
	.run = run,
};
