// Writes down the stacks that expStack has taken.
#include "db/snapshots.h"

void snapshots_record(struct store *store, int64_t time, uint32_t process, const char *content)
{
	if (!process)
		store_queue_sql(store,
				"CREATE TABLE IF NOT EXISTS stack_snapshots(time INTEGER, process "
				"INTEGER, content TEXT, PRIMARY KEY(time, process))",
				ALONE);
	store_queue_sql(store, "REPLACE INTO stack_snapshots VALUES(?, ?, ?)",
			WITH(INT(time), INT(process), TEXT(content)));
}
