// Follows the lines of the file at a path, also when the file is renamed, replaced or emptied.
#pragma once

#include "base/error.h"

enum {
	TAIL_LONGEST_LINE = 1 << 20
};

struct tail;

// Receives each line that is not empty. Of a line over the limit, it gets the start, and `is_cut`.
typedef void tail_sink(void *context, const char *line, bool is_cut);

// Begins at the file's end. A missing file is no error: it is read from its start once it appears.
struct error *tail_open(const char *path, tail_sink *sink, void *context, struct tail **ret);
bool tail_has_file(const struct tail *tail);
// Passes a limited amount of new lines to the sink. Returns whether there may be more.
bool tail_read(struct tail *tail);
void tail_free(struct tail *tail);
