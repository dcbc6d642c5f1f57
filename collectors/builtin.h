// The collectors that come with expsh. The agent runs them; the shell reads their descriptions.
#pragma once

#include <expsh/collector.h>
#include <stdbool.h>

// Ends with NULL. The build makes this list from the collectors' files.
extern const struct expsh_collector *const builtin_collectors[];

// By name or alias, in any letter case. NULL if there is none.
const struct expsh_collector *builtin_collector(const char *name);
// Whether a plugin may have the name. Users could choose any that the first release had not taken,
// and their plugins keep working.
bool builtin_yields_to_plugin(const char *name);

// What the shell needs a collector for, where the user has named none.
enum builtin_use {
	USE_EXAMPLE,	    // to suggest in messages
	USE_PROBES,	    // setProbe
	USE_LANES,	    // the fields that setLane's conditions can name
	USE_READINGS,	    // imported readings, and the list of known metrics
	USE_LINES,	    // imported logs
	USE_OPENSS_SAMPLES, // Open|SpeedShop's samples without call stacks
	USE_OPENSS_STACKS,  // and with them
};

// Returns the name of the collector for this use.
const char *builtin_default(enum builtin_use use);
