// A function's source, with each line's figures. The files are read between the two steps.
#pragma once

#include "cli/experiment/source_files.h"
#include "cli/views/profile.h"

// Makes a row for each line that has figures.
void source_fill(const struct profile *profile, const struct result *result, struct table *table);
// Starts to fetch the files that those rows are in. The sources must have their experiment.
void source_request(const struct profile *profile, const struct table *table,
		    struct sources *sources);
// Gives each line its text, and adds the lines around.
void source_annotate(struct table *table, const struct sources *sources, struct strings *warnings);
