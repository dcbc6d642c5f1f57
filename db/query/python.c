// Stacks that have Python's frames among the native ones.
#include "db/query/python.h"

// The caller of a Python frame is the interpreter's loop, or another Python frame. Returns NULL for
// a stack without any.
static const char *find_interpreter(const struct code *code)
{
	while (code && !code_is_python(code))
		code = code->caller;
	if (!code)
		return NULL;
	while (code->caller && code_is_python(code))
		code = code->caller;
	return code->object;
}

// A program that has the interpreter linked into it keeps its own functions.
static bool is_of_interpreter(const struct code *code, const char *interpreter)
{
	const char *function = code_physical(code)->function;
	return code->object == interpreter && !code_is_python(code) &&
	       (strstr(interpreter, "python") || starts_with(function, "Py") ||
		starts_with(function, "_Py"));
}

const struct code *python_select_frames(struct codebook *book, const struct code *stack,
					enum shown_frames shown, const struct strings *kept)
{
	if (shown == FRAMES_ALL || !stack || !*stack->object)
		return stack;
	const char *interpreter = find_interpreter(stack);
	if (!interpreter && shown == FRAMES_OF_PYTHON)
		return codebook_add(
			book, &(struct code){ .function = NO_PYTHON, .file = "", .path = "" });
	if (!interpreter)
		return stack;

	cleanup_free const struct code **frames = NULL;
	size_t count = 0;
	for (const struct code *code = stack; code; code = code->caller) {
		bool is_wanted =
			shown == FRAMES_OF_PYTHON
				? code_is_python(code) || !strcmp(code->function, TRUNCATED)
				: !is_of_interpreter(code, interpreter);
		if (is_wanted || (kept->count && code_is_named(code_physical(code), kept)))
			array_push(frames, count, code);
	}
	const struct code *selected = NULL;
	while (count--)
		selected = codebook_call(book, selected, frames[count]);
	return selected;
}
