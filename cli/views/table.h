// A command's result: rows as JSON objects, and the columns that people are shown of them.
#pragma once

#include "base/buffer.h"
#include "base/strings.h"
#include "cli/text.h"

enum column_kind {
	COLUMN_TEXT, // also an array of texts
	COLUMN_NUMBER,
	COLUMN_SECONDS,
	COLUMN_BYTES,
	COLUMN_TIME,	// a moment
	COLUMN_PERCENT, // with a bar
};

// Where a row has "_key", people are shown that instead, and programs never see it.
struct column {
	char *key;
	enum column_kind kind;
	int decimals; // while it is being laid out
};

struct table {
	json_t *rows;
	struct column *columns; // none: the rows are for programs only
	size_t column_count;
	char *title, *footer;
};

// Keys, parted by blanks. A mark in front gives the kind: #number, ~seconds, @time, %percent.
void table_add_columns(struct table *table, const char *keys);
void table_add_column(struct table *table, const char *key, enum column_kind kind);
// Takes the row.
void table_add_row(struct table *table, json_t *row);
void table_clear(struct table *table);
// The rows as programs get them.
json_t *table_to_json(const struct table *table);

struct style {
	size_t width; // of the terminal, or 0 for a pipe or file: then nothing is cut, and there
		      // are no bars
	bool colour;
};

void table_render(const struct table *table, const struct style *style, struct buffer *out);
