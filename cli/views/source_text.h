// Completes a view whose rows are lines of source. The files may be on other hosts, so this is
// apart from making the view, and runs in the loop's thread.
#pragma once

#include "cli/experiment/source_files.h"
#include "cli/views/profile.h"

// Starts to fetch the files that the table's rows are in. The sources must have their experiment.
void source_request(const struct profile *profile, const struct table *table,
		    struct sources *sources);
// Gives each line its text, and adds the lines around.
void source_annotate(struct table *table, const struct sources *sources, struct strings *warnings);
// Does both, and serves the hosts in between.
struct error *source_complete(struct experiment *experiment, const struct profile *profile,
			      struct table *table, struct strings *warnings);
