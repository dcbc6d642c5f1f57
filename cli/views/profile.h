// A request for a collector's data, and the running of it, with a warning for whatever it lacks.
#pragma once

#include "cli/fleet/target.h"
#include "cli/views/table.h"
#include "db/query/query.h"

struct profile {
	struct experiment *experiment;
	const struct view *view;
	struct query query;
	size_t limit; // of rows, or 0
};

// Sets the query's choices, which borrow from the targets.
struct error *profile_choose(struct profile *profile, const struct targets *targets);
void profile_clear(struct profile *profile);
#define cleanup_profile __attribute__((cleanup(profile_clear)))

struct error *profile_run(const struct profile *profile, struct result *ret);
// "pcsamp: 812 samples, 8.12 s of CPU time, 4 threads, 0.0 s to 5.0 s"
char *profile_title(const struct profile *profile, const struct result *result);
