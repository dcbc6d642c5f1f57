// The kinds of file that can be imported.
#pragma once

#include "cli/import/parsed_file.h"

enum yield {
	YIELDS_METRICS,
	YIELDS_LINES,
	YIELDS_STACKS
};

struct import_format {
	const char *name;
	enum yield yield;
	// Whether the text's first lines look like it. It may change them.
	bool (*recognises)(struct parsed_file *parsed_file);
	struct error *(*read)(struct parsed_file *parsed_file);
};

extern const struct import_format import_csv, import_jsonl, import_iostat, import_log,
	import_folded, import_backtraces;

// Moves past blanks, an array's marks and comments, to where a JSON object could begin.
const char *jsonl_find_object(const char *text);

struct import {
	const char *text;
	size_t size;
	const char *format_name; // or NULL
	struct import_options options;
	bool knows_order; // of day and month

	const struct import_format *format;
	struct parsed_file parsed_file;
};

// It blocks, and may run in any thread.
struct error *import_read(struct import *import);
