// Makes a view for a command, while the hosts are still served.
#pragma once

#include "cli/actions/view_arguments.h"
#include "cli/views/compare.h"

// Whether a person will read the reply, for whom it is kept short.
bool show_view_is_brief(const struct invocation *call);
// Applies -F.
struct error *show_view_format(const struct invocation *call, struct table *table);
// Gathers the latest data, and then reads the arguments.
struct error *show_view_prepare(const struct invocation *arguments, struct experiment *experiment,
				struct profile *ret);
// The argument of a function that show_view_work runs: a profile or a comparison, and the table to
// fill.
struct view_job {
	void *request;
	struct table *table;
};

// Runs work in another thread, and passes on the warnings that it has left in the profile.
struct error *show_view_work(struct fleet *fleet, struct profile *profile,
			     struct error *(*work)(void *), void *argument);
// Makes the table in another thread, and fetches the source text that the shape needs.
struct error *show_view_make(const struct invocation *arguments, struct experiment *experiment,
			     struct profile *profile, struct table *ret);
// Prepares and makes the view as the reply to a call; with -v live, again and again.
struct error *show_view_run(struct invocation *call, const struct invocation *arguments);
// Makes the comparison as the reply to a call.
struct error *show_view_compare(struct invocation *call, struct comparison *comparison);
