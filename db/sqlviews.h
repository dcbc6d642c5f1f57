// The SQL views in an experiment's file, which have names in place of ids. They are for users and
// stay as they are; expsh itself reads none. See docs/sql.md.
#pragma once

#include "db/data.h"

extern const char sqlviews_common[];

// Whether the name is kept for tables, so that expsh gives it to no view.
bool sqlviews_is_name_of_table(const char *name);
// The statement that makes the view of a collector's records or singles.
char *sqlviews_create(const struct collector *collector, enum data_table table);
