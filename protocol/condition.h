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
};

static inline struct error *condition_parse(const char *text, struct expr **ret)
{
	static const char *const names[] = { "arg0", "arg1", "arg2",   "arg3", "arg4",
					     "arg5", "hits", "thread", "tid",  "pid",
					     "rank", "pcpu", NULL };
	return expr_parse(text, names, ret);
}
