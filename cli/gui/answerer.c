// Answers the page's questions.
#include "cli/gui/answerer.h"

#include <utlist.h>

#include "cli/actions/view_arguments.h"
#include "cli/common/text.h"
#include "cli/gui/overview.h"
#include "cli/shell/shell.h"
#include "cli/views/source_text.h"
#include "cli/views/view.h"

// One request of the page's, for a view or for the coverage.
struct question {
	uv_work_t request;
	struct answerer *answerer;
	struct experiment *experiment;
	bool is_view, must_commit;
	struct profile profile;
	struct table table;
	struct sources sources;
	struct error *error;
	char *answer;
	void (*then)(void *context, char *answer);
	void *context;
	struct question *prev, *next;
};

json_t *answerer_describe(const struct table *table, const struct strings *warnings,
			  const struct error *err)
{
	static const char *const kinds[] = {
		[COLUMN_TEXT] = "text",	      [COLUMN_NUMBER] = "number", [COLUMN_EXACT] = "number",
		[COLUMN_SECONDS] = "seconds", [COLUMN_BYTES] = "bytes",	  [COLUMN_TIME] = "time",
		[COLUMN_PERCENT] = "percent", [COLUMN_SHARE] = "percent", [COLUMN_SPARK] = "spark"
	};
	if (err)
		return json_pack("{so}", "error", text_to_json(err->message));
	json_t *columns = json_array();
	array_each(column, table->columns, table->column_count)
		json_array_append_new(columns,
				      json_pack("{so so ss}", "key", text_to_json(column->key),
						"label", text_to_json(column->label ?: column->key),
						"kind", kinds[column->kind]));
	return json_pack("{so so so so so so}", "title", text_to_json(table->title ?: ""), "footer",
			 text_to_json(table->footer ?: ""), "columns", columns, "rows",
			 json_incref(table->rows) ?: json_array(), "about",
			 json_incref(table->about) ?: json_object(), "warnings",
			 texts_to_json(warnings));
}

static void write_answer(struct question *question)
{
	cleanup_json json_t *answer =
		answerer_describe(&question->table, &question->profile.warnings, question->error);
	question->answer = json_dumps(answer, TEXT_JSON_FLAGS);
	table_clear(&question->table);
}

static void question_end(struct question *question)
{
	if (!question->answer)
		write_answer(question);
	question->then(question->context, question->answer);
	profile_clear(&question->profile);
	sources_clear(&question->sources);
	error_free(question->error);
	free(question);
}

static void work(uv_work_t *request)
{
	struct question *question = (struct question *)request;
	struct profile *profile = &question->profile;
	if (question->must_commit)
		error_free(store_commit(profile->scope.store));
	question->error = question->is_view ? view_make(profile, &question->table)
					    : overview_coverage(profile, &question->table);
	if (question->error || !question->is_view || !profile->shape->needs_source_text)
		write_answer(question);
}

static void after_work(uv_work_t *request, int status);

static void begin_first(struct answerer *answerer)
{
	if (answerer->questions)
		uv_queue_work(&answerer->shell->loop.uv, &answerer->questions->request, work,
			      after_work);
}

static void finish(void *context)
{
	struct question *question = context;
	if (!question->answer)
		source_annotate(&question->table, &question->sources, &question->profile.warnings);
	question->experiment->storage.readers--;
	question_end(question);
}

static void after_work(uv_work_t *request, int status)
{
	(void)status;
	struct question *question = (struct question *)request;
	DL_DELETE(question->answerer->questions, question);
	begin_first(question->answerer);
	question->sources =
		(struct sources){ question->experiment, .then = finish, .context = question };
	if (question->answer)
		finish(question);
	else
		source_request(&question->profile, &question->table, &question->sources);
}

static struct error *prepare(struct question *question, const char *arguments)
{
	cleanup_words struct words words = { 0 };
	cleanup_call struct invocation call = { 0 };
	if (!question->experiment)
		return error_new("the experiment is closed");
	if (!arguments)
		return profile_begin(&question->profile, question->experiment, &call.targets);
	TRY(view_arguments_parse_text(question->answerer->shell, arguments, &words, &call));
	return view_arguments_parse(&call, question->experiment, &question->profile);
}

void answerer_ask(struct answerer *answerer, struct experiment *experiment, const char *arguments,
		  void (*then)(void *context, char *answer), void *context)
{
	struct question *question =
		NEW(struct question, .answerer = answerer, .experiment = experiment,
		    .is_view = arguments != NULL, .profile.display.is_for_page = true, .then = then,
		    .context = context);
	question->error = prepare(question, arguments);
	if (question->error) {
		question_end(question);
		return;
	}
	// A new collector's tables exist only after a commit.
	question->must_commit = answerer->committed_experiment != experiment->wire_id ||
				answerer->committed_collectors != experiment->collector_count;
	answerer->committed_experiment = experiment->wire_id;
	answerer->committed_collectors = experiment->collector_count;
	question->profile.query.cancelled = &experiment->storage.closing;
	experiment->storage.readers++;
	DL_APPEND(answerer->questions, question);
	if (answerer->questions == question)
		begin_first(answerer);
}
