// One aggregation of a probe, as the terminal shows it.
#pragma once

#include "base/buffer.h"
#include "cli/views/aggregation_entry.h"

// Draws one or more entries of the same name. The headings come from `program`, which may be NULL.
void aggregation_draw(const struct query *query, const struct program *program,
		      struct aggregation_entry *const *entries, size_t count, struct buffer *out);
