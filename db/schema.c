// The experiment's file format.
#include "db/schema.h"

#include <endian.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "db/sqlviews.h"

#define MAGIC "SQLite format 3"

// A larger file's records are checked as they are read, so that opening stays quick.
enum {
	CHECKED_WHOLE = 16 << 20,
	VERSION_WITH_VIEWS_OFF = 3030000,
	VERSION_WITH_CHECKS_OF_A_TABLE = 3033000
};

// clang-format off
static const char version_1[] =
	"CREATE TABLE experiment(id INTEGER PRIMARY KEY CHECK (id = 1), origin INTEGER NOT NULL,\n"
	"  nostop INTEGER, nopatch INTEGER, max_pause INTEGER, version TEXT);\n"
	"CREATE TABLE hosts(id INTEGER PRIMARY KEY, name TEXT NOT NULL, hostname TEXT,\n"
	"  kernel TEXT, cpus INTEGER, heard INTEGER);\n"
	"CREATE TABLE clock_offsets(host INTEGER, time INTEGER, offset INTEGER, error INTEGER);\n"
	"CREATE TABLE processes(id INTEGER PRIMARY KEY, host INTEGER, pid INTEGER, start INTEGER,\n"
	"  boot_id TEXT, name TEXT, command TEXT, rank INTEGER, ended INTEGER, status INTEGER,\n"
	"  job TEXT);\n"
	"CREATE TABLE threads(id INTEGER PRIMARY KEY, process INTEGER, number INTEGER,\n"
	"  tid INTEGER, name TEXT, seen INTEGER, ended INTEGER, alive_at INTEGER,\n"
	"  UNIQUE(process, number));\n"
	"CREATE TABLE texts(id INTEGER PRIMARY KEY, text TEXT NOT NULL UNIQUE);\n"
	"CREATE TABLE frames(id INTEGER PRIMARY KEY, caller INTEGER, object INTEGER,\n"
	"  function INTEGER, file INTEGER, line INTEGER, inlined INTEGER,\n"
	"  UNIQUE(caller, function, line, object, file, inlined));\n"
	"CREATE TABLE collectors(id INTEGER PRIMARY KEY, name TEXT, type TEXT, summary TEXT,\n"
	"  covers_all INTEGER, keeps_events INTEGER, keeps_stacks INTEGER, is_sampled INTEGER,\n"
	"  for_hosts INTEGER);\n"
	"CREATE TABLE fields(collector INTEGER, position INTEGER, name TEXT, unit TEXT,\n"
	"  summary TEXT, aggregate TEXT, is_text INTEGER,\n"
	"  PRIMARY KEY(collector, position)) WITHOUT ROWID;\n"
	"CREATE TABLE views(collector INTEGER, position INTEGER, name TEXT, summary TEXT,\n"
	"  modifier TEXT, field INTEGER, PRIMARY KEY(collector, position)) WITHOUT ROWID;\n"
	"CREATE TABLE params(collector INTEGER, position INTEGER, name TEXT, value TEXT,\n"
	"  summary TEXT, minimum REAL, maximum REAL,\n"
	"  PRIMARY KEY(collector, position)) WITHOUT ROWID;\n"
	"CREATE TABLE rules(process INTEGER, position INTEGER, collector INTEGER, is_on INTEGER,\n"
	"  threads TEXT, PRIMARY KEY(process, position)) WITHOUT ROWID;\n"
	"CREATE TABLE coverage(thread INTEGER, collector INTEGER, began INTEGER, ended INTEGER,\n"
	"  mechanism INTEGER, PRIMARY KEY(thread, collector, began)) WITHOUT ROWID;\n"
	"CREATE TABLE losses(collector INTEGER, process INTEGER, reason TEXT, count INTEGER,\n"
	"  singly INTEGER, PRIMARY KEY(collector, process, reason)) WITHOUT ROWID;\n"
	"CREATE TABLE metric_names(id INTEGER PRIMARY KEY, collector INTEGER, process INTEGER,\n"
	"  name TEXT, instance TEXT, unit TEXT, is_counter INTEGER, help TEXT,\n"
	"  UNIQUE(collector, process, name, instance, unit, is_counter));\n"
	"CREATE TABLE readings(time INTEGER, metric INTEGER, span INTEGER, value REAL,\n"
	"  PRIMARY KEY(time, metric)) WITHOUT ROWID;\n"
	"CREATE TABLE log_lines(time INTEGER, collector INTEGER, process INTEGER, text TEXT);\n"
	"CREATE INDEX log_lines_by_time ON log_lines(time);\n"
	"CREATE TABLE saved_views(id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT, arguments TEXT);\n"
	"CREATE TABLE lanes(id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT, condition TEXT);\n"
	"CREATE TABLE styles(kind TEXT PRIMARY KEY, settings TEXT) WITHOUT ROWID;\n"
	"CREATE TABLE breakpoints(id INTEGER PRIMARY KEY, location TEXT, condition TEXT);\n"
	"CREATE TABLE events(id INTEGER PRIMARY KEY, time INTEGER, kind TEXT, host INTEGER,\n"
	"  process INTEGER, thread INTEGER, breakpoint INTEGER, detail TEXT);\n";

// What makes a file of each version out of one of the version before. A new file takes all steps.
static const char *const upgrades[SCHEMA_VERSION + 1] = {
	[2] = "ALTER TABLE collectors ADD COLUMN kind TEXT;\n"
	      "ALTER TABLE collectors ADD COLUMN headlines TEXT;\n"
	      "ALTER TABLE fields ADD COLUMN role TEXT;\n",
};
// clang-format on

static void set_pragma(struct sql *sql, const char *name, int value)
{
	cleanup_free char *statement = xasprintf("PRAGMA %s = %d", name, value);
	sql_script(sql, statement);
}

int schema_version(struct sql *sql)
{
	return (int)sql_run(sql, "PRAGMA user_version", ALONE);
}

void schema_upgrade(struct sql *sql)
{
	int present = MAX(schema_version(sql), 1);
	for (int version = present + 1; version <= SCHEMA_VERSION; version++) {
		sql_script(sql, upgrades[version]);
		set_pragma(sql, "user_version", version);
	}
}

void schema_create(struct sql *sql)
{
	sql_script(sql, "BEGIN");
	set_pragma(sql, "application_id", SCHEMA_APPLICATION_ID);
	sql_script(sql, version_1);
	schema_upgrade(sql);
	sql_script(sql, sqlviews_common);
	sql_script(sql, "COMMIT");
}

bool schema_is_database(const char *path)
{
	struct stat status;
	char magic[sizeof(MAGIC)];
	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return false;
	cleanup_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	return read(fd, magic, sizeof(magic)) == sizeof(magic) &&
	       !memcmp(magic, MAGIC, sizeof(magic));
}

struct error *schema_check_header(int fd)
{
	struct {
		char magic[16], unused[44];
		uint32_t version, vacuum, application;
	} header = { 0 };
	struct stat status;
	if (fstat(fd, &status) || !S_ISREG(status.st_mode))
		return error_new("not an experiment: it is not a regular file");
	ssize_t got = pread(fd, &header, sizeof(header), 0);
	if (memcmp(header.magic, MAGIC, sizeof(header.magic)) != 0)
		return error_new("not an experiment: it is %s",
				 got ? "not an SQLite file" : "empty");
	if (got != sizeof(header))
		return error_new("the file is damaged: it is cut short");
	if (be32toh(header.application) != SCHEMA_APPLICATION_ID)
		return error_new("not an experiment: it is another program's SQLite database");
	if (be32toh(header.version) > SCHEMA_VERSION)
		return error_new(
			"the experiment is of a newer format: version %u, where this expsh "
			"reads up to %d\n  Open it with a newer expsh.",
			be32toh(header.version), SCHEMA_VERSION);
	return NULL;
}

static struct error *check(struct sql *sql, const char *pragma)
{
	cleanup_error struct error *err = NULL;
	sqlite3_stmt *row = sql_query(sql, pragma, ALONE);
	while (sql_next(sql, row))
		if (!err && strcmp(sql_text(row, 0), "ok") != 0)
			err = error_new("the file is damaged (SQLite's integrity check fails)");
	TRY(sql_error(sql));
	return take_ptr(err);
}

bool schema_is_checked_whole(struct sql *sql)
{
	int64_t pages = sql_run(sql, "PRAGMA page_count", ALONE);
	return pages * sql_run(sql, "PRAGMA page_size", ALONE) <= CHECKED_WHOLE;
}

// Reading such a table would run a query that came with the file, and that might never end.
static struct error *check_views(struct sql *sql)
{
	bool hides_table = false;
	sqlite3_stmt *row =
		sql_query(sql, "SELECT name FROM sqlite_master WHERE type LIKE 'view'", ALONE);
	while (sql_next(sql, row))
		hides_table |= sqlviews_is_name_of_table(sql_text(row, 0));
	TRY(sql_error(sql));
	return hides_table ? error_new("the file is damaged (a view has the name of a table)")
			   : NULL;
}

struct error *schema_check(struct sql *sql)
{
	if (sqlite3_libversion_number() < VERSION_WITH_VIEWS_OFF)
		TRY(check_views(sql));
	if (schema_is_checked_whole(sql) ||
	    sqlite3_libversion_number() < VERSION_WITH_CHECKS_OF_A_TABLE)
		return check(sql, "PRAGMA quick_check(1)");
	return check(sql, "SELECT quick_check FROM sqlite_master, pragma_quick_check(name) "
			  "WHERE type = 'table' AND name NOT GLOB 'records_*' AND name NOT GLOB "
			  "'singles_*' AND name NOT GLOB 'rollups_*' "
			  "AND name NOT IN ('readings', 'log_lines')");
}
