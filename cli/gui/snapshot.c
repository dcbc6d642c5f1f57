// The page as one file.
#include "cli/gui/snapshot.h"

#include <sys/param.h>
#include <time.h>

#include "cli/actions/show_view.h"
#include "cli/common/text.h"
#include "cli/gui/answerer.h"
#include "cli/gui/menu.h"
#include "cli/gui/overview.h"
#include "cli/gui/page.h"
#include "cli/gui/place.h"
#include "cli/shell/shell.h"

enum {
	FUNCTIONS_WITH_SOURCE = 10
};

// Makes the view that `text` asks for, and saves it under that text. The export's targets and span
// apply to every view, and its condition and functions to those of the chosen collector.
static struct error *answer(const struct invocation *call, const char *text, bool is_chosen,
			    json_t *answers)
{
	cleanup_words struct words words = { 0 };
	cleanup_call struct invocation asked = { 0 };
	cleanup_profile struct profile profile = { .display.is_for_page = true };
	cleanup_table struct table table = { 0 };
	cleanup_error struct error *err =
		view_arguments_parse_text(call->shell, text, &words, &asked);
	struct invocation arguments = asked;
	arguments.targets = call->targets;
	arguments.lists['I'] = call->lists['I'];
	if (is_chosen) {
		arguments.rest = call->rest;
		arguments.lists['f'] = asked.lists['f'].count ? asked.lists['f'] : call->lists['f'];
	}
	// Warnings go into the file, and not to the prompt.
	struct fleet *fleet = &call->shell->fleet;
	struct strings before = fleet->warnings;
	fleet->warnings = (struct strings){ 0 };
	if (!err)
		err = view_arguments_parse(&arguments, call->experiment, &profile);
	if (!err)
		err = show_view_make(&arguments, call->experiment, &profile, &table);
	json_object_set_new(answers, text, answerer_describe(&table, &fleet->warnings, err));
	strings_clear(&fleet->warnings);
	fleet->warnings = before;
	return loop_check(fleet->loop);
}

static const char *text_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static struct error *add_collector(const struct invocation *call, const struct collector *collector,
				   bool is_chosen, json_t *menus, json_t *answers)
{
	cleanup_strings struct strings questions = { 0 };
	json_t *menu = menu_describe(collector, &questions);
	json_array_append_new(menus, menu);
	array_each(question, questions.items, questions.count)
		TRY(answer(call, *question, is_chosen, answers));
	if (!text_at(menu, "source"))
		return NULL;
	// The first table is by function. Its top rows get their source saved too.
	const json_t *first_table = json_array_get(json_object_get(menu, "tables"), 0);
	const json_t *by_function = json_object_get(answers, text_at(first_table, "arguments"));
	const json_t *functions = json_object_get(by_function, "rows");
	for (size_t i = 0; i < MIN(json_array_size(functions), FUNCTIONS_WITH_SOURCE); i++) {
		cleanup_free char *name =
			words_quote(text_at(json_array_get(functions, i), "function") ?: "");
		cleanup_free char *question = xasprintf("%s -f %s", text_at(menu, "source"), name);
		TRY(answer(call, question, is_chosen, answers));
	}
	return NULL;
}

static struct error *read_coverage(void *making)
{
	return overview_coverage(((struct view_job *)making)->request,
				 ((struct view_job *)making)->table);
}

static void keep_chosen_processes(json_t *processes, const struct profile *chosen)
{
	cleanup_idset struct idset ids = { 0 };
	array_each(choice, chosen->scope.choices, chosen->query.choice_count)
		idset_add(&ids, choice->process.id, choice->process.id);
	for (size_t i = json_array_size(processes); i--;)
		if (!idset_contains(&ids, (int64_t)i + 1))
			json_array_remove(processes, i);
}

struct error *snapshot_make(const struct invocation *call, const struct profile *chosen,
			    struct buffer *out)
{
	const struct experiment *experiment = call->experiment;
	cleanup_json json_t *answers = json_object();
	cleanup_json json_t *state = overview_state(experiment->workspace, experiment);
	cleanup_json json_t *menus = json_array();
	array_each(collector, chosen->scope.collectors, chosen->query.collector_count)
		if (!chosen->subject.is_named || *collector == chosen->query.collector)
			TRY(add_collector(call, *collector, *collector == chosen->query.collector,
					  menus, answers));
	json_object_set(json_object_get(state, "experiment"), "collectors", menus);
	keep_chosen_processes(json_object_get(json_object_get(state, "experiment"), "processes"),
			      chosen);
	TRY(answer(call, "-v timeline", false, answers));
	cleanup_table struct table coverage = { 0 };
	TRY(loop_work(experiment->fleet->loop, "reading", read_coverage,
		      &(struct view_job){ (void *)chosen, &coverage }));

	cleanup_free char *place = place_format(call, chosen);
	cleanup_json json_t *all =
		json_pack("{sO sO so ss sI}", "state", state, "views", answers, "coverage",
			  answerer_describe(&coverage, &(struct strings){ 0 }, NULL), "place",
			  place, "time", (json_int_t)time(NULL));
	cleanup_free char *html = page_html("saved", all);
	buffer_printf(out, "%s", html);
	return NULL;
}
