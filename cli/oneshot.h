// The one-shot form: attach or launch, collect, print the view, save.
#pragma once

#include "cli/launchline.h"
#include "cli/shell/shell.h"

// Turns the launch line into an expCreate. An error means that the line is wrong.
struct error *oneshot_prepare(const struct launchline *line, struct invocation *create);
// Gives expsh's exit status: a launched program's own, if all went well. *ending says how to end.
int oneshot_run(struct shell *shell, const struct launchline *line, struct invocation *create,
		enum ending *ending);
