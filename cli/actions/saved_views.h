// The views that an experiment keeps: each is the arguments of an expView, as text.
#pragma once

#include "cli/shell/command.h"
#include "db/query/catalog.h"

struct saved_views {
	struct listing all; // as from catalog_saved_views
	const struct listed **chosen;
	size_t count;
};

// Those that -c or the operands name, by id or name; with none, all.
struct error *saved_views_choose(const struct invocation *call, struct saved_views *ret);
void saved_views_clear(struct saved_views *kept);
#define cleanup_saved_views __attribute__((cleanup(saved_views_clear)))

// Must come before they are changed. It leaves a restored experiment as it is otherwise.
struct error *saved_views_claim(struct experiment *experiment);
// Writes the change, and fails if that does.
struct error *saved_views_commit(struct experiment *experiment);
void saved_views_complete(struct shell *shell, const char *prefix, struct strings *ret);
