// What each column of a sheet stands for. Shared by sheet.c and instances.c.
#pragma once

#include "cli/import/sheet.h"

enum role {
	ROLE_NUMBER,
	ROLE_TEXT,
	ROLE_DISTINCTION, // names a device or the like, and becomes part of the instance
	ROLE_TIME,
	ROLE_DAY, // the date, where the time of day is in another column
	ROLE_HOST,
	ROLE_METRIC,
	ROLE_VALUE,
	ROLE_INSTANCE,
	ROLE_UNIT
};

// Whether a column with this role may still be given a special one.
static inline bool role_is_open(enum role role)
{
	return role == ROLE_NUMBER || role == ROLE_TEXT;
}

struct timed_row {
	const struct sheet_row *row;
	int64_t time;
	const char *host, *metric, *instance; // from the columns of those roles, or NULL
};

// The state of one conversion of a sheet into readings.
struct sheet_reader {
	const struct sheet *sheet;
	struct parsed_file *parsed_file;
	enum role *roles;	 // of each column
	char decimal;		 // the decimal mark
	struct timed_row *timed; // all rows, in the order of timed_row_compare
};

// Orders rows by time, host, metric and the column called instance.
int timed_row_compare(const struct timed_row *a, const struct timed_row *b);
