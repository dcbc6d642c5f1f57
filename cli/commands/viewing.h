// The arguments of a view, which several commands take.
#pragma once

#include "cli/shell/command.h"
#include "cli/views/profile.h"

extern const char *const viewing_modifiers[];

struct error *viewing_parse(const struct invocation *call, struct experiment *experiment,
			    struct profile *ret);
void viewing_complete(struct shell *shell, const char *prefix, struct strings *ret);
// The modifiers that are a collector's own.
void viewing_list_keys(const struct collector *collector, struct strings *ret);
