// What each column of a sheet stands for. Shared by sheet.c and instances.c.
#pragma once

#include "cli/import/sheet.h"

enum role {
	ROLE_NUMBER,
	ROLE_TEXT,
	ROLE_DISTINCTION, // tells apart the rows of one round, and so is part of the instance
	ROLE_TIME,
	ROLE_DAY, // where the time has a column of its own
	ROLE_HOST,
	ROLE_METRIC,
	ROLE_VALUE,
	ROLE_INSTANCE,
	ROLE_UNIT
};

struct timed_row {
	const struct sheet_row *row;
	int64_t time;
	const char *host, *metric, *instance; // from the columns of those roles, or NULL
};

struct sheet_reader {
	const struct sheet *sheet;
	struct parsed_file *parsed_file;
	enum role *roles; // of each column
	char decimal;
	struct timed_row *timed; // all rows
};

// Orders rows by time, host, metric and the column called instance.
int timed_row_compare(const struct timed_row *a, const struct timed_row *b);
