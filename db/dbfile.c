// One open experiment file: its connections, its claim, and its journal.
#include "db/dbfile.h"

#include <fcntl.h>
#include <libgen.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "db/checksum.h"
#include "db/claim.h"
#include "db/feed.h"
#include "db/schema.h"
#include "db/unsaved.h"

// See https://sqlite.org/fileformat2.html
enum {
	JOURNAL_KIND_OFFSET = 18, // two equal bytes of the header
	KIND_ROLLBACK = 1,
	KIND_LOG = 2,
	LOCK_PAGE_OFFSET = 1 << 30,
	LOCK_PAGE_SIZE = 512
};

enum {
	ZFS_MAGIC = 0x2fc12fc1
};

// A file system that is not known to be local is taken for a network's.
static bool is_on_local_disk(int fd)
{
	static const uint32_t local[] = { EXT4_SUPER_MAGIC,	XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
					  F2FS_SUPER_MAGIC,	ZFS_MAGIC,	 TMPFS_MAGIC,
					  OVERLAYFS_SUPER_MAGIC };
	struct statfs status;
	if (fstatfs(fd, &status))
		return false;
	for (size_t i = 0; i < LENGTH(local); i++)
		if ((uint32_t)status.f_type == local[i])
			return true;
	return false;
}

static bool has_log_flag(const struct dbfile *file)
{
	char kind;
	return pread(file->fd, &kind, 1, JOURNAL_KIND_OFFSET) == 1 && kind == KIND_LOG;
}

struct error *dbfile_clear_log_flag(int fd)
{
	const char kinds[] = { KIND_ROLLBACK, KIND_ROLLBACK };
	if (pwrite(fd, kinds, sizeof(kinds), JOURNAL_KIND_OFFSET) != sizeof(kinds))
		return error_os(errno, "its header");
	return NULL;
}

// Returns the size of FILE-wal or the like, or -1 if there is none.
static off_t journal_size(const struct dbfile *file, const char *suffix)
{
	cleanup_free char *path = xasprintf("%s%s", file->path, suffix);
	struct stat status;
	return stat(path, &status) ? -1 : status.st_size;
}

void dbfile_remove_journals(const char *path)
{
	static const char *const suffixes[] = { "-wal", "-shm", "-journal" };
	for (size_t i = 0; i < LENGTH(suffixes); i++) {
		cleanup_free char *journal = xasprintf("%s%s", path, suffixes[i]);
		unlink(journal);
	}
}

static struct error *check_writable(const struct dbfile *file)
{
	if ((fcntl(file->fd, F_GETFL) & O_ACCMODE) != O_RDWR)
		return error_new("%s is read-only", file->path);
	cleanup_free char *folder = xstrdup(file->path);
	if (faccessat(AT_FDCWD, dirname(folder), W_OK, AT_EACCESS))
		return error_new("%s is in a read-only folder, where its journal cannot be made",
				 file->path);
	return NULL;
}

static bool is_writable(const struct dbfile *file)
{
	cleanup_error struct error *err = check_writable(file);
	return !err;
}

static struct error *connect_writer(const struct dbfile *file, const char *path, struct sql **ret)
{
	return sql_open(path, file->has_locks ? 0 : SQL_UNLOCKED, ret);
}

// For a file that was live on a local disk, and has been brought to another file system. In
// exclusive mode SQLite needs no shared memory to read the log.
static struct error *remove_log_alone(const struct dbfile *file)
{
	cleanup_sql struct sql *sql = NULL;
	TRY(connect_writer(file, file->path, &sql));
	sql_script(sql, "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = DELETE");
	return sql_error(sql);
}

static struct error *connect_unclaimed(struct dbfile *file)
{
	bool has_flag = has_log_flag(file);
	off_t log_size = journal_size(file, "-wal");
	if (!has_flag && log_size > 0)
		return error_new("%s-wal is left from another file of this name\n  Move it away.",
				 file->path);
	file->is_copy_of_live = has_flag && log_size < 0;
	bool writable = is_writable(file);
	if (has_flag && !writable && log_size <= 0 && !claim_is_taken(file->fd, file->path))
		return sql_open_untouched(file->path, &file->sql);
	if (has_flag && writable && !file->is_local)
		TRY(remove_log_alone(file));
	// Without locks, a connection that can write would take the journal of a shell that claims
	// the file later for a crashed one's, and undo that shell's commit.
	if (!file->has_locks && journal_size(file, "-journal") < 0)
		return sql_open(file->path, SQL_UNLOCKED | SQL_READ_ONLY, &file->sql);
	return connect_writer(file, file->path, &file->sql);
}

static struct dbfile *dbfile_new(char *path, int fd)
{
	bool has_locks = claim_has_locks(fd);
	return NEW(struct dbfile, .path = path, .fd = fd, .has_locks = has_locks,
		   .is_local = has_locks && is_on_local_disk(fd));
}

// Closing any descriptor of a file drops all of the process's POSIX locks on it. Another program
// would then take itself for the log's last user, and delete the log. This lock is of the kind
// that only its own descriptor drops.
static void lock_as_log_user(const struct dbfile *file, short type)
{
	struct flock lock = { .l_type = type,
			      .l_start = LOCK_PAGE_OFFSET,
			      .l_len = LOCK_PAGE_SIZE };
	fcntl(file->fd, F_OFD_SETLK, &lock);
}

static void close_reader(struct dbfile *file)
{
	if (!file->reader)
		return;
	sql_close(file->reader);
	file->reader = NULL;
	lock_as_log_user(file, F_UNLCK);
}

static void dbfile_free(struct dbfile *file)
{
	close_reader(file);
	if (file->sql)
		sql_close(file->sql);
	if (file->is_claimed)
		claim_remove_link(file->path);
	close(file->fd);
	free(file->path);
	free(file);
}

DEFINE_CLEANUP(struct dbfile *, dbfile_free)

struct error *dbfile_open(const char *path, struct dbfile **ret)
{
	cleanup_free char *absolute = realpath(path, NULL);
	if (!absolute)
		return error_os(errno, "cannot open %s", path);
	int fd = open(absolute, O_RDWR | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		fd = open(absolute, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return error_os(errno, "cannot open %s", path);
	CLEANUP(dbfile_free) struct dbfile *file = dbfile_new(take_ptr(absolute), fd);
	TRY(error_wrap(schema_check_header(fd), "%s", path));
	// A reader could see half a commit: it has no locks, or the log is on another machine.
	bool cannot_share = !file->has_locks || (!file->is_local && has_log_flag(file));
	if (cannot_share && claim_is_taken(fd, file->path))
		return claim_refusal(file->path);
	TRY(error_wrap(connect_unclaimed(file), "%s", path));
	*ret = take_ptr(file);
	return NULL;
}

struct error *dbfile_create(struct dbfile **ret)
{
	char *path;
	int fd;
	TRY(unsaved_create(&path, &fd));
	struct dbfile *file = dbfile_new(path, fd);
	file->is_claimed = true;
	struct error *err = connect_writer(file, path, &file->sql);
	if (!err) {
		// There is nothing to lose yet, and the first commit syncs all of it.
		sql_script(file->sql, "PRAGMA synchronous = OFF");
		schema_create(file->sql);
		sql_script(file->sql, "PRAGMA synchronous = FULL");
		err = sql_error(file->sql);
	}
	if (err) {
		err = error_wrap(err, "cannot create %s", path);
		dbfile_remove(file);
		return err;
	}
	*ret = file;
	return NULL;
}

struct error *dbfile_check(struct dbfile *file)
{
	TRY(schema_check(file->sql));
	// Commits into a log leave the change counter alone, so no checksum can be told to be
	// current.
	return has_log_flag(file) ? NULL : checksum_verify(file->sql, file->fd);
}

struct error *dbfile_claim(struct dbfile *file)
{
	if (file->is_claimed)
		return NULL;
	if (!dbfile_is_at(file, file->path))
		return error_new("%s was moved or removed", file->path);
	TRY(check_writable(file));
	// Until now the connection may have been one that only reads.
	cleanup_sql struct sql *writer = NULL;
	TRY(connect_writer(file, file->path, &writer));
	if (!claim_take(file->fd, file->path))
		return claim_refusal(file->path);
	sql_close(file->sql);
	file->sql = take_ptr(writer);
	file->is_claimed = true;
	dbfile_start_log(file);
	return NULL;
}

// Runs statements that fail if another program uses the file, without waiting for that program.
static bool try_script(struct dbfile *file, const char *script)
{
	sql_set_waiting(file->sql, false);
	sql_script(file->sql, script);
	cleanup_error struct error *err = sql_end_transaction(file->sql);
	sql_set_waiting(file->sql, true);
	return !err;
}

void dbfile_start_log(struct dbfile *file)
{
	if (file->reader || !file->is_local)
		return;
	if (!try_script(file, "PRAGMA journal_mode = WAL; PRAGMA schema_version") ||
	    !has_log_flag(file))
		return;
	cleanup_sql struct sql *reader = NULL;
	cleanup_error struct error *err = sql_open(file->path, SQL_READ_ONLY, &reader);
	if (err)
		return;
	// The first read opens the log, by a name that a later rename would spoil.
	sql_script(reader, "PRAGMA schema_version");
	if (reader->error)
		return;
	lock_as_log_user(file, F_RDLCK);
	file->reader = take_ptr(reader);
}

bool dbfile_checkpoint(struct dbfile *file)
{
	int frames = 0, moved = 0;
	sql_set_waiting(file->sql, false);
	int code = sqlite3_wal_checkpoint_v2(file->sql->handle, NULL, SQLITE_CHECKPOINT_TRUNCATE,
					     &frames, &moved);
	sql_set_waiting(file->sql, true);
	return code == SQLITE_OK || (code == SQLITE_BUSY && frames >= 0 && moved == frames);
}

bool dbfile_is_at(const struct dbfile *file, const char *path)
{
	struct stat ours, theirs;
	return !fstat(file->fd, &ours) && !stat(path, &theirs) && ours.st_dev == theirs.st_dev &&
	       ours.st_ino == theirs.st_ino;
}

// Returns the path that the file has now, or NULL if it was removed.
static char *find_path(const struct dbfile *file)
{
	cleanup_free char *link = xasprintf("/proc/self/fd/%d", file->fd);
	cleanup_free char *path = realpath(link, NULL);
	if (!path || !dbfile_is_at(file, path))
		return NULL;
	// NFS and FUSE keep a removed file under such a name until it is closed.
	const char *name = path_base(path);
	if (starts_with(name, ".nfs") || starts_with(name, ".fuse_hidden"))
		return NULL;
	return take_ptr(path);
}

// Empties the log of a file whose name is gone, and leaves the connection as the file's only user.
static bool take_log_over(struct dbfile *file)
{
	close_reader(file);
	if (dbfile_checkpoint(file) &&
	    try_script(file, "PRAGMA locking_mode = EXCLUSIVE; BEGIN IMMEDIATE"))
		return true;
	try_script(file, "PRAGMA locking_mode = NORMAL");
	return false;
}

bool dbfile_follow_rename(struct dbfile *file)
{
	cleanup_free char *path = find_path(file);
	if (!path)
		return false;
	if (has_log_flag(file) && !take_log_over(file))
		return false;
	cleanup_sql struct sql *writer = NULL;
	cleanup_error struct error *err = connect_writer(file, path, &writer);
	if (err)
		return false;
	sql_close(file->sql);
	file->sql = take_ptr(writer);
	if (access(file->path, F_OK))
		dbfile_remove_journals(file->path);
	// The lock that the descriptor carries has moved with the file, but a link has not.
	claim_remove_link(file->path);
	claim_take(file->fd, path);
	string_set(&file->path, path);
	dbfile_start_log(file);
	return true;
}

void dbfile_note_loss(struct dbfile *file, const char *reason)
{
	if (!file->is_claimed || !dbfile_is_at(file, file->path))
		return;
	close_reader(file);
	// With its journal in memory, a row that fits into its table's page needs no room on the
	// disk.
	if (!try_script(file, "PRAGMA journal_mode = MEMORY"))
		return;
	feed_loss(file->sql, &(struct fed_loss){ .reason = reason, .extent = LOSS_OF_ALL });
	error_free(sql_error(file->sql));
}

// Whoever closes the file last removes the log: the writer, or a shell that has only been reading.
static bool is_ours_to_finish(struct dbfile *file)
{
	if (file->is_claimed)
		return true;
	return has_log_flag(file) && !file->is_copy_of_live && file->is_local &&
	       dbfile_is_at(file, file->path) && is_writable(file) &&
	       claim_take(file->fd, file->path);
}

bool dbfile_close(struct dbfile *file)
{
	bool is_whole = true;
	close_reader(file);
	if (is_ours_to_finish(file)) {
		// A connection learns of a log when it reads.
		try_script(file, "PRAGMA schema_version");
		is_whole = dbfile_checkpoint(file);
		if (!dbfile_is_at(file, file->path)) {
			if (access(file->path, F_OK))
				dbfile_remove_journals(file->path);
		} else if (try_script(file, "PRAGMA journal_mode = DELETE") &&
			   !has_log_flag(file)) {
			checksum_write(file->sql, file->fd);
			is_whole = true;
		}
	}
	dbfile_free(file);
	return is_whole;
}

void dbfile_abandon(struct dbfile *file)
{
	if (journal_size(file, "-wal") > 0)
		sqlite3_db_config(file->sql->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	dbfile_free(file);
}

void dbfile_remove(struct dbfile *file)
{
	if (dbfile_is_at(file, file->path))
		unlink(file->path);
	if (access(file->path, F_OK))
		dbfile_remove_journals(file->path);
	dbfile_free(file);
}
