// A table of texts with a column of times, as metrics.
//
// A column of numbers is a metric. Or else the columns metric and value say which number a row has.
// Columns of text tell apart the rows of one time and host, and are the instance.
#pragma once

#include "cli/import/haul.h"

struct sheet {
	struct strings names; // of the columns
	struct sheet_row {
		size_t line;
		struct cell {
			size_t column;
			char *text;
		} * cells; // in order, without the empty ones
		size_t count;
	} * rows;
	size_t row_count;
	bool may_have_commas; // as its decimal mark
};

enum {
	SHEET_MOST_COLUMNS = 20000
};

// How well a column's name suits its times: 0 for not at all.
int sheet_time_name(const struct haul *haul, const char *name);
// The text is copied, without blanks around it.
void sheet_add_cell(struct sheet_row *row, size_t column, const char *text);
void sheet_clear_row(struct sheet_row *row);
struct error *sheet_read(const struct sheet *sheet, struct haul *haul);
void sheet_clear(struct sheet *sheet);
#define cleanup_sheet __attribute__((cleanup(sheet_clear)))
