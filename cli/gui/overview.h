// What the page is told of an experiment, apart from its views.
#pragma once

#include "cli/experiment/workspace.h"
#include "cli/views/profile.h"

// Returns the open experiments, and the state of one, which may be NULL. It does not read the file.
json_t *overview_state(const struct workspace *workspace, const struct experiment *experiment);
// A row for each process and collector, with the threads that it is on and has been on; and in
// "about", the breakpoints. It blocks, and may run in any thread.
struct error *overview_coverage(const struct profile *profile, struct table *ret);
