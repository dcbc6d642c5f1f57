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
	// Returns whether the file's first lines look like this format. It gets a copy, which it
	// may change.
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
	bool knows_order; // the user has said in which order dates have their parts

	const struct import_format *format;
	struct parsed_file parsed_file;
};

// Fills in the import's format and parsed file. It blocks, and may run in any thread.
struct error *import_read(struct import *import);
