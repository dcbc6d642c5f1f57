// Makes a view for a command, while the hosts are still served.
#pragma once

#include "cli/commands/viewing.h"
#include "cli/views/compare.h"

// Whether a person will read the reply, for whom it is kept short.
bool showing_is_brief(const struct invocation *call);
// Applies -F.
struct error *showing_format(const struct invocation *call, struct table *table);
// Gathers the latest data, and then reads the arguments.
struct error *showing_prepare(const struct invocation *arguments, struct experiment *experiment,
			      struct profile *ret);
struct making {
	void *request;
	struct table *table;
};

// Runs work in another thread, and passes on the warnings that it has left in the profile.
struct error *showing_work(struct fleet *fleet, struct profile *profile,
			   struct error *(*work)(void *), void *argument);
struct error *showing_make(const struct invocation *arguments, struct experiment *experiment,
			   struct profile *profile, struct table *ret);
// All of that, for the reply to a call, and again and again with -v live.
struct error *showing_run(struct invocation *call, const struct invocation *arguments);
struct error *showing_compare(struct invocation *call, struct comparison *comparison);
