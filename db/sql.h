// A connection to an experiment's file, for use within db/ alone.
//
// The first failure sticks: later statements do nothing until sql_error takes it. So a run of
// statements needs one check, at its end.
#pragma once

#include <sqlite3.h>

#include "base/error.h"

// Older headers lack these. The libraries of that age refuse the options, and ignore the flag.
#if SQLITE_VERSION_NUMBER < 3030000
#define SQLITE_DBCONFIG_ENABLE_VIEW 1015
#endif
#if SQLITE_VERSION_NUMBER < 3031000
#define SQLITE_DBCONFIG_TRUSTED_SCHEMA 1017
#define SQLITE_INNOCUOUS 0x200000
#endif

struct sql {
	sqlite3 *handle;
	struct statement *statements; // prepared, by their text
	struct error *error;
	int code; // SQLite's, for that error
	// What the connection's writer keeps between transactions: the builders of roll-ups.
	void *cache;
	void (*free_cache)(void *cache);
};

enum sql_option {
	SQL_READ_ONLY = 1,
	SQL_UNLOCKED = 2, // takes no file locks
};

struct error *sql_open(const char *path, unsigned options, struct sql **ret);
// A file that nobody is changing. It is neither written nor locked, and its journals are ignored.
struct error *sql_open_untouched(const char *path, struct sql **ret);
void sql_close(struct sql *sql);
struct error *sql_error(struct sql *sql);
// Makes it the connection's failure that something read from the file makes no sense.
void sql_fail_as_damaged(struct sql *sql, const char *detail);
// Frees the former cache. Closing the connection frees this one.
void sql_set_cache(struct sql *sql, void *cache, void (*free_cache)(void *cache));
// Commits the open transaction, if there is one, or rolls it back after a failure, which it takes.
struct error *sql_end_transaction(struct sql *sql);
// Whether a statement waits a moment for another program's lock, as it does at first.
void sql_set_waiting(struct sql *sql, bool waits);

DEFINE_CLEANUP(struct sql *, sql_close)
#define cleanup_sql CLEANUP(sql_close)

// A value to bind. One made with nothing is NULL.
struct value {
	enum {
		VALUE_NULL,
		VALUE_INT,
		VALUE_REAL,
		VALUE_TEXT,
		VALUE_BLOB // its bytes are in `text`, and its size in `integer`
	} kind;
	int64_t integer;
	double real;
	const char *text;
};

#define INT(number) ((struct value){ VALUE_INT, .integer = (int64_t)(number) })
#define INT_IF(condition, number) ((condition) ? INT(number) : (struct value){ 0 })
#define REAL(number) ((struct value){ VALUE_REAL, .real = (number) })
#define TEXT(string) ((struct value){ VALUE_TEXT, .text = (string) })
// Not for store_queue_sql, which copies only texts.
#define BLOB(bytes, size)                                                                          \
	((struct value){ VALUE_BLOB, .integer = (int64_t)(size), .text = (bytes) })
// The last two arguments of the functions below.
#define WITH(...)                                                                                  \
	(struct value[]){ __VA_ARGS__ },                                                           \
		sizeof((struct value[]){ __VA_ARGS__ }) / sizeof(struct value)
#define ALONE NULL, 0

// Several statements, with no values.
void sql_script(struct sql *sql, const char *text);
// A statement to step through with sql_next, to its end. NULL after a failure.
sqlite3_stmt *sql_query(struct sql *sql, const char *text, const struct value *values,
			size_t count);
bool sql_next(struct sql *sql, sqlite3_stmt *statement);
// Runs a statement, and gives the first column of its first row, or 0.
int64_t sql_run(struct sql *sql, const char *text, const struct value *values, size_t count);
// The same, for a statement from sql_query with no values, which is used again and again.
int64_t sql_rerun(struct sql *sql, sqlite3_stmt *statement, const struct value *values,
		  size_t count);

static inline int64_t sql_int(sqlite3_stmt *row, int column)
{
	return sqlite3_column_int64(row, column);
}

// "" for NULL. Valid until the next step.
static inline const char *sql_text(sqlite3_stmt *row, int column)
{
	return (const char *)sqlite3_column_text(row, column) ?: "";
}

static inline bool sql_is_null(sqlite3_stmt *row, int column)
{
	return sqlite3_column_type(row, column) == SQLITE_NULL;
}
// Some tables are made only when their first row comes.
bool sql_has_table(struct sql *sql, const char *name);
