// Stacks that have Python's frames among the native ones.
#pragma once

#include "db/query/codebook.h"

#define NO_PYTHON "[no Python frame]"

enum shown_frames {
	FRAMES_ALL,
	FRAMES_WITHOUT_INTERPRETER, // in stacks that have Python frames
	FRAMES_OF_PYTHON,
};

static inline bool code_is_python(const struct code *code)
{
	return !strcmp(code->object, PYTHON_OBJECT);
}

// Returns the stack with only the frames that are to be shown. Those that match any of the globs
// in `kept` always are.
const struct code *python_select_frames(struct codebook *book, const struct code *stack,
					enum shown_frames shown, const struct strings *kept);
