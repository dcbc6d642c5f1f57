// Cuts a call stack at the application's call into a library, for a collector that wants only the
// samples in such calls.
#pragma once

#include "hostd/stacks/unwind.h"

enum filter_result {
	FILTER_IN_CALL,	   // the stack has been cut, and its innermost frame is the called function
	FILTER_NO_CALL,	   // the thread is in no such call
	FILTER_CANNOT_TELL // the stack is truncated, and what there is of it has no such call
};

// With FILTER_IN_CALL, *caller is the name of the calling function, for the receiver to free.
enum filter_result filter_stack(const struct space *space, const Wire__StackFilter *filter,
				struct unwound *stack, char **caller);
// Removes the innermost frames that the patterns match, and sets *outermost, which must be NULL, to
// the last one's function. If the stack has no other frames, it stays whole and the result is
// false.
bool filter_skip_frames(const struct space *space, const Wire__StackFilter *skipped,
			struct unwound *stack, char **outermost);
