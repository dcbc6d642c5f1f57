// Answers the page's questions, one at a time, so that they take one thread and leave the others to
// the collection.
#pragma once

#include "cli/experiment/experiment.h"
#include "cli/views/tables/table.h"

struct answerer {
	struct shell *shell;
	struct question *questions; // the first is being answered
	uint64_t written; // the experiment and number of collectors whose tables are known to exist
};

// The arguments are an expView's, or NULL for the coverage. The callback, which may come at once,
// takes the answer as JSON.
void answerer_ask(struct answerer *answerer, struct experiment *experiment, const char *arguments,
		  void (*then)(void *context, char *answer), void *context);
// A view as the page gets it.
json_t *answerer_describe(const struct table *table, const struct strings *warnings,
			  const struct error *err);
