// Puts what has been read into an experiment, as a collector of its own.
#pragma once

#include "cli/experiment/experiment.h"
#include "cli/import/formats.h"

// The new collector is named after its type. If that name is taken, or the user has asked for
// `name` (is_wanted), it is called TYPE@NAME.
struct error *import_into_experiment(struct experiment *experiment, struct import *import,
				     const char *name, bool is_wanted,
				     const struct collector **ret);
