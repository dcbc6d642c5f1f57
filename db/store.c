// An experiment's file, and the changes that are on their way into it.
#include "db/store.h"

#include <stdarg.h>

#include "db/rollups.h"
#include "db/store_private.h"

enum {
	QUEUE_LIMIT = 256 << 20
};

static struct store *store_new(struct dbfile *file, bool is_saved)
{
	struct store *store =
		NEW(struct store, .read_lock = PTHREAD_MUTEX_INITIALIZER,
		    .turnstile = PTHREAD_MUTEX_INITIALIZER, .write_lock = PTHREAD_MUTEX_INITIALIZER,
		    .queue_lock = PTHREAD_MUTEX_INITIALIZER, .is_saved = is_saved);
	store_set_file(store, file);
	return store;
}

struct error *store_create(struct store **ret)
{
	struct dbfile *file;
	TRY(dbfile_create(&file));
	*ret = store_new(file, false);
	return NULL;
}

struct error *store_open(const char *path, struct store **ret)
{
	struct dbfile *file;
	TRY(dbfile_open(path, &file));
	struct error *err = error_wrap(dbfile_check(file), "%s", path);
	if (err)
		dbfile_abandon(file);
	else
		*ret = store_new(file, true);
	return err;
}

void store_lock_writer(struct store *store)
{
	store->waiting_writers++;
	pthread_mutex_lock(&store->turnstile);
	pthread_mutex_lock(&store->write_lock);
	pthread_mutex_unlock(&store->turnstile);
	store->waiting_writers--;
}

void store_unlock_writer(struct store *store)
{
	pthread_mutex_unlock(&store->write_lock);
}

static struct error *claim(struct store *store)
{
	cleanup_error struct error *err = store->is_temporary ? error_new("this copy is read-only")
							      : dbfile_claim(store->file);
	if (!err)
		return NULL;
	return error_new("%s\n  Make a copy to go on with: expSave -f NEW.", err->message);
}

struct error *store_claim(struct store *store)
{
	store_lock_writer(store);
	struct error *err = claim(store);
	store_unlock_writer(store);
	return err;
}

static void changes_clear(struct changes *changes)
{
	array_each(change, changes->items, changes->count)
		change->free(change->data);
	free(changes->items);
	*changes = (struct changes){ 0 };
}

struct dbfile *store_set_file(struct store *store, struct dbfile *file)
{
	pthread_mutex_lock(&store->queue_lock);
	struct dbfile *former = store->file;
	store->file = file;
	strings_add(&store->paths, file->path);
	pthread_mutex_unlock(&store->queue_lock);
	return former;
}

void store_add_notice(struct store *store, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	cleanup_free char *text = xvasprintf(format, args);
	va_end(args);
	pthread_mutex_lock(&store->queue_lock);
	strings_add(&store->notices, text);
	pthread_mutex_unlock(&store->queue_lock);
}

void store_take_notices(struct store *store, struct strings *ret)
{
	pthread_mutex_lock(&store->queue_lock);
	array_each(notice, store->notices.items, store->notices.count)
		strings_add(ret, *notice);
	strings_clear(&store->notices);
	pthread_mutex_unlock(&store->queue_lock);
}

void store_close_file(struct store *store, struct dbfile *file)
{
	cleanup_free char *path = xstrdup(file->path);
	if (!dbfile_close(file))
		store_add_notice(store,
				 "the latest data is still in %1$s-wal, as another program is "
				 "reading the file or its disk is full\n  Keep the two together "
				 "until expsh has opened %1$s again.",
				 path);
}

// Keeps the changes that the file did not take, and marks the file as lacking them.
static struct error *rescue(struct store *store, const struct error *unwritten)
{
	cleanup_free char *path = NULL;
	cleanup_error struct error *err = save_rescue(store, &path);
	cleanup_free char *fate = err ? xstrdup("is lost") : xasprintf("was kept in %s", path);
	cleanup_free char *reason =
		xasprintf("the last data could not be written to this file, and %s", fate);
	dbfile_note_loss(store->file, reason);
	int length = (int)strcspn(unwritten->message, "\n");
	if (err)
		return error_new("%.*s\n  The latest data is lost: %s", length, unwritten->message,
				 err->message);
	return error_new("%.*s\n  The whole experiment is kept in %s", length, unwritten->message,
			 path);
}

static struct error *write_last_changes(struct store *store)
{
	cleanup_error struct error *err = save_recover_file(store);
	if (!err)
		err = store_commit_locked(store);
	if (err)
		return rescue(store, err);
	// All data is written by now, so a failure here only leaves some views slower.
	while (store->are_rollups_behind && !err)
		err = store_commit_locked(store);
	return NULL;
}

struct error *store_close_with_notices(struct store *store, bool discard_unsaved,
				       struct strings *notices)
{
	struct error *err = NULL;
	store_lock_writer(store);
	if (store->is_temporary || (discard_unsaved && !store->is_saved)) {
		dbfile_remove(store->file);
	} else {
		err = write_last_changes(store);
		store_close_file(store, store->file);
	}
	store_unlock_writer(store);
	store_take_notices(store, notices);
	changes_clear(&store->taken);
	changes_clear(&store->queued);
	strings_clear(&store->paths);
	strings_clear(&store->notices);
	free(store);
	return err;
}

struct error *store_close(struct store *store, bool discard_unsaved)
{
	cleanup_strings struct strings notices = { 0 };
	return store_close_with_notices(store, discard_unsaved, &notices);
}

const char *store_path(struct store *store)
{
	pthread_mutex_lock(&store->queue_lock);
	const char *path = store->paths.items[store->paths.count - 1];
	pthread_mutex_unlock(&store->queue_lock);
	return path;
}

bool store_is_file(struct store *store, const char *path)
{
	pthread_mutex_lock(&store->queue_lock);
	bool is_file = dbfile_is_at(store->file, path);
	pthread_mutex_unlock(&store->queue_lock);
	return is_file;
}

bool store_is_saved(const struct store *store)
{
	return store->is_saved;
}

void store_mark_temporary(struct store *store)
{
	store->is_temporary = true;
}

bool store_is_pending(struct store *store)
{
	return store->pending_size || store->are_rollups_behind;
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
	struct queued_sql *queued =
		NEW(struct queued_sql, .text = xstrdup(text),
		    .values = xmemdup(values, count * sizeof(*values)), .count = count);
	array_each(value, queued->values, count)
		if (value->text)
			value->text = xstrdup(value->text);
	store_queue(store, &(struct change){ .make = make_sql,
					     .free = free_sql,
					     .data = queued,
					     .size = strlen(text) + count * sizeof(*values) });
}

static void take_changes(struct store *store)
{
	pthread_mutex_lock(&store->queue_lock);
	array_each(change, store->queued.items, store->queued.count)
		array_push(store->taken.items, store->taken.count, *change);
	store->queued.count = 0;
	pthread_mutex_unlock(&store->queue_lock);
}

struct error *store_make_changes(struct store *store, struct sql *sql)
{
	take_changes(store);
	sql_script(sql, "BEGIN IMMEDIATE");
	for (size_t i = 0; i < store->taken.count && !sql->error; i++)
		store->taken.items[i].make(sql, store->taken.items[i].data);
	bool is_behind = rollups_advance(sql);
	struct error *err = sql_end_transaction(sql);
	if (err)
		rollups_forget(sql);
	if (sql == store->file->sql)
		store->are_rollups_behind = is_behind && !err;
	return err;
}

void store_forget_changes(struct store *store)
{
	array_each(change, store->taken.items, store->taken.count)
		store->pending_size -= change->size;
	changes_clear(&store->taken);
	store->version++;
}

struct error *store_commit_locked(struct store *store)
{
	struct dbfile *file = store->file;
	if (!store_is_pending(store))
		return NULL;
	TRY(claim(store));
	dbfile_start_log(file);
	TRY(error_wrap(store_make_changes(store, file->sql), "cannot write %s", file->path));
	store_forget_changes(store);
	// The file alone then has everything, as whoever copies or moves it expects.
	dbfile_checkpoint(file);
	return NULL;
}

struct error *store_commit(struct store *store)
{
	struct error *err = NULL;
	store_lock_writer(store);
	if (!dbfile_is_at(store->file, store->file->path)) {
		store_unlock_writer(store);
		pthread_mutex_lock(&store->read_lock);
		store_lock_writer(store);
		err = save_recover_file(store);
		pthread_mutex_unlock(&store->read_lock);
	}
	if (!err)
		err = store_commit_locked(store);
	store_unlock_writer(store);
	return err;
}

struct sql *store_lock(struct store *store)
{
	pthread_mutex_lock(&store->read_lock);
	store->reading = store->file->reader;
	if (!store->reading) {
		store_lock_writer(store);
		store->reading = store->file->sql;
	}
	return store->reading;
}

bool store_is_holding_up_commit(const struct store *store)
{
	return store->reading == store->file->sql && store->waiting_writers;
}

void store_give_way(struct store *store)
{
	// A commit would take the connection's failure for its own, and a claim would replace it.
	if (!store_is_holding_up_commit(store) || store->reading->error || !store->file->is_claimed)
		return;
	store_unlock_writer(store);
	store_lock_writer(store);
}

struct error *store_unlock(struct store *store)
{
	struct error *err = error_wrap(sql_error(store->reading), "%s", store->file->path);
	if (store->reading == store->file->sql)
		store_unlock_writer(store);
	pthread_mutex_unlock(&store->read_lock);
	return err;
}
