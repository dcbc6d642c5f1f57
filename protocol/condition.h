// The variables of a breakpoint's condition, and of expPrint. The shell checks a condition, the
// agent translates the program's names in it, and the tracer evaluates it.
#pragma once

#include "protocol/formula.h"

enum condition_variable {
	CONDITION_ARG0,
	CONDITION_HITS = 6,
	CONDITION_THREAD,
	CONDITION_TID,
	CONDITION_PID,
	CONDITION_RANK,
	CONDITION_PCPU,
	CONDITION_VARIABLES
};

static const struct expr_variable condition_variables[] = {
	{ .name = "arg0" },
	{ .name = "arg1" },
	{ .name = "arg2" },
	{ .name = "arg3" },
	{ .name = "arg4" },
	{ .name = "arg5" },
	[CONDITION_HITS] = { .name = "hits" },
	[CONDITION_THREAD] = { .name = "thread" },
	[CONDITION_TID] = { .name = "tid" },
	[CONDITION_PID] = { .name = "pid" },
	[CONDITION_RANK] = { .name = "rank" },
	[CONDITION_PCPU] = { .name = "pcpu" },
	{ 0 },
};

// Parses a condition as the user has typed it, perhaps with the program's names.
static inline struct error *condition_parse_typed(const char *text, struct expr **ret)
{
	TRY(expr_parse_with_names(text, condition_variables, EXPR_PERCENT_IS_MEMBER, ret));
	return expr_check_condition(*ret);
}

// Parses a condition that has none of the program's names, or the formula that stands for one that
// has. A formula's variables follow the condition's.
static inline struct error *condition_parse(const char *text, struct expr **ret)
{
	struct expr_variable variables[CONDITION_VARIABLES + FORMULA_VARIABLES + 1];
	memcpy(variables, condition_variables, sizeof(condition_variables));
	formula_declare(variables + CONDITION_VARIABLES);
	return expr_parse(text, variables, ret);
}

// The variables of expPrint's expressions.
enum {
	PRINT_THREAD,
	PRINT_TID,
	PRINT_PID,
	PRINT_RANK,
	PRINT_VARIABLES
};

static const struct expr_variable print_variables[] = {
	[PRINT_THREAD] = { .name = "thread" },
	[PRINT_TID] = { .name = "tid" },
	[PRINT_PID] = { .name = "pid" },
	[PRINT_RANK] = { .name = "rank" },
	{ 0 },
};
