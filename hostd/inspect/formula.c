// Translates an expression with the program's names into a formula.
#include "hostd/inspect/formula.h"

#include "hostd/stacks/stack.h"

// Returns the way out for a local that has no value at a function's first instruction.
static char *advise_line(const struct inspector *inspector)
{
	const struct frame *frame = inspector->frames;
	if (!inspector->frame_count || frame->kind == FRAME_OF_THREAD || !frame_is_at_entry(frame))
		return xstrdup("");
	cleanup_free char *file = NULL;
	int line = 0;
	lines_at(object_lines(frame->module->object), frame_pc(frame), &file, &line, &(bool){ 0 });
	return xasprintf(
		"\n  A function's entry has only its arguments and the globals. For a local, "
		"set a breakpoint at file:line, some lines after %s:%d.",
		path_base(file ?: "FILE"), line);
}

static struct error *explain(struct evaluation *evaluation, const char *text)
{
	struct inspector *inspector = evaluation->inspector;
	enum fault fault = inspector->fault;
	cleanup_free char *why = inspector_take_fault(inspector);
	cleanup_free char *advice = advise_line(inspector);
	uint64_t address = inspector->frame_count ? inspector->frames->address : 0;
	cleanup_free char *function = stack_name_function(inspector->space, address);
	if (fault == FAULT_UNAVAILABLE)
		return error_new("in %s, '%s' needs a value that is %s%s", function, text, why,
				 advice);
	if (fault != FAULT_NO_NAME)
		return error_new("in %s: %s", function, why);

	cleanup_strings struct strings known = { 0 };
	names_list(inspector, &evaluation->path, "", &known);
	for (const struct expr_variable *variable = evaluation->variables; variable->name;
	     variable++)
		strings_add(&known, variable->name);
	cleanup_free char *missing = evaluate_explain_missing(inspector, why, &known);
	return error_new("in %s, there is %s%s", function, missing, advice);
}

struct error *formula_translate(struct inspector *inspector, const char *text,
				const struct expr_variable *variables, bool is_condition,
				char **ret)
{
	cleanup_parsed_expression struct parsed_expression parsed;
	TRY(parsed_expression_read(text, variables, &parsed));
	struct evaluation evaluation = { .inspector = inspector };
	// Only a place in the C library is meant to have that library's names.
	const struct module *module = inspector->frame_count ? inspector->frames->module : NULL;
	inspector->looks_further = !inspector->snapshot && module && module->is_libc;
	inspector->makes_formulas = true;
	struct value value = evaluate(&evaluation, &parsed);
	value = arithmetic_operand(inspector, &value);
	struct term number = value_number(inspector, &value);
	if (is_condition)
		number = term_apply(inspector, UNEQUAL, number, term_integer(0));
	number = term_to_integer(inspector, number);
	inspector->makes_formulas = false;
	if (inspector->fault)
		return explain(&evaluation, text);
	*ret = xstrdup(term_text(inspector, number));
	return NULL;
}
