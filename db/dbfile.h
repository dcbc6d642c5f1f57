// One open experiment file: its connections, its claim, and its journal. For use by the store
// alone.
//
// While a file on a local disk is claimed it has a write-ahead log, so that no reader holds up a
// commit. The log needs memory that all readers share, so a file on any other file system keeps its
// rollback journal. Closing a file removes the log.
#pragma once

#include <stdatomic.h>

#include "db/sql.h"

struct dbfile {
	char *path;
	int fd; // carries the claim. Closing it would also drop SQLite's locks, so it goes last.
	struct sql *sql;
	struct sql *_Atomic reader; // a second connection, once there is a write-ahead log
	bool is_local, has_locks;
	bool is_claimed;
	bool is_copy_of_live; // its header speaks of a write-ahead log that it came without
};

// Checks only the header.
struct error *dbfile_open(const char *path, struct dbfile **ret);
// A new, claimed experiment, in the folder for unsaved ones.
struct error *dbfile_create(struct dbfile **ret);
struct error *dbfile_check(struct dbfile *file);
struct error *dbfile_claim(struct dbfile *file);
// Returns false if committed data is left in the write-ahead log.
bool dbfile_close(struct dbfile *file);
// Closes the file and leaves it as it is, with its log.
void dbfile_abandon(struct dbfile *file);
// Closes the file and removes it.
void dbfile_remove(struct dbfile *file);

// Starts the write-ahead log, if the file should have one and no other program is reading it now.
void dbfile_start_log(struct dbfile *file);
// Moves what the log holds into the file itself, without waiting. Returns false if some is left.
bool dbfile_checkpoint(struct dbfile *file);
// Writes down a loss that concerns all data, if that is possible without any free space.
void dbfile_note_loss(struct dbfile *file, const char *reason);

bool dbfile_is_at(const struct dbfile *file, const char *path);
// Goes on under the new name of a file that was renamed. Returns false if the file has no name any
// more, or if another program still uses its write-ahead log under the old name.
bool dbfile_follow_rename(struct dbfile *file);

// Removes the journals at a path, which SQLite would apply to whatever file comes to lie there.
void dbfile_remove_journals(const char *path);
// Corrects the header of a copy of a live file, which has no write-ahead log.
struct error *dbfile_clear_log_flag(int fd);
