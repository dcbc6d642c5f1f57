// setBreak: a breakpoint that stops the whole application.
#include "cli/actions/attaching.h"
#include "cli/experiment/breakpoints.h"
#include "cli/experiment/runstate.h"
#include "cli/experiment/symbols.h"
#include "protocol/condition.h"

static void complete(struct shell *shell, const char *prefix, struct strings *ret)
{
	struct experiment *experiment = shell_focused(shell);
	cleanup_picks struct picks picks = { 0 };
	cleanup_fanout struct fanout *fanout = NULL;
	cleanup_free char *pattern = xasprintf("%s*", prefix);
	if (!experiment || !*prefix)
		return;
	error_free(targets_pick(experiment, &(struct targets){ 0 }, true, &picks));
	error_free(
		ask_symbols(experiment, &picks, WIRE__SYMBOLS__KIND__FUNCTIONS, pattern, &fanout));
	array_each(call, fanout->calls, fanout->count)
		if ((*call)->reply)
			array_each(symbol, (*call)->reply->symbols, (*call)->reply->n_symbols)
				strings_add(ret, (*symbol)->name);
}

static struct error *check_condition(const struct operand *condition)
{
	if (!condition->text)
		return NULL;
	cleanup_expr struct expr *parsed = NULL;
	struct error *err = condition_parse(condition->text, &parsed);
	if (err)
		err->column += (int)condition->offset;
	return err;
}

// A name that is in no loaded code is more often a typo than a function of a later library.
static void suggest(struct invocation *call, const char *location)
{
	cleanup_strings struct strings names = { 0 };
	cleanup_free char *initial = xstrndup(location, 1);
	complete(call->shell, initial, &names);
	cleanup_free char *hint = strings_suggest(&names, location);
	if (*hint)
		call_warn(call, "there is no function %s%s", location, hint);
}

static struct error *run(struct invocation *call)
{
	struct experiment *experiment = call->experiment;
	if (!call->operands.count)
		return error_new("setBreak needs a location\n  Usage: setBreak %s",
				 call->command->usage);
	const char *location = call->operands.items->text;
	TRY(check_condition(&call->rest));
	TRY(runstate_check_may_stop(experiment, "a breakpoint"));
	TRY(require_attached(experiment));
	cleanup_picks struct picks picks = { 0 };
	TRY(targets_pick(experiment, &call->targets, true, &picks));
	TRY(targets_warn_of_threads(experiment, &picks));
	struct breakpoint *breakpoint;
	TRY(breakpoints_set(experiment, &call->targets, location, call->rest.text, &breakpoint));

	const char *kind = breakpoint_standing(experiment, breakpoint).kind;
	if (!strcmp(kind, "pending"))
		suggest(call, location);
	table_add_row(&call->table, json_pack("{sI so ss}", "id", (json_int_t)breakpoint->id,
					      "location", text_to_json(location), "kind", kind));
	call_say(call, "Breakpoint #%u defined", breakpoint->id);
	return NULL;
}

const struct command cmd_set_break = {
	.name = "setBreak",
	.position = 110,
	.usage = "[-x ID] [TARGETS] LOCATION [if EXPR]",
	.summary = "stop the whole application when a thread reaches a place",
	.details = "LOCATION is function, library:function, file.c:120 or an address. If no loaded "
		   "code has it, it is pending until a library does. EXPR is C, over arg0 to arg5, "
		   "hits, thread, tid, pid, rank and pcpu; hits counts the selected threads' "
		   "arrivals in each process. Arguments are whole registers: write (int)arg0 < 0 "
		   "for a negative int. Where it has to be a software breakpoint, a warning states "
		   "the risk.",
	.example = "setBreak -h host2 -t 1 solve if arg0 > 100",
	.takes = TAKES_EXPERIMENT | TAKES_TARGETS,
	.keyword = "if",
	.most_operands = 1,
	.complete = complete,
	.run = run,
};
