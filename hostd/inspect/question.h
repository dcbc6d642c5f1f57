// Answers the shell's question about the variables of one process's threads.
#pragma once

#include "hostd/inspect/evaluate.h"

struct inspected_thread {
	pid_t tid;
	int32_t number;
	const Wire__Snapshot *snapshot;
};

struct inquiry {
	struct inspector *inspector;
	const Wire__Question *question;
	int32_t rank;
	const struct inspected_thread *threads;
	size_t thread_count;
};

// Adds the findings of a question for values or summaries.
struct error *question_answer(const struct inquiry *inquiry, Wire__Reply *reply);
// Adds the ways to go on with an expression that is half typed.
void question_complete(const struct inquiry *inquiry, Wire__Reply *reply);

// Evaluates an expression in a thread whose frames the inspector has.
struct value question_evaluate(const struct inquiry *inquiry, const struct inspected_thread *thread,
			       const struct parsed_expression *parsed, struct evaluation *ret);
// Call after FAULT_NO_NAME in all threads. Returns the fault's text with advice.
char *question_explain_missing(const struct inquiry *inquiry, const char *fault);
