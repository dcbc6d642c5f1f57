// The names by which programs were started.
#include "db/programs.h"

void programs_record(struct sql *sql, const char *path, const char *name)
{
	sql_script(sql, "CREATE TABLE IF NOT EXISTS program_names(path TEXT, name TEXT, "
			"PRIMARY KEY(path, name)) WITHOUT ROWID");
	sql_run(sql, "REPLACE INTO program_names VALUES(?, ?)", WITH(TEXT(path), TEXT(name)));
}

char *programs_find(struct sql *sql, const char *path)
{
	if (!sql_has_table(sql, "program_names"))
		return NULL;
	char *names = NULL;
	sqlite3_stmt *row =
		sql_query(sql, "SELECT group_concat(name, ', ') FROM program_names WHERE path = ?",
			  WITH(TEXT(path)));
	while (sql_next(sql, row))
		names = sql_is_null(row, 0) ? NULL : xstrdup(sql_text(row, 0));
	return names;
}
