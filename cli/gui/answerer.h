// Answers the page's requests one at a time, so that they use one worker thread and leave the
// others to the collection.
#pragma once

#include "cli/experiment/experiment.h"
#include "cli/views/tables/table.h"

struct answerer {
	struct shell *shell;
	struct question *questions; // the first is being answered
	// The last experiment that was committed for a request, and how many collectors it had
	// then.
	uint32_t committed_experiment;
	size_t committed_collectors;
};

// The arguments are an expView's, or NULL for the coverage. The callback, which may come at once,
// takes the answer as JSON.
void answerer_ask(struct answerer *answerer, struct experiment *experiment, const char *arguments,
		  void (*then)(void *context, char *answer), void *context);
// Returns a view, or its error, in the form that the page gets.
json_t *answerer_describe(const struct table *table, const struct strings *warnings,
			  const struct error *err);
