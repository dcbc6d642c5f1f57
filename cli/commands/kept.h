// The views that an experiment keeps: each is the arguments of an expView, as text.
#pragma once

#include "cli/shell/command.h"
#include "db/query/catalog.h"

struct kept {
	struct listing all; // as from catalog_saved_views
	const struct listed **chosen;
	size_t count;
};

// Those that -c or the operands name, by id or name; with none, all.
struct error *kept_choose(const struct invocation *call, struct kept *ret);
void kept_clear(struct kept *kept);
#define cleanup_kept __attribute__((cleanup(kept_clear)))

// Must come before they are changed. It leaves a restored experiment as it is otherwise.
struct error *kept_claim(struct experiment *experiment);
// Writes the change, and fails if that does.
struct error *kept_commit(struct experiment *experiment);
void kept_complete(struct shell *shell, const char *prefix, struct strings *ret);
