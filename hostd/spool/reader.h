// Reads spools back, a piece at a time: this agent's own, and those that other agents have left.
#pragma once

#include "protocol/frame.h"

// How far each file has been read, so that the next piece need not start from its beginning.
struct spool_reader {
	struct read_place *places;
};

// Appends packed messages that come after the request's positions. A file is read up to the first
// message that is torn. Returns whether there may be more. A NULL node means all nodes.
bool spool_read(struct spool_reader *reader, const char *folder, const char *node,
		const Wire__Fetch *request, struct buffer *out);
void spool_reader_clear(struct spool_reader *reader);
