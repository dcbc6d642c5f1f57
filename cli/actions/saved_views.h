// The views that are saved in an experiment. Each is the arguments of an expView, as text.
#pragma once

#include "cli/shell/command.h"
#include "db/query/catalog.h"

struct saved_views {
	struct listing all; // as from catalog_saved_views
	const struct listed **chosen;
	size_t count;
};

// Chooses the views that -c or the operands name, by id or by name. If none is named, chooses all.
struct error *saved_views_choose(const struct invocation *call, struct saved_views *ret);
void saved_views_clear(struct saved_views *views);
#define cleanup_saved_views __attribute__((cleanup(saved_views_clear)))

// Opens the experiment's file for writing, and changes nothing in it. Call before changing a saved
// view.
struct error *saved_views_claim(struct experiment *experiment);
// Waits until the change is in the file.
struct error *saved_views_commit(struct experiment *experiment);
void saved_views_complete(struct shell *shell, const char *prefix, struct strings *ret);
