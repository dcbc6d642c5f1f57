// A command's result: rows as JSON objects, and the columns that people are shown of them.
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "base/alloc.h"

enum column_kind {
	COLUMN_TEXT, // also an array of texts
	COLUMN_NUMBER,
	COLUMN_EXACT, // a number with all its digits
	COLUMN_SECONDS,
	COLUMN_BYTES,
	COLUMN_TIME,	// a moment
	COLUMN_PERCENT, // with a bar
	COLUMN_SHARE,	// the same without
	COLUMN_SPARK,	// an array of numbers and nulls, as a small bar chart
};

struct column {
	char *key;
	enum column_kind kind;
	char *label;	    // if it is not the key
	int decimals;	    // while it is being laid out
	bool is_only_shown; // to people: CSV leaves it out
};

struct table {
	json_t *rows;
	json_t *shown;		// other rows, for people
	json_t *about;		// what holds for all rows, for programs
	struct column *columns; // none: the rows are for programs only
	size_t column_count;
	char *title, *footer;
	char *picture; // in place of the columns: lines that are fit for a terminal, but for
		       // colours
	bool pages; // when it is long
	bool as_csv;
	bool is_on_terminal; // where even CSV must not reorder or hide text
	bool columns_chosen; // by the user, so that CSV has no others
};

// Keys, parted by blanks. A mark in front gives the kind: #number, ~seconds, @time, %percent.
void table_add_columns(struct table *table, const char *keys);
struct column *table_add_column(struct table *table, const char *key, enum column_kind kind);
// These take the row.
void table_add_row(struct table *table, json_t *row);
void table_add_shown(struct table *table, json_t *row);
void table_clear(struct table *table);
#define cleanup_table __attribute__((cleanup(table_clear)))

void row_set_text(json_t *row, const char *key, const char *text);
// People are shown this in place of the value, and programs never see it.
void row_show(json_t *row, const char *key, const char *format, ...) PRINTF(3, 4);
const json_t *row_shown(const json_t *row, const char *key);
// A row that matters less than the others.
void row_dim(json_t *row);
bool row_is_dim(const json_t *row);

// Adds "rows" and "about" to an object, as programs get them.
void table_to_json(const struct table *table, json_t *into);
