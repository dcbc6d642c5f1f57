// The arguments of a view of metrics or logs, or of changes.
#pragma once

#include "cli/shell/command.h"
#include "cli/views/profile.h"

// The profile has its collector.
bool view_arguments_is_of_metrics(const struct invocation *call, const struct profile *profile);
// After its span. `steps` is that of --steps, or 0.
struct error *view_arguments_parse_metrics(const struct invocation *call, uint32_t steps,
					   struct profile *profile);
