// Chooses the cheapest mechanism that gives a collector what its hooks ask for.
#pragma once

#include "hostd/sources/hooks/hooks.h"

// Without a site, this returns the mechanism of the source as a whole, and may be called only once
// all hooks are located. Where that is hardware events, a single site may still get a uprobe.
const struct hook_mechanism *hooks_choose(const struct hooks *hooks, const Wire__Site *site);
