// A table in the form that the page gets: with the texts that the prompt would show for its
// figures.
#pragma once

#include "base/error.h"
#include "base/strings.h"
#include "cli/views/tables/table.h"

// Returns the table, or else the error if there is one.
json_t *answer_make(const struct table *table, const struct strings *warnings,
		    const struct error *err);
