// Reads one of the snapshots that expStack has kept.
#include "db/query/snapshot.h"

#include "db/query/span.h"

static struct error *read_locked(struct sql *sql, const struct query *query,
				 struct stored_snapshot *ret)
{
	if (!sql_has_table(sql, "stack_snapshots"))
		return NULL;
	struct query of_snapshots = *query;
	of_snapshots.covers_snapshots = true;
	of_snapshots.grouping.singly = true;
	struct result span = { 0 };
	TRY(span_find(sql, &of_snapshots, &span));

	bool is_found = false;
	sqlite3_stmt *row = sql_query(
		sql, "SELECT time FROM stack_snapshots WHERE process = 0 ORDER BY 1", ALONE);
	while (sql_next(sql, row)) {
		int64_t time = (int64_t)((uint64_t)sql_int(row, 0) - span.first);
		if (time >= span.from && time <= span.to) {
			ret->chosen = ret->count;
			is_found = true;
		}
		array_push(ret->times, ret->count, time);
	}
	if (!is_found)
		return NULL;
	row = sql_query(sql,
			"SELECT process, content FROM stack_snapshots WHERE time = ? ORDER BY 1",
			WITH(INT(ret->times[ret->chosen] + span.first)));
	while (sql_next(sql, row))
		array_push(ret->parts, ret->part_count,
			   { (uint32_t)sql_int(row, 0), xstrdup(sql_text(row, 1)) });
	return NULL;
}

struct error *snapshot_read(struct store *store, const struct query *query,
			    struct stored_snapshot *ret)
{
	struct error *err = read_locked(store_lock(store), query, ret);
	return error_first(store_unlock(store), err);
}

void stored_snapshot_clear(struct stored_snapshot *snapshot)
{
	array_each(part, snapshot->parts, snapshot->part_count)
		free(part->content);
	free(snapshot->parts);
	free(snapshot->times);
}
