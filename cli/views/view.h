// Turns a view's request into its table. These functions block, and may run in any thread.
#pragma once

#include "cli/views/shape.h"

// Makes the table in the profile's shape.
struct error *view_make(struct profile *profile, struct table *ret);

typedef void view_filler(const struct profile *profile, struct result *result, struct table *table);
// For shapes that show one query: runs the query, has `fill` add the columns and rows, and adds the
// title and the notes that every view of sums has.
struct error *view_show_query(struct profile *profile, view_filler *fill, struct table *table);
