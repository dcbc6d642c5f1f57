// The arguments of a view whose shape is made from readings: metrics, logs and changes.
#pragma once

#include "cli/shell/command.h"
#include "cli/views/shape.h"

// Checks the modifiers, prepares the shape, and reads -m and the condition. The profile has its
// collector, span and shape.
struct error *readings_arguments_parse(const struct invocation *call,
				       const struct shape_arguments *arguments,
				       struct profile *profile);
