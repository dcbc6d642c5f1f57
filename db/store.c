// An experiment's file, and the changes that are on their way into it.
#include "db/store.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>

#include "base/file.h"
#include "db/schema.h"
#include "db/unsaved.h"

enum {
	QUEUE_LIMIT = 256 << 20,
	PAGES_A_STEP = 2048
};

struct file {
	char *path;
	int fd; // carries the claim. Closing it would also drop SQLite's locks, so it goes last.
	struct sql *sql;
	bool saved, claimed, temporary;
};

struct changes {
	struct change *items;
	size_t count;
};

struct store {
	pthread_mutex_t file_lock;
	struct file file;
	struct changes taken; // by a commit, and kept if that fails

	pthread_mutex_t queue_lock;
	struct changes queued;
	atomic_size_t pending_size, version;
};

static void file_close(struct file *file, bool remove)
{
	if (file->sql)
		sql_close(file->sql);
	if (remove)
		unlink(file->path);
	close_at_exit(&file->fd);
	free(file->path);
}

static struct error *file_open(const char *path, struct file *ret)
{
	*ret = (struct file){ .path = realpath(path, NULL), .fd = -1, .saved = true };
	if (ret->path && (ret->fd = open(ret->path, O_RDWR | O_CLOEXEC | O_NONBLOCK)) < 0)
		ret->fd = open(ret->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (ret->fd < 0)
		return error_os(errno, "cannot open %s", path);
	TRY(error_wrap(schema_check_header(ret->fd), "%s", path));
	return error_wrap(sql_open(ret->path, &ret->sql), "%s", path);
}

static struct store *store_new(const struct file *file)
{
	return NEW(struct store, .file = *file, .file_lock = PTHREAD_MUTEX_INITIALIZER,
		   .queue_lock = PTHREAD_MUTEX_INITIALIZER);
}

struct error *store_create(struct store **ret)
{
	struct file file = { .claimed = true };
	TRY(unsaved_create(&file.path, &file.fd));
	struct error *err = sql_open(file.path, &file.sql);
	if (!err) {
		// There is nothing to lose yet, and the first commit syncs all of it.
		sql_script(file.sql, "PRAGMA synchronous = OFF");
		schema_create(file.sql);
		sql_script(file.sql, "PRAGMA synchronous = FULL");
		err = sql_error(file.sql);
	}
	if (err) {
		err = error_wrap(err, "cannot create %s", file.path);
		file_close(&file, true);
		return err;
	}
	*ret = store_new(&file);
	return NULL;
}

struct error *store_open(const char *path, struct store **ret)
{
	struct file file;
	struct error *err =
		file_open(path, &file) ?: error_wrap(schema_check(file.sql), "%s", path);
	if (err)
		file_close(&file, false);
	else
		*ret = store_new(&file);
	return err;
}

static struct error *claim(struct file *file)
{
	if (file->claimed)
		return NULL;
	const char *way_out = "Make a copy to go on with: expSave -f NEW.";
	if (file->temporary || (fcntl(file->fd, F_GETFL) & O_ACCMODE) != O_RDWR)
		return error_new("%s is read-only\n  %s",
				 file->temporary ? "this copy" : file->path, way_out);
	if (!unsaved_claim(file->fd))
		return error_new("%s is being written by another experiment\n  %s", file->path,
				 way_out);
	file->claimed = true;
	return NULL;
}

struct error *store_claim(struct store *store)
{
	store_lock(store);
	struct error *err = claim(&store->file);
	return error_first(err, store_unlock(store));
}

static void changes_clear(struct changes *changes)
{
	array_each(change, changes->items, changes->count)
		change->free(change->data);
	free(changes->items);
	*changes = (struct changes){ 0 };
}

struct error *store_close(struct store *store, bool discard_unsaved)
{
	bool discard = store->file.temporary || (discard_unsaved && !store->file.saved);
	struct error *err = discard ? NULL : store_commit(store);
	file_close(&store->file, discard);
	changes_clear(&store->taken);
	changes_clear(&store->queued);
	free(store);
	return err;
}

const char *store_path(const struct store *store)
{
	return store->file.path;
}

bool store_is_saved(const struct store *store)
{
	return store->file.saved;
}

void store_mark_temporary(struct store *store)
{
	store->file.temporary = true;
}

bool store_is_pending(struct store *store)
{
	return store->pending_size;
}

size_t store_version(struct store *store)
{
	return store->version;
}

size_t store_backlog(struct store *store)
{
	return store->pending_size;
}

bool store_is_full(struct store *store)
{
	return store->pending_size > QUEUE_LIMIT;
}

void store_queue(struct store *store, const struct change *change)
{
	pthread_mutex_lock(&store->queue_lock);
	struct change *queued = array_push(store->queued.items, store->queued.count, *change);
	queued->size += sizeof(*queued);
	store->pending_size += queued->size;
	pthread_mutex_unlock(&store->queue_lock);
}

struct queued_sql {
	char *text;
	struct value *values;
	size_t count;
};

static void make_sql(struct sql *sql, void *data)
{
	const struct queued_sql *queued = data;
	sql_run(sql, queued->text, queued->values, queued->count);
}

static void free_sql(void *data)
{
	struct queued_sql *queued = data;
	array_each(value, queued->values, queued->count)
		free((char *)value->text);
	free(queued->values);
	free(queued->text);
	free(queued);
}

void store_queue_sql(struct store *store, const char *text, const struct value *values,
		     size_t count)
{
	struct queued_sql *queued = NEW(struct queued_sql, xstrdup(text),
					xmemdup(values, count * sizeof(*values)), count);
	array_each(value, queued->values, count)
		if (value->text)
			value->text = xstrdup(value->text);
	store_queue(store, &(struct change){ make_sql, free_sql, queued,
					     strlen(text) + count * sizeof(*values) });
}

static struct error *commit(struct store *store)
{
	pthread_mutex_lock(&store->queue_lock);
	array_each(change, store->queued.items, store->queued.count)
		array_push(store->taken.items, store->taken.count, *change);
	store->queued.count = 0;
	pthread_mutex_unlock(&store->queue_lock);
	if (!store->taken.count)
		return NULL;
	TRY(claim(&store->file));

	struct sql *sql = store->file.sql;
	size_t size = 0;
	sql_script(sql, "BEGIN IMMEDIATE");
	for (size_t i = 0; i < store->taken.count && !sql->error; i++) {
		store->taken.items[i].make(sql, store->taken.items[i].data);
		size += store->taken.items[i].size;
	}
	sql_script(sql, "COMMIT");
	struct error *err = sql_error(sql);
	if (err) {
		sql_script(sql, "ROLLBACK");
		error_free(sql_error(sql)); // SQLite may have rolled back by itself
		return error_wrap(err, "cannot write %s", store->file.path);
	}
	changes_clear(&store->taken);
	store->pending_size -= size;
	store->version++;
	return NULL;
}

struct error *store_commit(struct store *store)
{
	store_lock(store);
	struct error *err = commit(store);
	return error_first(err, store_unlock(store));
}

struct sql *store_lock(struct store *store)
{
	pthread_mutex_lock(&store->file_lock);
	return store->file.sql;
}

struct error *store_unlock(struct store *store)
{
	struct error *err = error_wrap(sql_error(store->file.sql), "%s", store->file.path);
	pthread_mutex_unlock(&store->file_lock);
	return err;
}

static struct error *copy_pages(struct sql *from, const char *path, const atomic_bool *cancelled)
{
	cleanup_sql struct sql *to = NULL;
	TRY(sql_open(path, &to));
	sql_script(to, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF");
	sqlite3_backup *backup = sqlite3_backup_init(to->handle, "main", from->handle, "main");
	int code = backup ? SQLITE_OK : sqlite3_errcode(to->handle);
	while (code == SQLITE_OK && !*cancelled)
		code = sqlite3_backup_step(backup, PAGES_A_STEP);
	sqlite3_backup_finish(backup);
	return code == SQLITE_DONE
		       ? NULL
		       : error_new("%s", *cancelled ? "interrupted" : sqlite3_errstr(code));
}

bool store_is_file(const struct store *store, const char *path)
{
	struct stat ours, theirs;
	return !fstat(store->file.fd, &ours) && !stat(path, &theirs) &&
	       ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

static struct error *save(struct store *store, const struct save *save)
{
	// A move is the way out of a full disk: what is still queued then goes to the new place.
	cleanup_error struct error *unwritten = commit(store);
	if (store_is_file(store, save->path)) {
		store->file.saved = true;
		return take_ptr(unwritten);
	}
	if (unwritten && !save->move)
		return take_ptr(unwritten);
	if (save->replace && unsaved_is_claimed(save->path))
		return error_new("%s is being written by another experiment", save->path);
	cleanup_draft struct draft *draft = NULL;
	TRY(draft_open(save->path, save->replace, &draft));
	TRY(error_wrap(copy_pages(store->file.sql, draft->path, save->cancelled), "cannot write %s",
		       save->path));
	TRY(draft_publish(draft));
	draft_free(take_ptr(draft));
	if (!save->move)
		return NULL;

	struct file moved;
	struct error *err = file_open(save->path, &moved)
				    ?: store->file.claimed ? claim(&moved)
							   : NULL;
	if (err) {
		file_close(&moved, false);
		return err;
	}
	// What a killed shell left behind is now safe elsewhere.
	file_close(&store->file, !store->file.saved || store->file.temporary ||
					 unsaved_is_leftover(store->file.path));
	store->file = moved;
	return commit(store);
}

struct error *store_save(struct store *store, const struct save *request)
{
	store_lock(store);
	struct error *err = save(store, request);
	return error_first(err, store_unlock(store));
}
