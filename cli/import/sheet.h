// A table of texts with a column of times, as metrics.
//
// A column of numbers is a metric. Or else the columns metric and value say which number a row has.
// Columns that tell apart the rows of one round of readings are the instance.
#pragma once

#include <obstack.h>

#include "cli/import/figure.h"
#include "cli/import/parsed_file.h"

struct sheet {
	struct strings names; // of the columns
	struct sheet_row {
		size_t line;
		struct cell {
			uint32_t column;
			enum figure figure;
			const char *text;
		} * cells; // in order, without the empty ones
		size_t count;
	} * rows;
	size_t row_count;
	struct obstack texts; // of all cells
	bool may_have_commas; // as its decimal mark
};

enum {
	SHEET_MOST_COLUMNS = 20000
};

// How well a column's name suits its times: 0 for not at all.
int sheet_time_name(const struct parsed_file *parsed_file, const char *name);
// The first column with this name in lower case, in which only letters and digits count; or -1.
ssize_t sheet_find_column(const struct sheet *sheet, const char *plain);

void sheet_init(struct sheet *sheet);
// The text is copied into the sheet, without blanks around it.
void sheet_add_cell(struct sheet *sheet, struct sheet_row *row, size_t column, const char *text);
// Moves the row's cells into the sheet, and leaves the row empty.
void sheet_add_row(struct sheet *sheet, struct sheet_row *row);
void sheet_clear_row(struct sheet_row *row);
struct error *sheet_read(const struct sheet *sheet, struct parsed_file *parsed_file);
void sheet_clear(struct sheet *sheet);
#define cleanup_sheet __attribute__((cleanup(sheet_clear)))
