// The arguments and locals of each of a thread's frames.
#pragma once

#include "hostd/inspect/frames.h"

// Call after frames_of_thread. Adds a text for each activation, innermost first, in the form that
// expsh/collector.h gives for an event's `variables`.
void frame_variables_list(struct inspector *inspector, bool with_arguments, bool with_locals,
			  struct strings *ret);
