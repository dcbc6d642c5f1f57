// The collectors that come with expsh. The agent runs them; the shell reads their descriptions.
#pragma once

#include <expsh/collector.h>

// Ends with NULL.
extern const struct expsh_collector *const builtin_collectors[];

// By name, in any letter case. NULL if there is none.
const struct expsh_collector *builtin_collector(const char *name);
