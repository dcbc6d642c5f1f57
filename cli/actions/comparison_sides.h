// From the arguments of expCompare to the sides of a comparison. It does not wait.
#pragma once

#include "cli/shell/command.h"
#include "cli/views/compare.h"

struct error *sides_parse(const struct invocation *call, struct comparison *ret);
// Counts an experiment's ranks. A lone process without a rank is a serial run, and counts as one.
struct run sides_describe_run(const struct experiment *experiment);
