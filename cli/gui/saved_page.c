// The page as one file.
#include "cli/gui/saved_page.h"

#include <sys/param.h>
#include <time.h>

#include "cli/common/text.h"
#include "cli/gui/menu.h"
#include "cli/gui/overview.h"
#include "cli/gui/page.h"
#include "cli/gui/parts.h"
#include "cli/gui/place.h"
#include "cli/gui/question.h"
#include "cli/shell/shell.h"
#include "cli/views/shape.h"
#include "cli/views/source_text.h"

enum {
	FUNCTIONS_WITH_SOURCE = 10,
	// Of a view that can be searched, so that the page finds more than it shows at first.
	ROWS_SAVED = 5000
};

struct saving {
	const struct invocation *call;
	const struct profile *chosen;
	struct operands metrics; // the export's
	json_t *answers;	 // by their arguments
	struct parts_pool *pool;
};

struct saved_question {
	struct question question;
	struct parts_pool *pool;
	json_t *parts;
};

static void saved_question_clear(struct saved_question *saved)
{
	question_clear(&saved->question);
	json_decref(saved->parts);
}

static struct error *make(void *argument)
{
	struct saved_question *saved = argument;
	struct question *question = &saved->question;
	TRY(question_make(question));
	if (question->kind != QUESTION_VIEW || question_needs_source(question))
		return NULL;
	return parts_make(&question->profile, &question->table, saved->pool, &saved->parts);
}

static struct error *divide(void *argument)
{
	struct saved_question *saved = argument;
	return parts_make(&saved->question.profile, &saved->question.table, saved->pool,
			  &saved->parts);
}

// Adds the text of the source, which also puts the rows in their final order.
static struct error *complete_source(struct saved_question *saved)
{
	struct question *question = &saved->question;
	struct experiment *experiment = question->call.experiment;
	TRY(source_complete(experiment, &question->profile, &question->table,
			    &question->profile.warnings));
	return loop_work(experiment->fleet->loop, "summing", divide, saved);
}

// Gives the question the export's targets and span, and those of its filters that are in the set.
static struct error *prepare(const struct saving *saving, unsigned filters,
			     struct question *question)
{
	const struct invocation *call = saving->call;
	struct invocation arguments = question->call;
	arguments.targets = call->targets;
	arguments.lists['I'] = call->lists['I'];
	if (filters & MENU_WHERE)
		arguments.rest = call->rest;
	if (filters & MENU_FUNCTIONS)
		arguments.lists['f'] = call->lists['f'];
	cleanup_free struct operand *metrics = NULL;
	size_t count = 0;
	array_each(metric, question->call.lists['m'].items, question->call.lists['m'].count)
		array_push(metrics, count, *metric);
	if (filters & MENU_METRIC)
		array_each(metric, saving->metrics.items, saving->metrics.count)
			array_push(metrics, count, *metric);
	arguments.lists['m'] = (struct operands){ metrics, count };
	return question_prepare(question, &arguments);
}

// Tells the page how the view was narrowed, and how to search and select in it.
static void describe(const struct saved_question *saved, unsigned filters, size_t limit,
		     json_t *answer)
{
	const struct profile *profile = &saved->question.profile;
	bool is_list = profile->shape && profile->shape->takes_search;
	bool is_singly = is_list && profile->query.grouping.singly;
	size_t count = json_array_size(saved->question.table.rows);
	bool is_cut = is_list && profile->display.limit && count >= profile->display.limit;
	bool keeps_last = is_singly && profile->shape->input == SHAPE_OF_READINGS;
	json_t *about = json_pack("{sb sb sb}", "metric", filters & MENU_METRIC, "functions",
				  filters & MENU_FUNCTIONS, "where", filters & MENU_WHERE);
	json_object_set_new(about, "limit", json_integer((json_int_t)limit));
	json_object_set_new(about, "is_cut", json_boolean(is_cut));
	json_object_set_new(about, "is_singly", json_boolean(is_singly));
	json_object_set_new(about, "keeps_last", json_boolean(keeps_last));
	json_object_set(about, "parts", saved->parts ?: json_null());
	json_object_set_new(answer, "saved", about);
}

// Whether the view's limit only cuts its list of rows, so that the page can do that itself.
static bool can_save_more(const struct question *question)
{
	const struct profile *profile = &question->profile;
	return question->kind == QUESTION_VIEW && profile->display.limit &&
	       profile->shape->takes_search && profile->shape->tree == NO_TREE;
}

// Makes the view that `text` asks for, and saves it under that text. Fails only on Ctrl-C.
static struct error *save_view(const struct saving *saving, const char *text, unsigned filters)
{
	const struct invocation *call = saving->call;
	struct loop *loop = call->experiment->fleet->loop;
	__attribute__((cleanup(
		saved_question_clear))) struct saved_question saved = { .pool = saving->pool };
	struct question *question = &saved.question;
	cleanup_error struct error *err =
		question_parse(call->shell, call->experiment, QUESTION_VIEW, text, question);
	if (!err)
		err = prepare(saving, filters, question);
	// An item of -m, such as loadbalance, may suit only some of the views.
	if (err && filters & MENU_METRIC)
		return save_view(saving, text, filters & ~MENU_METRIC);
	size_t limit = 0;
	if (!err && can_save_more(question)) {
		limit = question->profile.display.limit;
		question->profile.display.limit = MAX(limit, ROWS_SAVED);
	}
	if (!err)
		err = loop_work(loop, "summing", make, &saved);
	if (!err && question_needs_source(question))
		err = complete_source(&saved);
	json_t *answer = question_answer(question, err);
	describe(&saved, filters, limit, answer);
	json_object_set_new(saving->answers, text, answer);
	return loop_check(loop);
}

static const char *text_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

static struct error *save_source(const struct saving *saving, const json_t *menu,
				 const char *functions, unsigned filters)
{
	cleanup_free char *text = xasprintf("%s -f %s", text_at(menu, "source"), functions);
	return save_view(saving, text, filters & ~MENU_FUNCTIONS);
}

// Saves the source of the largest functions, and of any that the export has asked to see.
static struct error *save_sources(const struct saving *saving, const json_t *menu, unsigned filters)
{
	const json_t *largest = json_object_get(saving->answers, text_at(menu, "functions"));
	const json_t *rows = json_object_get(largest, "rows");
	for (size_t i = 0; i < MIN(json_array_size(rows), FUNCTIONS_WITH_SOURCE); i++) {
		const json_t *row = json_array_get(rows, i);
		cleanup_free char *name =
			xasprintf("%s:%s", text_at(row, "object"), text_at(row, "function"));
		cleanup_free char *quoted = words_quote(name);
		TRY(save_source(saving, menu, quoted, filters));
	}
	cleanup_free char *asked = place_join(&saving->call->lists['f']);
	if (filters && *asked)
		TRY(save_source(saving, menu, asked, filters));
	return NULL;
}

// Puts the table that the export has asked for into the menu, in place of any of the same name.
static void offer_asked_table(const struct saving *saving, json_t *menu, json_t *questions)
{
	cleanup_free char *by = place_table_name(saving->call, saving->chosen);
	if (!by)
		return;
	const struct profile *chosen = saving->chosen;
	cleanup_free char *view = menu_name_view(chosen->query.collector, chosen->subject.view);
	if (place_joint_view(chosen))
		string_set(&view, place_joint_view(chosen));
	cleanup_free char *arguments = xasprintf("%s -v %s --rows 500", view, by);
	json_object_set_new(questions, arguments, json_integer(MENU_ALL_FILTERS));
	json_t *tables = json_object_get(menu, "tables");
	size_t index = 0;
	while (index < json_array_size(tables) &&
	       strcmp(text_at(json_array_get(tables, index), "name"), by) != 0)
		index++;
	json_array_remove(tables, index);
	json_array_insert_new(tables, index,
			      json_pack("{so so}", "name", text_to_json(by), "arguments",
					text_to_json(arguments)));
}

// The export's -m, -f and where are about its own collector alone.
static struct error *save_collector(const struct saving *saving, const struct collector *collector,
				    json_t *menus)
{
	bool is_chosen = collector == saving->chosen->query.collector;
	unsigned given = is_chosen ? MENU_ALL_FILTERS : 0;
	if (saving->chosen->shape->needs_source_text) // -f has only chosen the function to open on
		given &= ~MENU_FUNCTIONS;
	cleanup_json json_t *questions = json_object();
	json_t *menu = menu_describe(collector, questions);
	json_array_append_new(menus, menu);
	if (is_chosen)
		offer_asked_table(saving, menu, questions);
	const char *text;
	json_t *suitable;
	json_object_foreach(questions, text, suitable)
		if (is_chosen || !json_object_get(saving->answers, text))
			TRY(save_view(saving, text, given & json_integer_value(suitable)));
	if (json_object_get(menu, "source"))
		TRY(save_sources(saving, menu, given));
	return NULL;
}

static bool is_wanted(const struct profile *chosen, const struct collector *collector)
{
	const struct view_subject *subject = &chosen->subject;
	if (!subject->is_named)
		return true;
	if (subject->is_every_metric)
		return collector_has_readings(collector);
	if (subject->is_every_probe)
		return !strcmp(collector->type, chosen->query.collector->type);
	return collector == chosen->query.collector;
}

static struct error *make_coverage(void *question)
{
	return question_make(question);
}

static struct error *read_coverage(const struct invocation *call, json_t **ret)
{
	cleanup_question struct question question = { 0 };
	TRY(question_parse(call->shell, call->experiment, QUESTION_COVERAGE, "", &question));
	TRY(question_prepare(&question, call));
	TRY(loop_work(call->experiment->fleet->loop, "reading", make_coverage, &question));
	*ret = question_answer(&question, NULL);
	return NULL;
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

struct error *saved_page_make(const struct invocation *call, const struct profile *chosen,
			      struct buffer *out)
{
	const struct experiment *experiment = call->experiment;
	cleanup_json json_t *answers = json_object();
	cleanup_json json_t *menus = json_array();
	cleanup_json json_t *left_out = json_array();
	cleanup_json json_t *sums = json_array();
	cleanup_json json_t *sum_indexes = json_object();
	struct parts_pool pool = { sums, sum_indexes };
	struct saving saving = { call, chosen, place_list_metrics(call, chosen), answers, &pool };
	cleanup_free struct operand *metrics = saving.metrics.items;
	array_each(collector, chosen->scope.collectors, chosen->query.collector_count) {
		if (is_wanted(chosen, *collector))
			TRY(save_collector(&saving, *collector, menus));
		else
			json_array_append_new(left_out, text_to_json((*collector)->name));
	}
	static const char *const general[] = { "-v timeline", VIEW_OF_SNAPSHOTS,
					       VIEW_OF_SNAPSHOTS " -v stacks" };
	array_each(text, general, LENGTH(general))
		TRY(save_view(&saving, *text, 0));
	cleanup_json json_t *coverage = NULL;
	TRY(read_coverage(call, &coverage));

	cleanup_json json_t *state = overview_state(experiment->workspace, experiment);
	json_t *described = json_object_get(state, "experiment");
	json_object_set(described, "collectors", menus);
	keep_chosen_processes(json_object_get(described, "processes"), chosen);
	cleanup_free char *place = place_format(call, chosen);
	cleanup_json json_t *all = json_pack(
		"{sO sO sO sO ss sI}", "state", state, "views", answers, "coverage", coverage,
		"collectors_left_out", left_out, "place", place, "time", (json_int_t)time(NULL));
	json_object_set(all, "sums", sums);
	cleanup_free char *html = page_html("saved", all);
	buffer_printf(out, "%s", html);
	return NULL;
}
