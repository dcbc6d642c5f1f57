// Follows the file that a path names, when it is renamed, replaced or emptied too.
#pragma once

#include <sys/stat.h>

#include "base/buffer.h"
#include "base/error.h"

enum {
	TAIL_LONGEST_LINE = 1 << 20 // a longer line is handed over cut
};

struct followed {
	int fd;
	struct stat status;
	struct buffer unfinished;
	bool is_cut;   // the rest of the line is passed over
	char last[32]; // the bytes before the position
	size_t last_size;
};

struct tail {
	char *path;
	struct followed now, before; // a program may write to the old file for a while
	void (*take)(void *context, const char *line, bool is_cut);
	void *context;
};

// It begins at the file's end. A missing file is no error, but gives *is_missing.
struct error *tail_open(struct tail *tail, bool *is_missing);
// Hands over the new lines, up to a limit. Gives whether there are more.
bool tail_read(struct tail *tail);
void tail_clear(struct tail *tail);
