// A query's groups as the rows of a table: what each is called, and its figures.
#pragma once

#include "cli/views/profile.h"

// The unit in which a field is shown.
const char *rows_unit(const struct field *field);
enum column_kind rows_kind(const struct field *field);
json_t *rows_value(const struct collector *collector, const int64_t *values, size_t field);
json_t *rows_percent(double percent);

// Adds the columns that tell groups apart. rows_name returns a row with a group's values for them.
void rows_add_name_columns(const struct query *query, struct table *table);
// Adds the column for the link by which a program was started, if any row has one.
void rows_add_program_column(const struct result *result, struct table *table);

#define HIDDEN_INTERPRETER_NOTE "-v native shows the Python interpreter's own frames too."
json_t *rows_name(const struct query *query, const struct group *group);
// Returns a group's function and keys as one short text.
char *rows_label(const struct query *query, const struct group *group);
// Returns a row that names only the group's host, process, rank or thread.
json_t *rows_name_owner(const struct group *group, enum who_level level);
char *rows_key_label(const struct query *query, const struct group *group, size_t index);
void rows_name_code(json_t *row, const struct code *code, enum code_level level);

// Returns a row with a group's names and figures.
json_t *rows_make(const struct query *query, const struct result *result, const struct group *group,
		  bool with_inclusive);
