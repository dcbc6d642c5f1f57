// From the arguments of expCompare to the sides of a comparison. It does not wait.
#pragma once

#include "cli/shell/command.h"
#include "cli/views/compare.h"

struct error *sides_parse(const struct invocation *call, struct comparison *ret);
