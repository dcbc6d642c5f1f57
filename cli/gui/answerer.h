// Answers the page's requests one at a time, so that they use one worker thread and leave the
// others to the collection.
#pragma once

#include "cli/experiment/experiment.h"
#include "cli/gui/question.h"

struct answerer {
	struct shell *shell;
	struct page_request *requests; // the first is being answered
	// The last experiment that was committed for a request, and how many collectors it had
	// then.
	uint32_t committed_experiment;
	size_t committed_collectors;
};

// The callback, which may come at once, takes the answer as JSON.
void answerer_ask(struct answerer *answerer, struct experiment *experiment, enum question_kind kind,
		  const char *arguments, void (*then)(void *context, char *answer), void *context);
