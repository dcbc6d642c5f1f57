// An Open|SpeedShop file's functions or statements, by address.
#include "db/openss/ranges.h"

#include <sys/param.h>

void ranges_load(struct ranges *ranges, struct sql *sql, const char *statement)
{
	for (sqlite3_stmt *row = sql_query(sql, statement, ALONE); sql_next(sql, row);) {
		const void *bitmap = sqlite3_column_blob(row, 5);
		size_t size = sqlite3_column_bytes(row, 5);
		struct range *range = array_push(ranges->items, ranges->count,
						 { sql_int(row, 0), openss_unsigned(row, 1),
						   openss_unsigned(row, 2), 0,
						   xstrdup(sql_text(row, 3)), sql_int(row, 4),
						   bitmap ? xmemdup(bitmap, size) : NULL, size });
		range->reach =
			MAX(range->end, ranges->count > 1 && range[-1].object == range->object
						? range[-1].reach
						: 0);
	}
}

const struct range *ranges_find(const struct ranges *ranges, int64_t object, uint64_t address)
{
	size_t low = 0;
	for (size_t high = ranges->count; low < high;) {
		size_t middle = (low + high) / 2;
		const struct range *range = &ranges->items[middle];
		if ((COMPARE(range->object, object) ?: COMPARE(range->begin, address)) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	while (low-- && ranges->items[low].object == object && ranges->items[low].reach > address) {
		const struct range *range = &ranges->items[low];
		uint64_t bit = address - range->begin;
		if (address < range->end &&
		    (!range->bitmap ||
		     (bit / 8 < range->bitmap_size && range->bitmap[bit / 8] >> bit % 8 & 1)))
			return range;
	}
	return NULL;
}

void ranges_clear(struct ranges *ranges)
{
	array_each(range, ranges->items, ranges->count) {
		free(range->text);
		free(range->bitmap);
	}
	free(ranges->items);
}
