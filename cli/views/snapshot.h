// What expStack has seen at one moment. It is held as JSON, in the form that the experiment keeps,
// so that a new snapshot and a stored one are shown by the same code.
#pragma once

#include <jansson.h>

#include "cli/views/profile.h"
#include "protocol/frame.h"

// One process's threads.
struct snapshot_part {
	const struct choice *choice;
	json_t *content;
	bool has_all_threads;
};

struct snapshot {
	struct snapshot_part *parts;
	size_t count;
	struct strings modifiers; // of expStack
	bool was_paused;
};

// Adds the reply to a Survey.
struct error *snapshot_add_reply(struct snapshot *snapshot, const struct choice *choice,
				 const Wire__Reply *reply);
size_t snapshot_count_threads(const struct snapshot *snapshot);
// Fills the table with the tree of stacks or with the waits, as the snapshot's modifiers say.
struct error *snapshot_show(const struct snapshot *snapshot, struct table *table,
			    struct strings *warnings);
void snapshot_clear(struct snapshot *snapshot);
#define cleanup_snapshot __attribute__((cleanup(snapshot_clear)))

// These read a member of a JSON object, and give "" or 0 for one that is missing.
const char *snapshot_text(const json_t *object, const char *key);
int64_t snapshot_number(const json_t *object, const char *key);
