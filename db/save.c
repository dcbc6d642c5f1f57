// Copies of an experiment: saving it, moving it, and rescuing it when its file cannot be written.
#include <sys/stat.h>

#include "base/file.h"
#include "db/checksum.h"
#include "db/claim.h"
#include "db/rollups.h"
#include "db/store_private.h"
#include "db/unsaved.h"

enum {
	PAGES_A_STEP = 1024
};

enum copy_kind {
	COPY_AS_IT_IS,
	COPY_WITH_ALL_ROLLUPS
};

static const atomic_bool never_cancelled;

// Commits go on between the steps, and SQLite repeats them in the copy.
static struct error *copy_pages(struct store *store, const struct draft *draft,
				const atomic_bool *cancelled)
{
	cleanup_sql struct sql *to = NULL;
	TRY(sql_open(draft->path, SQL_UNLOCKED, &to));
	sql_script(to, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF");
	sqlite3_backup *backup =
		sqlite3_backup_init(to->handle, "main", store->file->sql->handle, "main");
	int code = backup ? sqlite3_backup_step(backup, PAGES_A_STEP) : sqlite3_errcode(to->handle);
	struct error *unsynced = NULL;
	while (code == SQLITE_OK && !*cancelled && !unsynced) {
		store_unlock_writer(store);
		// This keeps the last sync short, during which nothing is committed.
		if (fdatasync(draft->fd))
			unsynced = error_os(errno, "its data");
		store_lock_writer(store);
		code = sqlite3_backup_step(backup, PAGES_A_STEP);
	}
	sqlite3_backup_finish(backup);
	if (unsynced || code == SQLITE_DONE)
		return unsynced;
	return error_new("%s", *cancelled ? "interrupted" : sqlite3_errstr(code));
}

static struct error *fill_draft(struct store *store, const struct draft *draft, enum copy_kind kind,
				const atomic_bool *cancelled)
{
	TRY(copy_pages(store, draft, cancelled));
	TRY(dbfile_clear_log_flag(draft->fd));
	cleanup_sql struct sql *copy = NULL;
	TRY(sql_open(draft->path, SQL_UNLOCKED, &copy));
	sql_script(copy, "PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF");
	TRY(store_make_changes(store, copy));
	bool may_lack_rollups = !store->file->is_claimed || store->are_rollups_behind;
	if (kind == COPY_WITH_ALL_ROLLUPS && may_lack_rollups)
		TRY(rollups_complete(copy, cancelled));
	checksum_write(copy, draft->fd);
	return NULL;
}

// The copy has all that is committed and all that is queued.
static struct error *write_copy(struct store *store, const char *path, bool replace,
				enum copy_kind kind, const atomic_bool *cancelled)
{
	cleanup_draft struct draft *draft = NULL;
	TRY(draft_open(path, replace, &draft));
	TRY(error_wrap(fill_draft(store, draft, kind, cancelled), "cannot write %s", path));
	dbfile_remove_journals(path);
	return draft_publish(draft);
}

// Replaces the empty file at the path, or removes it.
static struct error *write_private_copy(struct store *store, const char *path,
					const atomic_bool *cancelled)
{
	struct error *err = write_copy(store, path, true, COPY_AS_IT_IS, cancelled);
	if (err)
		unlink(path);
	else
		chmod(path, S_IRUSR | S_IWUSR);
	return err;
}

static struct error *write_copy_where_there_is_room(struct store *store, enum unsaved_kind kind,
						    const atomic_bool *cancelled, char **ret)
{
	cleanup_strings struct strings folders = { 0 };
	unsaved_list_all_folders(&folders);
	cleanup_error struct error *first = NULL;
	array_each(folder, folders.items, folders.count) {
		cleanup_free char *path = NULL;
		struct error *err = unsaved_create_in(*folder, kind, &path);
		if (!err)
			err = write_private_copy(store, path, cancelled);
		if (!err) {
			*ret = take_ptr(path);
			return NULL;
		}
		first = error_first(first, err);
		if (*cancelled)
			return take_ptr(first);
	}
	cleanup_free char *tried = strings_join(&folders, ", ");
	return error_new("no copy could be made in any of %s: %s", tried, first->message);
}

struct error *save_rescue(struct store *store, char **path)
{
	return write_copy_where_there_is_room(store, UNSAVED_EXPERIMENT, &never_cancelled, path);
}

// Goes on in a copy that write_copy has just made.
static struct error *move_into(struct store *store, const char *path)
{
	struct dbfile *copy;
	TRY(dbfile_open(path, &copy));
	struct error *err = store->file->is_claimed ? dbfile_claim(copy) : NULL;
	if (err) {
		dbfile_close(copy);
		return err;
	}
	store_forget_changes(store);
	struct dbfile *former = store_set_file(store, copy);
	// What a killed shell left behind is now safe elsewhere.
	if (!store->is_saved || store->is_temporary || store->is_rescued ||
	    unsaved_is_leftover(former->path))
		dbfile_remove(former);
	else
		store_close_file(store, former);
	store->is_temporary = false;
	store->is_rescued = false;
	return NULL;
}

struct error *save_recover_file(struct store *store)
{
	struct dbfile *file = store->file;
	if (!file->is_claimed || dbfile_is_at(file, file->path))
		return NULL;
	cleanup_free char *former = xstrdup(file->path);
	if (dbfile_follow_rename(file)) {
		store_set_file(store, file);
		// The name is now of the user's choosing, and the file is not ours to discard.
		store->is_saved = true;
		store->is_rescued = false;
		store_add_notice(store, "%s was moved; the experiment goes on in %s", former,
				 file->path);
		return NULL;
	}
	cleanup_free char *path = NULL;
	TRY(error_wrap(save_rescue(store, &path), "%s was moved or removed", former));
	TRY(move_into(store, path));
	store->is_rescued = true;
	store_add_notice(store,
			 "%s was moved or removed; the experiment goes on, with all its data, in "
			 "%s\n  expSave -f FILE gives it a name.",
			 former, path);
	return NULL;
}

static struct error *save(struct store *store, const struct save *request)
{
	cleanup_error struct error *unwritten = save_recover_file(store);
	if (!unwritten)
		unwritten = store_commit_locked(store);
	if (dbfile_is_at(store->file, request->path)) {
		store->is_saved = true;
		store->is_rescued = false;
		return take_ptr(unwritten);
	}
	// What could not be written is still queued, and goes into the copy.
	if (request->replace && claim_is_taken_at(request->path))
		return claim_refusal(request->path);
	TRY(write_copy(store, request->path, request->replace, COPY_WITH_ALL_ROLLUPS,
		       request->cancelled));
	if (!request->move)
		return NULL;
	TRY(move_into(store, request->path));
	store->is_saved = true;
	return NULL;
}

struct error *store_save(struct store *store, const struct save *request)
{
	pthread_mutex_lock(&store->read_lock);
	store_lock_writer(store);
	struct error *err = save(store, request);
	store_unlock_writer(store);
	pthread_mutex_unlock(&store->read_lock);
	return err;
}

struct error *store_snapshot(struct store *store, const atomic_bool *cancelled, char **path)
{
	pthread_mutex_lock(&store->read_lock);
	store_lock_writer(store);
	struct error *err = write_copy_where_there_is_room(store, UNSAVED_SCRATCH, cancelled, path);
	store_unlock_writer(store);
	pthread_mutex_unlock(&store->read_lock);
	return err;
}
