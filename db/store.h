// An experiment's file, and the changes that are on their way into it.
//
// Changes are queued without touching the disk, and stay queued until a commit has succeeded: a
// full disk loses nothing while the shell lives. The store follows a file that is renamed, and goes
// on in a copy if the file is removed.
//
// store_queue, store_path, store_take_notices and the store_is_* functions wait for no other
// thread's work. The others do, and may be called from any thread.
#pragma once

#include <stdatomic.h>

#include "base/strings.h"
#include "db/sql.h"

struct store;

// A new, unsaved experiment, in the folder for those.
struct error *store_create(struct store **ret);
// Checks the file, and changes nothing in it.
struct error *store_open(const char *path, struct store **ret);
// Makes the file this shell's to write, or says why it cannot be.
struct error *store_claim(struct store *store);
// Commits, unless the file is unsaved and to be discarded. If that fails, the experiment is copied
// to another place, which the error names.
struct error *store_close(struct store *store, bool discard_unsaved);
// The same, and hands over the last notices.
struct error *store_close_with_notices(struct store *store, bool discard_unsaved,
				       struct strings *notices);
// Hands over what the user should be told about the file, such as that it has moved.
void store_take_notices(struct store *store, struct strings *ret);

// Valid until the store is closed.
const char *store_path(struct store *store);
bool store_is_file(struct store *store, const char *path);
bool store_is_saved(const struct store *store);
// The file is a copy of one that is saved elsewhere: it goes with the shell, and is not written.
void store_mark_temporary(struct store *store);
// Whether a commit has anything to do: changes are queued, or roll-ups are behind.
bool store_is_pending(struct store *store);
// In bytes, roughly.
size_t store_backlog(struct store *store);
// Whether so much is queued that no more records should be.
bool store_is_full(struct store *store);
// It grows with each commit.
size_t store_version(struct store *store);

// A change can be made more than once, if a commit fails.
struct change {
	void (*make)(struct sql *sql, void *data);
	void (*free)(void *data);
	void *data;
	size_t size;
};

void store_queue(struct store *store, const struct change *change);
// Queues one statement. The values are copied.
void store_queue_sql(struct store *store, const char *text, const struct value *values,
		     size_t count);
struct error *store_commit(struct store *store);

// For reading. Without a write-ahead log the lock keeps commits out, so hold it briefly.
struct sql *store_lock(struct store *store);
// For the holder of the lock: whether a commit is waiting for it.
bool store_is_holding_up_commit(const struct store *store);
// For the holder of the lock: lets a waiting commit through. SQLite allows that in the middle of a
// SELECT, which may or may not see the new rows.
void store_give_way(struct store *store);
// Gives the failure, if there was one.
struct error *store_unlock(struct store *store);

struct save {
	const char *path;
	bool replace;
	bool move; // the experiment lives there from now on
	const atomic_bool *cancelled;
};

struct error *store_save(struct store *store, const struct save *request);
// Makes a copy in a scratch file, which the caller removes.
struct error *store_snapshot(struct store *store, const atomic_bool *cancelled, char **path);
