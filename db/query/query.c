// The second half of a query: sums get their names, and are grouped and sorted.
#include "db/query/query.h"

#include "db/query/scan.h"

struct entry {
	size_t index;
	UT_hash_handle hh;
	char key[];
};

// Whether the group is new, and so wants its names.
static bool add_to_group(const struct query *query, struct result *result, struct entry **entries,
			 const char *key, const struct sum *sum)
{
	struct entry *entry;
	HASH_FIND_STR(*entries, key, entry);
	bool is_new = !entry;
	if (is_new) {
		entry = xcalloc(1, sizeof(*entry) + strlen(key) + 1);
		entry->index = result->count;
		memcpy(entry->key, key, strlen(key) + 1);
		HASH_ADD_STR(*entries, key, entry);
		array_push(result->groups, result->count, { .thread = sum->thread });
	}
	scan_combine(query->collector, result->groups[entry->index].values, is_new, sum->values);
	return is_new;
}

static char *fetch_text(struct sql *sql, int64_t id)
{
	char *text = NULL;
	sqlite3_stmt *row = sql_query(sql, "SELECT text FROM texts WHERE id = ?", WITH(INT(id)));
	while (sql_next(sql, row))
		string_set(&text, sql_text(row, 0));
	return text;
}

static void group_frame(struct sql *sql, const struct query *query, struct result *result,
			struct entry **entries, const struct sum *sum)
{
	int64_t object = 0, function = 0, file = 0, line = 0;
	sqlite3_stmt *row =
		sql_query(sql, "SELECT object, function, file, line FROM frames WHERE id = ?",
			  WITH(INT(sum->id)));
	while (sql_next(sql, row)) {
		object = sql_int(row, 0);
		function = query->grouping == BY_OBJECT ? 0 : sql_int(row, 1);
		file = query->grouping == BY_STATEMENT ? sql_int(row, 2) : 0;
		line = file ? sql_int(row, 3) : 0;
	}
	// Hosts may keep one program in different folders, so objects are told apart by name.
	cleanup_free char *path = fetch_text(sql, object);
	cleanup_free char *key =
		xasprintf("%jd %jd %jd %s", function, file, line, path_base(path ?: ""));
	if (!add_to_group(query, result, entries, key, sum))
		return;
	struct group *group = &result->groups[result->count - 1];
	group->object = take_ptr(path);
	group->function = fetch_text(sql, function);
	group->file = fetch_text(sql, file);
	group->line = line;
}

static void group_clear(struct group *group)
{
	free(group->function);
	free(group->object);
	free(group->file);
}

// Samples can stand for a little more time than the kernel charged. Then nothing is unsampled,
// and they are scaled to fit.
static void fit_to_total(const struct query *query, struct result *result)
{
	size_t field = query->order, kept = 0;
	int64_t unsampled = 0, total = result->totals[field];
	array_each(group, result->groups, result->count)
		if (!group->object && !group->thread)
			unsampled = group->values[field];
	array_each(group, result->groups, result->count) {
		int64_t *value = &group->values[field];
		if (unsampled < 0 && total > 0)
			*value = (int64_t)((double)*value * (double)total /
					   ((double)total - (double)unsampled));
		*value = MAX(*value, 0);
		if (group->object || group->thread || *value)
			result->groups[kept++] = *group;
		else
			group_clear(group);
	}
	result->count = kept;
	result->totals[field] = 0;
	array_each(group, result->groups, result->count)
		__builtin_add_overflow(result->totals[field], group->values[field],
				       &result->totals[field]);
}

static int compare_groups(const void *first, const void *second, void *order)
{
	const struct group *a = first, *b = second;
	size_t field = *(const size_t *)order;
	return COMPARE(b->values[field], a->values[field]) ?: COMPARE(a->thread, b->thread) ?:
	       strcmp(a->function ?: "", b->function ?: "") ?: COMPARE(a->line, b->line);
}

struct error *query_run(struct store *store, const struct query *query, struct result *ret)
{
	TRY(catalog_threads(store, &ret->threads));
	__attribute__((cleanup(scan_clear))) struct scan scan = { 0 };
	TRY(scan_run(store, query, ret, &scan));

	struct entry *entries = NULL;
	bool is_first = true;
	hash_each(sum, scan.threads) {
		bool is_real = sum->thread->number >= 0;
		ret->threads_chosen += is_real;
		if (!sum->has_data)
			continue;
		ret->threads_with_data += is_real;
		scan_combine(query->collector, ret->totals, is_first, sum->values);
		is_first = false;
		cleanup_free char *key =
			xasprintf("%u %u %jd", sum->host,
				  query->grouping > BY_HOST ? sum->thread->process : 0,
				  query->grouping == BY_THREAD ? sum->id : 0);
		if (query->grouping >= BY_HOST)
			add_to_group(query, ret, &entries, key, sum);
	}
	struct sql *sql = store_lock(store);
	hash_each(sum, scan.frames)
		group_frame(sql, query, ret, &entries, sum);
	hash_free(entries, free);
	TRY(store_unlock(store));

	if (query->collector->fields[query->order].aggregate == EXPSH_SUM)
		fit_to_total(query, ret);
	size_t order = query->order;
	if (ret->count)
		qsort_r(ret->groups, ret->count, sizeof(*ret->groups), compare_groups, &order);
	return NULL;
}

void result_clear(struct result *result)
{
	array_each(group, result->groups, result->count)
		group_clear(group);
	free(result->groups);
	threads_clear(&result->threads);
}
