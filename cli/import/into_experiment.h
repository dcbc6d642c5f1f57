// Puts what has been read into an experiment, as a collector of its own.
#pragma once

#include "cli/experiment/experiment.h"
#include "cli/import/formats.h"

// The collector is named after its kind; or where that is taken, or the name is wanted, KIND@NAME.
struct error *import_into_experiment(struct experiment *experiment, struct import *import,
				     const char *name, bool is_wanted,
				     const struct collector **ret);
