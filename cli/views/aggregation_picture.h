// One aggregation of a probe, as the terminal shows it.
#pragma once

#include "base/buffer.h"
#include "cli/views/aggregation_entry.h"
#include "cli/views/tables/table.h"

// Draws one or more entries of the same name. The headings come from `program`, which may be NULL.
void aggregation_draw(const struct query *query, const struct program *program,
		      struct aggregation_entry *const *entries, size_t count, struct buffer *out);
// Moves the entries whose keys have the text to the front, in their order, and returns how many
// there are. Letter case does not matter.
size_t aggregation_search(const struct query *query, const struct program *program,
			  const char *text, struct aggregation_entry **entries, size_t count);
// Adds a row for each entry, with the texts that aggregation_draw would show: "heading", "label",
// the shown "value", and for a histogram a "label" and "count" for each bucket.
void aggregation_add_labelled_rows(const struct query *query, const struct program *program,
				   struct aggregation_entry *const *entries, size_t count,
				   struct table *table);
