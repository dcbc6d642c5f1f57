// The page as one file, with the answers to its questions within it.
#pragma once

#include "base/buffer.h"
#include "cli/shell/command.h"
#include "cli/views/profile.h"

// Writes the page, with data for the call's targets and span. If the call names a collector, the
// others are left out.
struct error *saved_page_make(const struct invocation *call, const struct profile *chosen,
			      struct buffer *out);
