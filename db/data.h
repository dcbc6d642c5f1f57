// The tables that hold one collector's data, and the statements on them.
#pragma once

#include "db/model.h"

// Each row begins with the columns named here, and goes on with the collector's fields.
enum data_table {
	TABLE_RECORDS,	 // slice, thread, frame: sums, apart for each value of the key fields
	TABLE_BY_FRAME,	 // process, frame: running totals, likewise
	TABLE_BY_THREAD, // thread: running totals, with the key fields at 0
	TABLE_SINGLES,	 // time, thread, frame, serial: only where the collector keeps events
};

// The time slices from `first` up to, but not including, `end`.
struct slices {
	int64_t first, end;
};

// Whether the table's first column is a slice or a time.
static inline bool data_has_time(enum data_table table)
{
	return table == TABLE_RECORDS || table == TABLE_SINGLES;
}

size_t data_leading_columns(enum data_table table);
char *data_create(const struct collector *collector, enum data_table table);
// Adds a row, which combines with one of the same key.
char *data_insert(const struct collector *collector, enum data_table table);
// For a table with times, the statement takes a range of them, and gives its rows in that order.
char *data_select(const struct collector *collector, enum data_table table);
// Takes a slice and a thread to begin at, and a slice to end before. Gives the records in order of
// slice and thread.
char *data_select_records_from(const struct collector *collector);
