// expPrint: the values of the program's variables, in every chosen thread.
#include "cli/actions/survey.h"
#include "protocol/condition.h"

enum {
	MOST_EXPRESSIONS = 100
};

static struct error *check_syntax(const struct operand *operand)
{
	cleanup_expr struct expr *parsed = NULL;
	struct error *err = expr_parse_with_names(operand->text, print_variables,
						  EXPR_PERCENT_IS_MEMBER, &parsed);
	if (err)
		err->column += (int)operand->offset;
	return err;
}

static struct error *run(struct invocation *call)
{
	struct experiment *experiment = call->experiment;
	if (!call->operands.count)
		return error_new("expPrint needs an expression\n  Usage: expPrint %s",
				 call->command->usage);
	if (call->operands.count > MOST_EXPRESSIONS)
		return error_new("there are more than the limit of %d expressions",
				 MOST_EXPRESSIONS);
	cleanup_strings struct strings expressions = { 0 };
	array_each(operand, call->operands.items, call->operands.count) {
		TRY(check_syntax(operand));
		strings_add(&expressions, operand->text);
	}

	bool summarizes = call_has(call, "summary");
	Wire__Question *question =
		BODY(Question, question, .expressions = expressions.items,
		     .n_expressions = expressions.count, .function = call->options['f'].text,
		     .kind = summarizes ? WIRE__QUESTION__KIND__SUMMARIES
					: WIRE__QUESTION__KIND__VALUES);
	cleanup_survey struct survey survey = { 0 };
	TRY(survey_begin(&survey, experiment, &call->targets));
	TRY(survey_ask(&survey, experiment, BODY(Survey, survey, .question = question)));
	struct strings *warnings = &experiment->fleet->warnings;
	survey_warn_of_gaps(&survey, experiment, "values", warnings);
	struct findings findings = { .expressions = expressions.items,
				     .expression_count = expressions.count,
				     .answers = survey.answers,
				     .answer_count = survey.count,
				     .are_summaries = summarizes };
	return findings_fill(&findings, &call->table, warnings);
}

const struct command cmd_exp_print = {
	.name = "expPrint",
	.position = 152,
	.aliases = { "print" },
	.usage = "[-x ID] [TARGETS] [-f FUNCTION] [-v summary] EXPR[, EXPR...]",
	.summary = "show variables in every chosen thread, with equal values folded",
	.details = "EXPR has the program's own names, as in grid->cell[2:9].mass, ns::count or "
		   "mod::a(i,:)%b, with C's operators, casts and isnan. A name is looked up in the "
		   "innermost frame that has it, or in FUNCTION's, and then among the globals. "
		   "thread, "
		   "tid, pid and rank are expsh's; `rank is the program's. -v summary gives the "
		   "minimum, "
		   "maximum and mean of all numbers. It works paused or running, and never writes "
		   "to the "
		   "process or calls its functions. A > after a blank redirects, so write (a > b).",
	.example = "expPrint -r 0:63 step, grid->residual",
	.takes = TAKES_EXPERIMENT | TAKES_TARGETS | TAKES_EXPRESSIONS,
	.options = "f",
	.modifiers = (const char *const[]){ "summary", NULL },
	.most_operands = ANY_NUMBER,
	.complete_expression = survey_complete_expression,
	.complete = survey_complete_function,
	.run = run,
};
