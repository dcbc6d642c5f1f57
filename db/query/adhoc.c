// A user's own SQL.
#include "db/query/adhoc.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "base/strings.h"

#define LONGEST_HOLD (250 * MILLISECOND)

enum {
	STEPS_BETWEEN_CHECKS = 10000
};

static bool only_reads(int action, const char *first, const char *second)
{
	switch (action) {
	case SQLITE_SELECT:
	case SQLITE_READ:
	case SQLITE_RECURSIVE:
		return true;
	case SQLITE_FUNCTION:
		return strcasecmp(second, "load_extension") != 0 &&
		       strcasecmp(second, "fts3_tokenizer") != 0;
	case SQLITE_PRAGMA:
		return !strcasecmp(first, "table_info");
	case SQLITE_UPDATE: // SQLite asks for this when a table function is first used
		return !strcmp(first, "sqlite_master");
	default:
		return false;
	}
}

static int authorize(void *refused, int action, const char *first, const char *second,
		     const char *database, const char *view)
{
	(void)database;
	(void)view;
	if (only_reads(action, first, second))
		return SQLITE_OK;
	*(bool *)refused = true;
	return SQLITE_DENY;
}

struct progress {
	const atomic_bool *cancelled;
	const struct store *store; // NULL for a snapshot
	int64_t began;
	bool gave_way; // to a commit
};

static int should_stop(void *argument)
{
	struct progress *progress = argument;
	if (progress->store && store_is_holding_up_commit(progress->store) &&
	    clock_now() > progress->began + LONGEST_HOLD)
		progress->gave_way = true;
	return progress->gave_way || *progress->cancelled;
}

// Returns a blob in hexadecimal. The text belongs to `kept`.
static const char *read_blob(sqlite3_stmt *row, int column, struct strings *kept)
{
	const unsigned char *bytes = sqlite3_column_blob(row, column);
	struct buffer text = { 0 };
	array_each(byte, bytes, sqlite3_column_bytes(row, column))
		buffer_printf(&text, "%02x", *byte);
	return *array_push(kept->items, kept->count, buffer_take(&text));
}

static struct value read_column(sqlite3_stmt *row, int column, struct strings *kept)
{
	switch (sqlite3_column_type(row, column)) {
	case SQLITE_INTEGER:
		return INT(sql_int(row, column));
	case SQLITE_FLOAT:
		return REAL(sqlite3_column_double(row, column));
	case SQLITE_TEXT:
		return TEXT(sql_text(row, column));
	case SQLITE_BLOB:
		return TEXT(read_blob(row, column, kept));
	default:
		return (struct value){ 0 };
	}
}

static struct error *read_rows(sqlite3_stmt *row, const struct adhoc *adhoc)
{
	int count = sqlite3_column_count(row);
	cleanup_free struct value *values = xcalloc(count, sizeof(*values));
	for (int i = 0; i < count; i++)
		values[i] = TEXT(sqlite3_column_name(row, i));
	adhoc->take(adhoc->context, values, count);
	size_t bytes = 0;
	for (size_t rows = 1;; rows++) {
		int code = sqlite3_step(row);
		if (code == SQLITE_DONE)
			return NULL;
		if (code != SQLITE_ROW)
			return error_new("%s", sqlite3_errmsg(sqlite3_db_handle(row)));
		cleanup_strings struct strings kept = { 0 };
		for (int i = 0; i < count; i++) {
			values[i] = read_column(row, i, &kept);
			bytes += sizeof(int64_t) + strlen(values[i].text ?: "");
		}
		if (rows > ADHOC_MOST_ROWS || bytes > ADHOC_MOST_BYTES)
			return error_new("the result is larger than the limit of %d rows or %d "
					 "MiB\n  Narrow it, or run sqlite3 on the saved file.",
					 ADHOC_MOST_ROWS, ADHOC_MOST_BYTES >> 20);
		adhoc->take(adhoc->context, values, count);
	}
}

DEFINE_CLEANUP(sqlite3_stmt *, sqlite3_finalize)

static struct error *run(sqlite3 *handle, const struct adhoc *adhoc, const bool *refused)
{
	CLEANUP(sqlite3_finalize) sqlite3_stmt *row = NULL, *second = NULL;
	const char *rest;
	int code = sqlite3_prepare_v2(handle, adhoc->text, -1, &row, &rest);
	if (*refused || (row && !sqlite3_stmt_readonly(row)))
		return error_new("sql can only read");
	if (code)
		return error_new("%s\n  help sql names the views.", sqlite3_errmsg(handle));
	if (!row || sqlite3_prepare_v2(handle, rest, -1, &second, NULL) || second)
		return error_new("sql takes one statement");
	return read_rows(row, adhoc);
}

static struct error *run_guarded(sqlite3 *handle, const struct adhoc *adhoc,
				 struct progress *progress)
{
	bool refused = false;
	sqlite3_db_config(handle, SQLITE_DBCONFIG_ENABLE_VIEW, 1, NULL);
	sqlite3_set_authorizer(handle, authorize, &refused);
	sqlite3_progress_handler(handle, STEPS_BETWEEN_CHECKS, should_stop, progress);
	struct error *err = run(handle, adhoc, &refused);
	sqlite3_progress_handler(handle, 0, NULL, NULL);
	sqlite3_set_authorizer(handle, NULL, NULL);
	sqlite3_db_config(handle, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
	return err;
}

static struct error *run_on_snapshot(struct store *store, const struct adhoc *adhoc)
{
	cleanup_free char *path = NULL;
	TRY(error_wrap(store_snapshot(store, adhoc->cancelled, &path),
		       "a long query on this file system needs a copy of the experiment"));
	cleanup_sql struct sql *snapshot = NULL;
	struct error *err = sql_open_untouched(path, &snapshot);
	unlink(path);
	TRY(err);
	return run_guarded(snapshot->handle, adhoc,
			   &(struct progress){ .cancelled = adhoc->cancelled });
}

// Without a write-ahead log a query keeps commits out, so a long one starts over on a snapshot.
struct error *adhoc_run(struct store *store, const struct adhoc *adhoc)
{
	sqlite3 *handle = store_lock(store)->handle;
	struct progress progress = { .cancelled = adhoc->cancelled,
				     .store = store,
				     .began = clock_now() };
	struct error *err = run_guarded(handle, adhoc, &progress);
	err = error_first(err, store_unlock(store));
	if (!progress.gave_way)
		return err;
	error_free(err);
	adhoc->start_over(adhoc->context);
	return run_on_snapshot(store, adhoc);
}
