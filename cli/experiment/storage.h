// The keeping of an experiment's file: gathering data from the hosts, committing it in the
// background, and reading its catalog. The SQL is in db/.
#pragma once

#include <stdatomic.h>

#include "cli/experiment/backpressure.h"
#include "cli/experiment/budget.h"
#include "db/query/catalog.h"

struct storage {
	bool restored;	 // the file was opened by expRestore, and has not been written since
	char *copy_of;	 // the file that the user named, if the store is only a copy of it
	char *last_copy; // where expSave has last written a snapshot, or NULL

	struct feed **feeds; // one for each connection or import; queued writes point to them
	size_t feed_count;
	struct commit *commit; // the commit under way, or NULL
	int64_t next_commit;
	bool cannot_write; // the last commit failed, and the user has been warned
	struct backpressure backpressure;
	struct budget budget;

	size_t readers;	     // queries under way that no command waits for
	atomic_bool closing; // tells those queries to stop
};

void storage_init(struct storage *storage);
// Starts a background commit when one is due.
void storage_tick(struct experiment *experiment);
// Takes over a feed, which then lasts until storage_close.
void storage_keep_feed(struct storage *storage, struct feed *feed);
// Waits for the commit and the queries under way, and closes the file.
struct error *storage_close(struct experiment *experiment, bool discard_unsaved);

// Opens a restored experiment's file for writing. Call before any change to the experiment.
struct error *experiment_claim(struct experiment *experiment);
// Writes the experiment to a file on this machine. With `move`, it lives there from now on.
struct error *experiment_save(struct experiment *experiment, const char *path, bool replace,
			      bool move);
// Like experiment_commit, but a failure to write is an error.
struct error *experiment_commit_surely(struct experiment *experiment);

// The next six fail only on Ctrl-C. Whatever else stands in their way becomes a warning.

// Waits until the agents have handled all requests so far, and their reports have arrived.
struct error *experiment_await_hosts(struct experiment *experiment);
// Has the agents send all their data; with kept_too, also what their circular buffers hold.
struct error *experiment_gather(struct experiment *experiment, bool kept_too);
// Writes the data that has arrived.
struct error *experiment_commit(struct experiment *experiment);
// Gathers and commits, except for the rows that busy hosts hold, unless those are few.
struct error *experiment_flush(struct experiment *experiment);
// Like experiment_flush_all, but while collection goes on, busy hosts may keep their rows.
struct error *experiment_flush_for_view(struct experiment *experiment);
// Gathers and commits everything, however long that takes. Use it when the user asks for the data.
struct error *experiment_flush_all(struct experiment *experiment);

// These two read the file as it is, without a flush.
struct error *experiment_threads(struct experiment *experiment, struct threads *ret);
struct error *experiment_list(struct experiment *experiment, catalog_function *list,
			      struct listing *ret);

// Whether closing the experiment would throw data away.
bool experiment_has_unsaved_data(const struct experiment *experiment);
// The file's name as the user knows it.
const char *experiment_file(const struct experiment *experiment);
