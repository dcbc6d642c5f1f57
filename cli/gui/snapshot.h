// The page as one file, with the answers to its questions within it.
#pragma once

#include "base/buffer.h"
#include "cli/shell/command.h"
#include "cli/views/profile.h"

// It keeps to the call's targets and span; and to its collector, if it names one.
struct error *snapshot_make(const struct invocation *call, const struct profile *chosen,
			    struct buffer *out);
