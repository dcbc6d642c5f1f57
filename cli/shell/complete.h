// What a half-typed word could become.
#pragma once

#include "cli/shell/shell.h"

enum completed {
	COMPLETED_WORD,
	COMPLETED_EXPRESSION, // which may go on without a blank
	COMPLETED_NOTHING,    // the word is a file's name, which readline completes by itself
};

// Adds the completions of a word, given the line before it.
enum completed complete_word(struct shell *shell, const char *before, const char *word,
			     struct strings *ret);

// For commands' descriptors.
void complete_collectors(struct shell *shell, const char *prefix, struct strings *ret);
void complete_params(struct shell *shell, const char *prefix, struct strings *ret);
