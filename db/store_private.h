// What store.c and save.c share.
#pragma once

#include <pthread.h>

#include "db/dbfile.h"
#include "db/store.h"

struct changes {
	struct change *items;
	size_t count;
};

// The locks are taken in the order in which they stand here.
struct store {
	// Held by whoever reads, and so keeps the file from being replaced.
	pthread_mutex_t read_lock;
	struct sql *reading; // the connection that store_lock gave out

	// Held while waiting for write_lock, so that one who gives that up cannot take it right
	// back.
	pthread_mutex_t turnstile;
	atomic_int waiting_writers;
	pthread_mutex_t write_lock; // for the file's first connection
	struct changes taken;	    // by a commit, and kept if that fails

	pthread_mutex_t queue_lock; // never held for long
	struct changes queued;
	struct strings paths; // all that the file has had, the present one last
	struct strings notices;
	atomic_size_t pending_size, version;
	atomic_bool are_rollups_behind; // further commits will go on with them

	struct dbfile *file; // replaced only under all three locks
	atomic_bool is_saved;
	bool is_temporary;
	bool is_rescued; // a saved file was lost, and this one stands in for it
};

void store_lock_writer(struct store *store);
void store_unlock_writer(struct store *store);

// All of the following need write_lock.

// Makes all queued changes, in one transaction. They stay queued.
struct error *store_make_changes(struct store *store, struct sql *sql);
// Forgets the changes that store_make_changes has made.
void store_forget_changes(struct store *store);
struct error *store_commit_locked(struct store *store);
// Also needs read_lock. Returns the former file, which may be the same one under a new name.
struct dbfile *store_set_file(struct store *store, struct dbfile *file);
// Also needs read_lock. Closes a file, and leaves a notice if its log must stay with it.
void store_close_file(struct store *store, struct dbfile *file);
void store_add_notice(struct store *store, const char *format, ...) PRINTF(2, 3);

// These need read_lock too, and give up write_lock now and then.

// If the file was renamed, follows it; if it is gone, goes on in a copy.
struct error *save_recover_file(struct store *store);
// Copies the experiment, with its queued changes, to the first folder for unsaved ones with room.
struct error *save_rescue(struct store *store, char **path);
