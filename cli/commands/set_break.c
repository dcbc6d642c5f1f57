// setBreak: a breakpoint that stops the whole application.
#include <signal.h>

#include "base/signals.h"
#include "cli/actions/attaching.h"
#include "cli/actions/survey.h"
#include "cli/experiment/breakpoints.h"
#include "cli/experiment/runstate.h"
#include "cli/experiment/workspace.h"
#include "protocol/condition.h"

static struct error *check_condition(const struct invocation *call)
{
	const struct operand *condition = &call->rest;
	if (!condition->text)
		return NULL;
	cleanup_expr struct expr *parsed = NULL;
	struct error *err = condition_parse_typed(condition->text, &parsed);
	if (!err && call_has(call, "signal") && expr_needs_program(parsed))
		err = error_at(
			error_new("a signal comes at no certain place, so its condition cannot "
				  "have the program's names"),
			0);
	if (err)
		err->column += (int)condition->offset;
	return err;
}

static struct error *read_signals(const struct invocation *call, struct breakpoint *ret)
{
	cleanup_strings struct strings names = { 0 };
	array_each(operand, call->operands.items, call->operands.count) {
		int signal = signal_parse(operand->text);
		if (!strcasecmp(operand->text, "fatal")) {
			ret->fatal_signals = true;
			strings_add(&names, "fatal");
			continue;
		}
		if (!signal)
			return error_at(
				error_new("there is no signal '%s'\n  Name one, as in SIGSEGV, or "
					  "write fatal.",
					  operand->text),
				operand->offset);
		if (signal == SIGKILL)
			return error_at(error_new("nothing can stop a process before SIGKILL"),
					operand->offset);
		ret->signals |= signal_bit(signal);
		array_push(names.items, names.count, signal_name(signal));
	}
	cleanup_free char *list = strings_join(&names, ",");
	ret->location = xasprintf("signal %s", list);
	return NULL;
}

// Has the agents find the variable in the chosen threads, and notes the processes that have it.
static struct error *find_watched(struct invocation *call, struct breakpoint *ret)
{
	struct experiment *experiment = call->experiment;
	struct operand *operand = call->operands.items;
	cleanup_expr struct expr *parsed = NULL;
	struct error *err = expr_parse_with_names(operand->text, print_variables,
						  EXPR_PERCENT_IS_MEMBER, &parsed);
	if (err) {
		err->column += (int)operand->offset;
		return err;
	}
	ret->location = xasprintf("write %s", operand->text);
	ret->watched = xstrdup(operand->text);

	Wire__Question *question = BODY(Question, question, .kind = WIRE__QUESTION__KIND__WATCH,
					.expressions = &operand->text, .n_expressions = 1,
					.condition = call->rest.text,
					.breakpoint = experiment->workspace->last_breakpoint + 1);
	cleanup_survey struct survey survey = { 0 };
	TRY(survey_begin(&survey, experiment, &call->targets));
	TRY(survey_ask(&survey, experiment, BODY(Survey, survey, .question = question)));
	TRY(take_ptr(survey.missing));
	const char *missing = "no thread";
	size_t lacking = 0;
	array_each(answer, survey.answers, survey.count) {
		uint32_t process = answer->choice->process.id;
		if (!answer->reply->n_findings) {
			idset_add(&ret->processes, process, process);
			continue;
		}
		missing = answer->reply->findings[0]->missing;
		lacking++;
	}
	if (!ret->processes.count)
		return error_new("%s%s",
				 starts_with(missing, "no ") ? "the chosen threads have " : "",
				 missing);
	if (lacking)
		call_warn(call, "%s is not watched in %zu of the processes: %s", operand->text,
			  lacking, missing);
	return NULL;
}

static struct error *define(struct invocation *call, struct breakpoint *ret)
{
	string_set(&ret->condition, call->rest.text);
	if (call_has(call, "signal"))
		return read_signals(call, ret);
	if (call->operands.count > 1)
		return error_at(error_new("unexpected '%s'\n  Usage: setBreak %s",
					  call->operands.items[1].text, call->command->usage),
				call->operands.items[1].offset);
	if (call_has(call, "write"))
		return find_watched(call, ret);
	ret->location = xstrdup(call_operand(call));
	return NULL;
}

// A name that is in no loaded code is more often a typo than a function of a later library.
static void suggest(struct invocation *call, const char *location)
{
	cleanup_strings struct strings names = { 0 };
	cleanup_free char *initial = xstrndup(location, 1);
	survey_complete_function(call->shell, initial, &names);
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
	if (call->modifiers.count > 1)
		return error_new("a breakpoint is on signals or on a variable, and not on both");
	TRY(check_condition(call));
	TRY(runstate_check_may_stop(experiment, "a breakpoint"));
	TRY(require_attached(experiment));
	cleanup_picks struct picks picks = { 0 };
	TRY(targets_pick(experiment, &call->targets, true, &picks));
	TRY(targets_warn_of_threads(experiment, &picks));
	cleanup_breakpoint struct breakpoint *wanted = NEW(struct breakpoint, 0);
	TRY(define(call, wanted));
	struct breakpoint *breakpoint;
	TRY(breakpoints_set(experiment, &call->targets, take_ptr(wanted), &breakpoint));
	const char *location = breakpoint->location;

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
	.usage = "[-x ID] [TARGETS] LOCATION | -v write EXPR | -v signal SIGNAL[,...] [if EXPR]",
	.summary = "stop the whole application at a place, a change of a variable, or a signal",
	.details =
		"LOCATION is function, library:function, file.c:120 or an address. If no loaded "
		"code has it, it is pending until a library does. -v write stops when a chosen "
		"thread changes the variable. -v signal stops before the signal is delivered; "
		"fatal "
		"is any that ends the process. The condition is C, over the program's own names as "
		"in expPrint, and arg0 to arg5, hits, thread, tid, pid, rank and pcpu; hits counts "
		"the selected threads' arrivals in each process. arg0 to arg5 are whole registers: "
		"write (int)arg0 < 0 for a negative int. Where a breakpoint or a watchpoint leaves "
		"a risk, a warning states it.",
	.example = "setBreak -h host2 -t 1 solve if isnan(grid->residual)",
	.takes = TAKES_EXPERIMENT | TAKES_TARGETS,
	.modifiers = (const char *const[]){ "write", "signal", NULL },
	.expression_modifier = "write",
	.list_modifier = "signal",
	.keyword = "if",
	.most_operands = ANY_NUMBER,
	.complete_expression = survey_complete_expression,
	.complete = survey_complete_function,
	.run = run,
};
