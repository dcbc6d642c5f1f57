// Asks the agents to look at the chosen threads as they are now.
#pragma once

#include "cli/shell/command.h"
#include "cli/views/findings.h"

struct survey {
	struct profile profile; // has the choices that the answers point to
	struct fanout *fanout;
	struct answer *answers; // in the order of the choices
	size_t count;
	struct error *missing; // why some processes have given no answer, or NULL
};

// Chooses the threads.
struct error *survey_begin(struct survey *survey, struct experiment *experiment,
			   const struct targets *targets);
// Sends each process the request, with its own pid and threads, and replaces the answers. One
// process that refuses, or one host that hangs, does not hide the others: this fails only if none
// answers.
struct error *survey_ask(struct survey *survey, struct experiment *experiment,
			 const Wire__Survey *request);
// Says which processes the answers lack. `what` is a plural, such as "stacks".
void survey_warn_of_gaps(const struct survey *survey, const struct experiment *experiment,
			 const char *what, struct strings *warnings);
void survey_clear(struct survey *survey);
#define cleanup_survey __attribute__((cleanup(survey_clear)))

// For descriptors: these complete an expression with the program's names, and a function's name.
void survey_complete_expression(struct shell *shell, const char *prefix, struct strings *ret);
void survey_complete_function(struct shell *shell, const char *prefix, struct strings *ret);
