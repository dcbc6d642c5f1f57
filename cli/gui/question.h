// One thing that the page asks of an experiment. It is read by the parser of the command that asks
// the same at the prompt, and made by the same code.
#pragma once

#include "cli/shell/command.h"
#include "cli/views/compare.h"

enum question_kind {
	QUESTION_COVERAGE,
	QUESTION_VIEW,	    // expView
	QUESTION_SNAPSHOT,  // expView snapshot
	QUESTION_COMPARISON // expCompare
};

struct question {
	enum question_kind kind;
	struct words words;
	struct invocation call;
	struct profile profile;	      // unless it is a comparison
	struct comparison comparison; // if it is one
	struct table table;
};

// Splits the arguments into the question's call. The kind is not QUESTION_SNAPSHOT, since the
// arguments decide that.
struct error *question_parse(struct shell *shell, struct experiment *experiment,
			     enum question_kind kind, const char *arguments, struct question *ret);
// Reads the arguments, which are the question's own call or a narrowed copy of it. It does not
// wait.
struct error *question_prepare(struct question *question, const struct invocation *arguments);
// Fills the table. It blocks, and may run in any thread.
struct error *question_make(struct question *question);
// Whether source_text.h has yet to complete the table.
bool question_needs_source(const struct question *question);
// Returns the table or the error as the page gets it.
json_t *question_answer(const struct question *question, const struct error *err);
void question_clear(struct question *question);
#define cleanup_question __attribute__((cleanup(question_clear)))
