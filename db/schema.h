// The experiment's file format: its tables, and the recognition of a file. See docs/format.md.
#pragma once

#include "db/model.h"
#include "db/sql.h"

enum {
	SCHEMA_APPLICATION_ID = 0x65787073, // "exps"
	SCHEMA_VERSION = 1,
};

void schema_create(struct sql *sql);
// Reads only the header, and so cannot change the file.
struct error *schema_check_header(int fd);
struct error *schema_check(struct sql *sql);

// Each collector has three tables: its records by time slice, and two running totals.
enum data_table {
	TABLE_RECORDS,	 // slice, thread, frame
	TABLE_BY_FRAME,	 // process, frame
	TABLE_BY_THREAD, // thread
	DATA_TABLES,
};

char *schema_create_data(const struct collector *collector, enum data_table table);
// Adds a row, which combines with one of the same key. The key's values come first.
char *schema_add_data(const struct collector *collector, enum data_table table);
char *schema_select_data(const struct collector *collector, enum data_table table);
