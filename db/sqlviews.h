// The SQL views in an experiment's file, which have names in place of ids. They are for users and
// stay as they are; expsh itself reads none. See docs/sql.md.
#pragma once

#include "db/data.h"

extern const char sqlviews_common[];

// The statement that makes the view of a collector's records or singles.
char *sqlviews_create(const struct collector *collector, enum data_table table);
