// The variables of a breakpoint's condition. The shell checks a condition; the tracer evaluates it.
#pragma once

#include "base/expr.h"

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

static inline struct error *condition_parse(const char *text, struct expr **ret)
{
	static const struct expr_variable variables[] = {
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
	return expr_parse(text, variables, ret);
}
