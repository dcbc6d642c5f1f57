// The experiment's file format: its tables, and the recognition of a file. See docs/format.md.
#pragma once

#include "db/sql.h"

enum {
	SCHEMA_APPLICATION_ID = 0x65787073, // "exps"
	SCHEMA_VERSION = 2,
};

void schema_create(struct sql *sql);
int schema_version(struct sql *sql);
// Brings a file of an earlier version to the present one. Call it within a transaction.
void schema_upgrade(struct sql *sql);
// Reads only the header, and so cannot change the file.
struct error *schema_check_header(int fd);
// Whether it is any SQLite file. Not for one that is open here, whose locks this would drop.
bool schema_is_database(const char *path);
// Whether the file is small enough for all of it to be read whenever it is opened.
bool schema_is_checked_whole(struct sql *sql);
struct error *schema_check(struct sql *sql);
