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
	COLUMN_SHARE,	// a percentage without a bar
	COLUMN_SPARK,	// an array of numbers and nulls, as a small bar chart
};

struct column {
	char *key;
	enum column_kind kind;
	char *label;	    // the heading, or NULL for the key
	int decimals;	    // set while the table is laid out
	bool is_only_shown; // CSV leaves the column out
};

struct table {
	json_t *rows;
	json_t *shown;		// if not NULL, the terminal shows these rows in place of `rows`
	json_t *about;		// what holds for all rows, for programs
	struct column *columns; // none: the rows are for programs only
	size_t column_count;
	char *title, *footer;
	// If not NULL, this is shown in place of the columns. Its only control codes are colours.
	char *picture;
	bool pages; // long output goes through the pager
	bool as_csv;
	bool has_exact_numbers; // they are the program's own, and JSON must not round them
	bool is_on_terminal;	// so even CSV must have no control codes that reorder or hide text
	bool columns_chosen;	// the user chose the columns, and CSV has no others
};

// Adds a column for each of the keys, which are separated by blanks. A mark in front gives the
// kind: #number, ~seconds, @time, %percent.
void table_add_columns(struct table *table, const char *keys);
// Adds a line.
void table_add_to_footer(struct table *table, const char *format, ...) PRINTF(2, 3);
struct column *table_add_column(struct table *table, const char *key, enum column_kind kind);
// These two take ownership of the row.
void table_add_row(struct table *table, json_t *row);
void table_add_shown(struct table *table, json_t *row);
void table_clear(struct table *table);
#define cleanup_table __attribute__((cleanup(table_clear)))

void row_set_text(json_t *row, const char *key, const char *text);
// Sets a text that the terminal shows in place of the key's value. JSON and CSV keep the value.
void row_show(json_t *row, const char *key, const char *format, ...) PRINTF(3, 4);
const json_t *row_shown(const json_t *row, const char *key);
// Marks a row as less important, so that the terminal shows it faintly.
void row_dim(json_t *row);
bool row_is_dim(const json_t *row);

// Adds "rows" and "about" to an object, as programs get them.
void table_to_json(const struct table *table, json_t *into);
