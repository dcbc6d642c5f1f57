// Answers as much of a query's span as it can from the blocks of a roll-up.
//
// Blocks can be removed and built again at any moment. Each is one row, and is read at once, so
// no record is counted twice or left out.
#include "db/query/rolled_up.h"

static bool is_within_a_step(const struct rolled_up_request *request, struct slices block)
{
	if (!request->step)
		return true;
	int64_t first_step = (block.first - request->span.first) / request->step;
	int64_t last_step = (block.end - 1 - request->span.first) / request->step;
	return first_step == last_step;
}

static void add_range(struct slice_ranges *ranges, int64_t first, int64_t end)
{
	if (first < end)
		array_push(ranges->items, ranges->count, { first, end });
}

// Reads the blocks of one tier that fit into the range, and adds what they leave of it to `rest`.
static struct error *read_range(struct store *store, const struct rolled_up_request *request,
				int tier, struct slices range, struct slice_ranges *rest)
{
	struct sql *sql = store_lock(store);
	sqlite3_stmt *row = blocks_select(sql, &request->rollup, tier, range);
	int64_t position = range.first;
	while (!*request->cancelled && sql_next(sql, row)) {
		struct slices block = block_slices(row);
		if (block.first < position || block.end <= block.first || block.end > range.end)
			continue;
		if (!block_has_sums(row) || !is_within_a_step(request, block))
			continue;
		struct encoded_sums encoded = block_sums(row);
		int64_t sum[SUM_MOST_CELLS];
		while (block_next_sum(sql, &request->rollup, &encoded, sum))
			request->take(request->context, sql, block.first, sum);
		add_range(rest, position, block.first);
		position = block.end;
		store_give_way(store);
	}
	sqlite3_reset(row);
	add_range(rest, position, range.end);
	TRY(store_unlock(store));
	return *request->cancelled ? error_new("interrupted") : NULL;
}

struct error *rolled_up_read(struct store *store, const struct rolled_up_request *request,
			     struct slice_ranges *rest)
{
	add_range(rest, request->span.first, request->span.end);
	bool has_blocks = blocks_exist(store_lock(store), request->rollup.collector);
	TRY(store_unlock(store));
	if (!has_blocks)
		return NULL;
	for (int tier = ROLLUP_TIERS - 1; tier >= 0; tier--) {
		cleanup_free struct slices *ranges = rest->items;
		size_t count = rest->count;
		*rest = (struct slice_ranges){ 0 };
		array_each(range, ranges, count)
			TRY(read_range(store, request, tier, *range, rest));
	}
	return NULL;
}
