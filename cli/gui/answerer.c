// Answers the page's questions.
#include "cli/gui/answerer.h"

#include <utlist.h>

#include "cli/common/text.h"
#include "cli/shell/shell.h"
#include "cli/views/source_text.h"

struct page_request {
	uv_work_t work;
	struct answerer *answerer;
	struct question question;
	// The experiments that the question reads. None is closed before the request ends.
	struct experiment **read;
	size_t read_count;
	bool must_commit;
	struct sources sources;
	struct error *error;
	char *answer;
	void (*then)(void *context, char *answer);
	void *context;
	struct page_request *prev, *next;
};

static void write_answer(struct page_request *request)
{
	cleanup_json json_t *answer = question_answer(&request->question, request->error);
	request->answer = json_dumps(answer, TEXT_JSON_FLAGS);
	table_clear(&request->question.table);
}

static void request_end(struct page_request *request)
{
	if (!request->answer)
		write_answer(request);
	array_each(experiment, request->read, request->read_count)
		(*experiment)->storage.readers--;
	request->then(request->context, request->answer);
	question_clear(&request->question);
	sources_clear(&request->sources);
	error_free(request->error);
	free(request->read);
	free(request);
}

static void work(uv_work_t *work)
{
	struct page_request *request = (struct page_request *)work;
	array_each(experiment, request->read, request->read_count)
		if (request->must_commit || *experiment != request->question.call.experiment)
			error_free(store_commit((*experiment)->store));
	request->error = question_make(&request->question);
	if (request->error || !question_needs_source(&request->question))
		write_answer(request);
}

static void after_work(uv_work_t *work, int status);

static void begin_first(struct answerer *answerer)
{
	if (answerer->requests)
		uv_queue_work(&answerer->shell->loop.uv, &answerer->requests->work, work,
			      after_work);
}

static void on_sources(void *context)
{
	struct page_request *request = context;
	struct question *question = &request->question;
	source_annotate(&question->table, &request->sources, &question->profile.warnings);
	request_end(request);
}

static void after_work(uv_work_t *work, int status)
{
	(void)status;
	struct page_request *request = (struct page_request *)work;
	struct question *question = &request->question;
	DL_DELETE(request->answerer->requests, request);
	begin_first(request->answerer);
	if (request->answer) {
		request_end(request);
		return;
	}
	request->sources = (struct sources){ question->call.experiment, .then = on_sources,
					     .context = request };
	source_request(&question->profile, &question->table, &request->sources);
}

// Keeps the profile's experiment open, and lets its closing cancel the profile's query.
static void hold(struct page_request *request, struct profile *profile)
{
	const struct workspace *workspace = &request->answerer->shell->workspace;
	array_each(experiment, workspace->experiments, workspace->experiment_count) {
		if ((*experiment)->store != profile->scope.store)
			continue;
		profile->query.cancelled = &(*experiment)->storage.closing;
		(*experiment)->storage.readers++;
		array_push(request->read, request->read_count, *experiment);
	}
}

void answerer_ask(struct answerer *answerer, struct experiment *experiment, enum question_kind kind,
		  const char *arguments, void (*then)(void *context, char *answer), void *context)
{
	struct page_request *request =
		NEW(struct page_request, .answerer = answerer, .then = then, .context = context);
	struct question *question = &request->question;
	request->error = question_parse(answerer->shell, experiment, kind, arguments, question);
	if (!request->error)
		request->error = question_prepare(question, &question->call);
	if (request->error) {
		request_end(request);
		return;
	}
	// A new collector's tables exist only after a commit.
	request->must_commit = answerer->committed_experiment != experiment->wire_id ||
			       answerer->committed_collectors != experiment->collector_count;
	answerer->committed_experiment = experiment->wire_id;
	answerer->committed_collectors = experiment->collector_count;
	hold(request, &question->profile);
	array_each(side, question->comparison.sides, question->comparison.count)
		hold(request, &side->profile);
	DL_APPEND(answerer->requests, request);
	if (answerer->requests == request)
		begin_first(answerer);
}
