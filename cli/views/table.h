// A command's result: rows as JSON objects, and the columns that people are shown of them.
#pragma once

#include "base/buffer.h"
#include "base/strings.h"
#include "cli/text.h"

enum column_kind {
	COLUMN_TEXT, // also an array of texts
	COLUMN_NUMBER,
	COLUMN_SECONDS,
	COLUMN_PERCENT, // with a bar
};

struct column {
	char *key;
	enum column_kind kind;
};

struct table {
	json_t *rows;
	struct column *columns; // none: the rows are for programs only
	size_t column_count;
	char *title, *footer;
};

// Keys, parted by blanks. A mark in front gives the kind: #number, ~seconds, %percent.
void table_add_columns(struct table *table, const char *keys);
// Takes the row.
void table_add_row(struct table *table, json_t *row);
void table_clear(struct table *table);

struct style {
	size_t width; // of the terminal, or 0 for a pipe or file: then nothing is cut, and there
		      // are no bars
	bool colour;
};

void table_render(const struct table *table, const struct style *style, struct buffer *out);
