// The names by which programs were started, where those are not their files' own: Debian's
// redis-server is a link to redis-check-rdb.
#pragma once

#include "db/sql.h"

void programs_record(struct sql *sql, const char *path, const char *name);
// Returns the name for the file at that path, which the caller frees; or NULL.
char *programs_find(struct sql *sql, const char *path);
