// What the page is told of an experiment, apart from its views.
#pragma once

#include "cli/experiment/workspace.h"
#include "cli/views/profile.h"

// The experiment may be NULL. It does not wait.
json_t *overview_state(const struct workspace *workspace, const struct experiment *experiment);
// A row for each process and collector, with the threads that it is on and has been on; and in
// "about", the breakpoints. It blocks, and may run in any thread.
struct error *overview_coverage(const struct profile *profile, struct table *ret);
