// The lines in which the streams of many nodes share one srun's input and output.
//
// srun copies its input to every node, and mixes the nodes' output line by line. Each line
// therefore names its node: "NODE KBYTES\n", where K is the kind, and the bytes are escaped to hold
// no line end. No I/O happens here.
#pragma once

#include "base/buffer.h"

enum relay_kind {
	RELAY_DATA = 'D',   // the agent's input or output
	RELAY_ERRORS = 'E', // the agent's standard error
	RELAY_END = 'X',    // the end of the input or output; the bytes may give a cause
};

enum {
	// Slurm cuts output lines at 1,024 bytes, and another node's line can get between the
	// parts.
	RELAY_OUTPUT_LINE = 1000,
	RELAY_INPUT_LINE = 1 << 17,
	RELAY_LONGEST_NODE = 255,
	// The input is one zstd stream with a window of 2 to this power, which holds the largest
	// program that the shell sends. A program that goes to each node in turn then crosses once.
	RELAY_WINDOW_LOG = 23,
};

// The pointers lead into the buffer that the line was taken from, until that buffer next changes.
struct relay_line {
	const char *node;
	char kind;
	const char *escaped;
	size_t escaped_size;
};

// Appends one or more lines of at most `limit` bytes each.
void relay_lines_pack(struct buffer *out, size_t limit, const char *node, enum relay_kind kind,
		      const char *bytes, size_t size);
// Takes the next line out of the buffer, skipping text of any other form. Returns false if more
// bytes are needed.
bool relay_lines_take(struct buffer *in, struct relay_line *ret);
// Appends the line's bytes as they were before packing.
void relay_lines_unescape(const struct relay_line *line, struct buffer *out);
