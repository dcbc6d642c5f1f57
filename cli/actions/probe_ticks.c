// The tick clauses of probes.
#include "cli/actions/probe_ticks.h"

#include <string.h>
#include <sys/param.h>
#include <utlist.h>

#include "cli/actions/view_arguments.h"
#include "cli/common/text.h"
#include "cli/experiment/collectors.h"
#include "cli/experiment/runstate.h"
#include "cli/shell/shell.h"
#include "cli/views/view.h"

// How long it takes for a slice of time to arrive from all hosts and be written.
#define SETTLED (700 * MILLISECOND)
enum {
	POLL_MILLISECONDS = 50
};

// The part of an aggregation that ticks print. clear and trunc change this, and not the data.
struct window {
	int64_t from;	 // the time of the last clear
	uint32_t rows;	 // the limit of the last trunc, or 0
	bool is_cleared; // some tick clause clears this aggregation
};

// One printa that is due: the view to make, and its result.
struct printing {
	struct profile profile;
	struct table table;
};

// Runs the tick clauses of one probe.
struct ticker {
	uv_timer_t timer;
	uv_work_t request;
	struct shell *shell;
	uint32_t experiment_id, wire_id;
	struct experiment *reading; // set while a worker thread makes the printings' tables
	const struct collector *probe;
	struct program *program;
	int64_t *due;		// for each clause, when it fires next
	struct window *windows; // one for each aggregation
	struct printing *printings;
	size_t printing_count;
	struct ticker *prev, *next;
};

static void ticker_free(uv_handle_t *handle)
{
	struct ticker *ticker = handle->data;
	program_free(ticker->program);
	free(ticker->due);
	free(ticker->windows);
	free(ticker->printings);
	free(ticker);
}

static void stop(struct ticker *ticker)
{
	DL_DELETE(ticker->shell->tickers, ticker);
	uv_close((uv_handle_t *)&ticker->timer, ticker_free);
}

static void work(uv_work_t *request)
{
	const struct ticker *ticker = request->data;
	array_each(printing, ticker->printings, ticker->printing_count)
		error_free(view_make(&printing->profile, &printing->table));
}

static void after_work(uv_work_t *request, int status)
{
	(void)status;
	struct ticker *ticker = request->data;
	struct experiment *experiment = take_ptr(ticker->reading);
	array_each(printing, ticker->printings, ticker->printing_count) {
		cleanup_buffer struct buffer text = { 0 };
		cleanup_json json_t *event =
			json_pack("{ss sI sI so}", "event", "probe", "id",
				  (json_int_t)collector_probe_id(ticker->probe), "experiment",
				  (json_int_t)experiment->id, "warnings",
				  texts_to_json(&printing->profile.warnings));
		table_to_json(&printing->table, event);
		layout_table(&printing->table, &(struct style){ 0 }, &text);
		if (printing->table.rows)
			array_each(warning, printing->profile.warnings.items,
				   printing->profile.warnings.count)
				buffer_printf(&text, "warning: %s\n", *warning);
		cleanup_free char *lines = xstrndup(buffer_text(&text), MAX(text.size, 1) - 1);
		if (!experiment->storage.closing)
			fleet_event(experiment->fleet, json_incref(event), lines);
		profile_clear(&printing->profile);
		table_clear(&printing->table);
	}
	ticker->printing_count = 0;
	experiment->storage.readers--;
}

static void add_printing(struct ticker *ticker, struct experiment *experiment, size_t index,
			 int64_t settled)
{
	const struct window *window = &ticker->windows[index];
	cleanup_free char *text =
		xasprintf("%s --rows %u where aggregation == \"%s\"", ticker->probe->name,
			  window->rows, ticker->program->aggregations[index].name);
	cleanup_words struct words words = { 0 };
	cleanup_call struct invocation arguments = { 0 };
	struct profile *profile =
		&array_push(ticker->printings, ticker->printing_count, { 0 })->profile;
	cleanup_error struct error *err =
		view_arguments_parse_text(ticker->shell, text, &words, &arguments);
	if (!err)
		err = view_arguments_parse(&arguments, experiment, profile);
	profile->query.cancelled = &experiment->storage.closing;
	if (window->is_cleared)
		profile->query.span =
			(struct span){ true, .is_absolute = true, .from.time = window->from,
				       .to.time = settled };
	if (err)
		profile_clear(&ticker->printings[--ticker->printing_count].profile);
}

static void fire(struct ticker *ticker, struct experiment *experiment, const struct clause *clause)
{
	int64_t settled = (experiment_now(experiment) - SETTLED) / SLICE * SLICE;
	array_each(action, clause->actions, clause->action_count) {
		if (action->kind == ACTION_PRINT)
			add_printing(ticker, experiment, action->target, settled);
		else if (action->kind == ACTION_CLEAR)
			ticker->windows[action->target].from = settled;
		else
			ticker->windows[action->target].rows = action->rows;
	}
}

static void on_timer(uv_timer_t *timer)
{
	struct ticker *ticker = timer->data;
	struct experiment *experiment =
		experiment_find(&ticker->shell->workspace, ticker->experiment_id);
	if (ticker->reading)
		return;
	if (!experiment || experiment->wire_id != ticker->wire_id ||
	    !collectors_is_wanted(experiment, ticker->probe)) {
		stop(ticker);
		return;
	}
	int64_t now = clock_now();
	for (size_t i = 0; i < ticker->program->clause_count; i++) {
		const struct clause *clause = &ticker->program->clauses[i];
		if (!clause->points->period || now < ticker->due[i])
			continue;
		ticker->due[i] = MAX(ticker->due[i] + clause->points->period, now);
		if (!strcmp(runstate_name(experiment), "running") && !experiment->disabled)
			fire(ticker, experiment, clause);
	}
	if (!ticker->printing_count)
		return;
	ticker->reading = experiment;
	experiment->storage.readers++;
	uv_queue_work(timer->loop, &ticker->request, work, after_work);
}

void ticks_start(struct shell *shell, const struct experiment *experiment,
		 const struct collector *probe, struct program *program)
{
	struct ticker *ticker =
		NEW(struct ticker, .shell = shell, .experiment_id = experiment->id,
		    .wire_id = experiment->wire_id, .probe = probe, .program = program,
		    .due = xcalloc(program->clause_count, sizeof(int64_t)),
		    .windows = xcalloc(program->aggregation_count, sizeof(struct window)));
	for (size_t i = 0; i < program->clause_count; i++) {
		const struct clause *clause = &program->clauses[i];
		ticker->due[i] = clock_now() + clause->points->period;
		array_each(action, clause->actions, clause->action_count)
			if (action->kind == ACTION_CLEAR)
				ticker->windows[action->target].is_cleared = true;
	}
	DL_APPEND(shell->tickers, ticker);
	uv_timer_init(&shell->loop.uv, &ticker->timer);
	ticker->timer.data = ticker;
	ticker->request.data = ticker;
	uv_timer_start(&ticker->timer, on_timer, POLL_MILLISECONDS, POLL_MILLISECONDS);
}

void ticks_stop_all(struct shell *shell)
{
	while (shell->tickers)
		stop(shell->tickers);
}
