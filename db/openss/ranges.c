// An Open|SpeedShop file's functions or statements, by address.
#include "db/openss/ranges.h"

#include <sys/param.h>

void ranges_load(struct ranges *ranges, struct sql *sql, const char *statement)
{
	sqlite3_stmt *row = sql_query(sql, statement, ALONE);
	while (sql_next(sql, row)) {
		const void *bitmap = sqlite3_column_blob(row, 5);
		struct range range = { .object = sql_int(row, 0),
				       .begin = openss_unsigned(row, 1),
				       .end = openss_unsigned(row, 2),
				       .text = xstrdup(sql_text(row, 3)),
				       .line = sql_int(row, 4),
				       .bitmap_size = sqlite3_column_bytes(row, 5) };
		if (bitmap)
			range.bitmap = xmemdup(bitmap, range.bitmap_size);
		range.reach = range.end;
		const struct range *previous =
			ranges->count ? &ranges->items[ranges->count - 1] : NULL;
		if (previous && previous->object == range.object)
			range.reach = MAX(range.end, previous->reach);
		array_push(ranges->items, ranges->count, range);
	}
}

// Returns how many ranges begin at or before the address, counting those of earlier objects.
static size_t count_before(const struct ranges *ranges, int64_t object, uint64_t address)
{
	size_t low = 0;
	size_t high = ranges->count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		const struct range *range = &ranges->items[middle];
		if (range->object < object || (range->object == object && range->begin <= address))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool contains(const struct range *range, uint64_t address)
{
	if (address >= range->end)
		return false;
	if (!range->bitmap)
		return true;
	uint64_t bit = address - range->begin;
	return bit / 8 < range->bitmap_size && (range->bitmap[bit / 8] & 1U << bit % 8);
}

const struct range *ranges_find(const struct ranges *ranges, int64_t object, uint64_t address)
{
	for (size_t i = count_before(ranges, object, address); i > 0; i--) {
		const struct range *range = &ranges->items[i - 1];
		if (range->object != object || range->reach <= address)
			break;
		if (contains(range, address))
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
