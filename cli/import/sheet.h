// Turns a table of texts that has a column of times into metrics.
//
// Each column of numbers is a metric, unless the table has the columns "metric" and "value": then
// each row names its own metric. Columns that name a device or a process become the instance.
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
	bool may_have_commas; // a comma could be the decimal mark
};

enum {
	SHEET_MOST_COLUMNS = 20000
};

// Rates a name for the column of times: the higher, the likelier. 0 rules the name out.
int sheet_time_name(const struct parsed_file *parsed_file, const char *name);
// Returns the first column with this name, or -1. Give the name in lower case, with only its
// letters and digits.
ssize_t sheet_find_column(const struct sheet *sheet, const char *plain);

void sheet_init(struct sheet *sheet);
// The text is copied into the sheet, without blanks around it.
void sheet_add_cell(struct sheet *sheet, struct sheet_row *row, size_t column, const char *text);
// Moves the row's cells into the sheet, and leaves the row empty.
void sheet_add_row(struct sheet *sheet, struct sheet_row *row);
void sheet_clear_row(struct sheet_row *row);
// Adds the sheet's numbers to the parsed file as readings.
struct error *sheet_read(const struct sheet *sheet, struct parsed_file *parsed_file);
void sheet_clear(struct sheet *sheet);
#define cleanup_sheet __attribute__((cleanup(sheet_clear)))
