// The table of expPrint: what expressions have given in all processes, with equal values folded.
#pragma once

#include "cli/views/profile.h"
#include "protocol/frame.h"

// One process's reply to the question.
struct answer {
	const struct choice *choice;
	const Wire__Reply *reply;
};

struct findings {
	char *const *expressions;
	size_t expression_count;
	const struct answer *answers;
	size_t answer_count;
	bool are_summaries;
};

// Fails if an expression has given nothing in any thread.
struct error *findings_fill(const struct findings *findings, struct table *table,
			    struct strings *warnings);
