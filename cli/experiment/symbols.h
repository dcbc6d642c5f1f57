// Asks the agents for the names in an experiment's processes.
#pragma once

#include "cli/experiment/target.h"

// Asks for the names that match the pattern in the picked processes. Each call's subject is its
// member. The caller frees the fanout, also after an error.
struct error *ask_symbols(struct experiment *experiment, const struct picks *picks,
			  Wire__Symbols__Kind kind, const char *pattern, struct fanout **ret);
