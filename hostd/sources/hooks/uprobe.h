// Hooks by uprobes: the kernel patches the code and records each hit. This is the cheapest
// mechanism, and needs root.
#pragma once

#include "hostd/sources/hooks/hooks.h"

extern const struct hook_mechanism uprobe_mechanism;

// Whether the process may have uprobes at all, as things stand now.
bool uprobe_is_allowed(const struct hooks *hooks);
bool uprobe_suits(const struct hooks *hooks, const Wire__Site *site);
// Whether a uprobe that has just been opened at the site has raised the marker's semaphore.
bool uprobe_has_raised_semaphore(const struct hooks *hooks, const Wire__Site *site);
