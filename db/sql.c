// A connection to an experiment's file.
#include "db/sql.h"

#include <fcntl.h>

#include "base/buffer.h"
#include "base/hash.h"

enum {
	BUSY_MILLISECONDS = 2000,
	VERSION_WITH_IIF = 3032000
};

struct statement {
	char *text;
	sqlite3_stmt *prepared;
	UT_hash_handle hh;
};

void sql_fail_as_damaged(struct sql *sql, const char *detail)
{
	if (sql->error)
		return;
	sql->code = SQLITE_CORRUPT;
	sql->error = error_new("the file is damaged (%s)", detail);
}

static void fail(struct sql *sql, int code)
{
	if (sql->error)
		return;
	sql->code = code & 0xff;
	int cause = sqlite3_system_errno(sql->handle);
	if (sql->code == SQLITE_CORRUPT || sql->code == SQLITE_NOTADB)
		sql->error = error_new("the file is damaged (%s)", sqlite3_errmsg(sql->handle));
	else if (sql->code == SQLITE_BUSY)
		sql->error = error_new("another program is using the file, and has locked it");
	else if (cause && (sql->code == SQLITE_IOERR || sql->code == SQLITE_CANTOPEN))
		sql->error = error_os(cause, "%s", sqlite3_errmsg(sql->handle));
	else
		sql->error = error_new("%s", sqlite3_errmsg(sql->handle));
	if (sql->code == SQLITE_BUSY)
		sql->error->code = EBUSY;
	if (sql->code == SQLITE_FULL)
		sql->error->code = ENOSPC;
}

struct error *sql_error(struct sql *sql)
{
	return take_ptr(sql->error);
}

struct error *sql_end_transaction(struct sql *sql)
{
	if (!sqlite3_get_autocommit(sql->handle))
		sql_script(sql, "COMMIT");
	struct error *err = sql_error(sql);
	if (!sqlite3_get_autocommit(sql->handle))
		sqlite3_exec(sql->handle, "ROLLBACK", NULL, NULL, NULL);
	return err;
}

void sql_set_waiting(struct sql *sql, bool waits)
{
	sqlite3_busy_timeout(sql->handle, waits ? BUSY_MILLISECONDS : 0);
}

static void evaluate_iif(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	(void)count;
	bool holds = sqlite3_value_double(arguments[0]) != 0;
	sqlite3_result_value(context, holds ? arguments[1] : arguments[2]);
}

// SQLite has iif from 3.32 on. Our queries use it, and so do the views in files of expsh 0.1.0.
static void supply_iif(sqlite3 *handle)
{
	if (sqlite3_libversion_number() < VERSION_WITH_IIF)
		sqlite3_create_function(handle, "iif", 3,
					SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS, NULL,
					evaluate_iif, NULL, NULL);
}

static struct error *open_as(const char *name, int flags, const char *vfs, struct sql **ret)
{
	cleanup_sql struct sql *sql = NEW(struct sql, 0);
	int code = sqlite3_open_v2(name, &sql->handle, flags | SQLITE_OPEN_NOMUTEX, vfs);
	if (code) {
		fail(sql, code);
		return sql_error(sql);
	}
	// The file may come from anybody: nothing in it is run. An SQLite before 3.30 cannot turn
	// views off, so schema_check refuses a view in the place of a table.
	sqlite3_db_config(sql->handle, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
	sqlite3_db_config(sql->handle, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
	sqlite3_db_config(sql->handle, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
	supply_iif(sql->handle);
	sql_set_waiting(sql, true);
	*ret = take_ptr(sql);
	return NULL;
}

// A journal that ends with this mark names a super-journal, which SQLite would delete whatever it
// is.
static struct error *check_journal(const char *path)
{
	static const uint8_t mark[] = { 0xd9, 0xd5, 0x05, 0xf9, 0x20, 0xa1, 0x63, 0xd7 };
	char end[sizeof(mark)] = "";
	cleanup_free char *journal = xasprintf("%s-journal", path);
	cleanup_close int fd = open(journal, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (lseek(fd, -(off_t)sizeof(end), SEEK_END) < 0 || read(fd, end, sizeof(end)) < 0 ||
	    memcmp(end, mark, sizeof(mark)) != 0)
		return NULL;
	return error_new("%s is not a journal of expsh's: it names another file\n  Move it away.",
			 journal);
}

struct error *sql_open(const char *path, unsigned options, struct sql **ret)
{
	// SQLite would take "file:x" or ":memory:" for more than a name.
	cleanup_free char *plain = xasprintf("%s%s", *path == '/' ? "" : "./", path);
	TRY(check_journal(path));
	int flags = options & SQL_READ_ONLY ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE;
	return open_as(plain, flags, options & SQL_UNLOCKED ? "unix-none" : NULL, ret);
}

struct error *sql_open_untouched(const char *path, struct sql **ret)
{
	cleanup_buffer struct buffer uri = { 0 };
	buffer_printf(&uri, "file:%s", *path == '/' ? "" : "./");
	for (; *path; path++)
		buffer_printf(&uri, "%%%02x", (unsigned char)*path);
	buffer_printf(&uri, "?immutable=1");
	return open_as(buffer_text(&uri), SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, NULL, ret);
}

static void statement_free(struct statement *statement)
{
	sqlite3_finalize(statement->prepared);
	free(statement->text);
	free(statement);
}

void sql_set_cache(struct sql *sql, void *cache, void (*free_cache)(void *cache))
{
	if (sql->cache)
		sql->free_cache(sql->cache);
	sql->cache = cache;
	sql->free_cache = free_cache;
}

void sql_close(struct sql *sql)
{
	sql_set_cache(sql, NULL, NULL);
	hash_free(sql->statements, statement_free);
	sqlite3_close(sql->handle);
	error_free(sql->error);
	free(sql);
}

void sql_script(struct sql *sql, const char *text)
{
	if (sql->error)
		return;
	int code = sqlite3_exec(sql->handle, text, NULL, NULL, NULL);
	if (code)
		fail(sql, code);
}

static void bind(sqlite3_stmt *prepared, const struct value *values, size_t count)
{
	for (int i = 0; i < (int)count; i++) {
		if (values[i].kind == VALUE_INT)
			sqlite3_bind_int64(prepared, i + 1, values[i].integer);
		else if (values[i].kind == VALUE_REAL)
			sqlite3_bind_double(prepared, i + 1, values[i].real);
		else if (values[i].kind == VALUE_BLOB)
			sqlite3_bind_blob64(prepared, i + 1, values[i].text, values[i].integer,
					    SQLITE_TRANSIENT);
		else
			sqlite3_bind_text(prepared, i + 1, values[i].text, -1, SQLITE_TRANSIENT);
	}
}

sqlite3_stmt *sql_query(struct sql *sql, const char *text, const struct value *values, size_t count)
{
	if (sql->error)
		return NULL;
	struct statement *statement;
	HASH_FIND_STR(sql->statements, text, statement);
	if (!statement) {
		sqlite3_stmt *prepared;
		int code = sqlite3_prepare_v2(sql->handle, text, -1, &prepared, NULL);
		if (code) {
			fail(sql, code);
			return NULL;
		}
		statement = NEW(struct statement, .text = xstrdup(text), .prepared = prepared);
		HASH_ADD_STR(sql->statements, text, statement);
	}
	bind(statement->prepared, values, count);
	return statement->prepared;
}

bool sql_next(struct sql *sql, sqlite3_stmt *statement)
{
	int code = sql->error || !statement ? SQLITE_DONE : sqlite3_step(statement);
	if (code == SQLITE_ROW)
		return true;
	if (code != SQLITE_DONE)
		fail(sql, code);
	sqlite3_reset(statement);
	return false;
}

int64_t sql_rerun(struct sql *sql, sqlite3_stmt *statement, const struct value *values,
		  size_t count)
{
	if (statement)
		bind(statement, values, count);
	if (!sql_next(sql, statement))
		return 0;
	int64_t first = sql_int(statement, 0);
	while (sql_next(sql, statement))
		continue;
	return first;
}

int64_t sql_run(struct sql *sql, const char *text, const struct value *values, size_t count)
{
	return sql_rerun(sql, sql_query(sql, text, ALONE), values, count);
}

bool sql_has_table(struct sql *sql, const char *name)
{
	return sql_run(sql, "SELECT count(*) FROM sqlite_master WHERE type = 'table' AND name = ?",
		       WITH(TEXT(name)));
}
