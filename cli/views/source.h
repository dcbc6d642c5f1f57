// A function's source, with each line's figures. The files are read between the two steps.
// Makes a row for each line that has figures.
#pragma once

#include "cli/views/profile.h"

void source_fill(const struct profile *profile, const struct result *result, struct table *table);
// The files that those rows are in, most important first.
void source_list_files(const struct table *table, struct strings *ret);
// Gives each line its text, and adds the lines around. A file that was not found has a NULL text.
void source_annotate(struct table *table, const struct strings *files, char *const *texts,
		     struct strings *warnings);
// On this machine: a file as it is named, and one that may lie in the user's folders. NULL for
// none.
char *source_read_file(const char *path);
char *source_read_here(const struct strings *folders, const char *path);
