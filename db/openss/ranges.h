// An Open|SpeedShop file's functions or statements, by the addresses that they take in an object.
// The file keeps addresses and times minus 2^63.
#pragma once

#include "db/sql.h"

static inline uint64_t openss_unsigned(sqlite3_stmt *row, int column)
{
	return (uint64_t)sql_int(row, column) + (UINT64_C(1) << 63);
}

struct range {
	int64_t object;
	uint64_t begin, end;
	uint64_t reach; // the highest end of this and the object's earlier ranges
	char *text;	// a name or a file
	int64_t line;
	uint8_t *bitmap; // of the addresses that are really its own, or NULL for all
	size_t bitmap_size;
};

struct ranges {
	struct range *items;
	size_t count;
};

// The statement gives object, begin, end, text, line and bitmap, in order of the first two.
void ranges_load(struct ranges *ranges, struct sql *sql, const char *statement);
const struct range *ranges_find(const struct ranges *ranges, int64_t object, uint64_t address);
void ranges_clear(struct ranges *ranges);
