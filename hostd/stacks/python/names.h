// The function, file and line of a Python frame.
#pragma once

#include "hostd/stacks/python/interpreter.h"

// The texts last as long as the agent.
struct python_place {
	const char *function, *file;
	int32_t line;
};

// Returns false if the frame's code object has been freed before it could be read.
bool python_name_frame(struct space *space, pid_t tid, const struct python_frame *frame,
		       struct python_place *ret);
void python_forget_names(struct python *python);
