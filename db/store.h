// An experiment's file, and the changes that are on their way into it.
//
// Changes are queued without touching the disk, and stay queued until a commit has succeeded: a
// full disk loses nothing while the shell lives. The file has a rollback journal and never a
// write-ahead log, so it is one file between commits and is safe on network file systems.
//
// store_queue and the store_is_* functions never block. The others do, and may be called from any
// thread.
#pragma once

#include <stdatomic.h>

#include "db/sql.h"

struct store;

// A new, unsaved experiment, in the folder for those.
struct error *store_create(struct store **ret);
// Checks the file, and changes nothing in it.
struct error *store_open(const char *path, struct store **ret);
// Makes the file this shell's to write, or says why it cannot be.
struct error *store_claim(struct store *store);
// Commits, unless the file is unsaved and to be discarded.
struct error *store_close(struct store *store, bool discard_unsaved);

const char *store_path(const struct store *store);
bool store_is_file(const struct store *store, const char *path);
bool store_is_saved(const struct store *store);
// The file is a copy of one that is saved elsewhere: it goes with the shell, and is not written.
void store_mark_temporary(struct store *store);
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

// For reading. The lock keeps commits out, so hold it briefly.
struct sql *store_lock(struct store *store);
// Gives the failure, if there was one.
struct error *store_unlock(struct store *store);

struct save {
	const char *path;
	bool replace;
	bool move; // the experiment lives there from now on
	const atomic_bool *cancelled;
};

struct error *store_save(struct store *store, const struct save *request);
