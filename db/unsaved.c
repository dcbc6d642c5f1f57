// The folder of unsaved experiments.
#include "db/unsaved.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>

#include "base/file.h"

#define PREFIX "unsaved-"
#define SUFFIX ".expdb"

// A byte far beyond those that SQLite locks.
static const struct flock claim = { .l_type = F_WRLCK, .l_start = INT64_C(1) << 50, .l_len = 1 };

// In order of preference. The last, for users with no home to write to, may be a stranger's.
static void list_folders(struct strings *ret)
{
	const char *chosen = getenv("EXPSH_DB_DIR");
	if (chosen && *chosen) {
		strings_add(ret, chosen);
		return;
	}
	cleanup_free char *state = file_state_folder();
	strings_add(ret, state);
	strings_addf(ret, "/var/tmp/expsh-unsaved-%u", geteuid());
	strings_addf(ret, "/tmp/expsh-unsaved-%u", geteuid());
}

static bool is_ours(const char *path)
{
	struct stat status;
	return !lstat(path, &status) && status.st_uid == geteuid();
}

static struct error *create_in(const char *folder, bool must_own, const char *prefix, char **path,
			       int *fd)
{
	TRY(file_make_folders(folder));
	if (must_own && !is_ours(folder))
		return error_new("%s belongs to another user", folder);
	char stamp[32];
	strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S",
		 localtime_r(&(time_t){ time(NULL) }, &(struct tm){ 0 }));
	cleanup_free char *absolute = realpath(folder, NULL);
	cleanup_free char *name =
		xasprintf("%s/%s%s-XXXXXX" SUFFIX, absolute ?: folder, prefix, stamp);
	if ((*fd = mkostemps(name, strlen(SUFFIX), O_CLOEXEC)) < 0)
		return error_os(errno, "cannot create a file in %s", folder);
	unsaved_claim(*fd);
	*path = take_ptr(name);
	return NULL;
}

static struct error *create(const char *prefix, char **path, int *fd)
{
	cleanup_strings struct strings folders = { 0 };
	list_folders(&folders);
	cleanup_error struct error *first = NULL;
	for (size_t i = 0; i < folders.count; i++) {
		struct error *err = create_in(folders.items[i], i > 0, prefix, path, fd);
		if (!err)
			return NULL;
		first = error_first(first, err);
	}
	return error_new("%s\n  Set EXPSH_DB_DIR to a folder for unsaved experiments.",
			 first->message);
}

struct error *unsaved_create(char **path, int *fd)
{
	return create(PREFIX, path, fd);
}

struct error *unsaved_create_scratch(char **path)
{
	cleanup_close int fd = -1;
	return create("scratch-", path, &fd);
}

bool unsaved_claim(int fd)
{
	// A file system without locks cannot say no.
	return !fcntl(fd, F_OFD_SETLK, &claim) || (errno != EAGAIN && errno != EACCES);
}

bool unsaved_is_claimed(const char *path)
{
	cleanup_close int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct flock holder = claim;
	return !fcntl(fd, F_OFD_GETLK, &holder) && holder.l_type != F_UNLCK;
}

static bool has_unsaved_name(const char *path)
{
	return starts_with(path_base(path), PREFIX) && ends_with(path, SUFFIX);
}

bool unsaved_is_leftover(const char *path)
{
	cleanup_strings struct strings folders = { 0 };
	list_folders(&folders);
	array_each(folder, folders.items, folders.count) {
		cleanup_free char *absolute = realpath(*folder, NULL);
		cleanup_free char *there = xasprintf("%s/%s", absolute ?: "", path_base(path));
		if (!strcmp(there, path))
			return has_unsaved_name(path) && !unsaved_is_claimed(path);
	}
	return false;
}

void unsaved_list_leftovers(struct strings *ret)
{
	cleanup_strings struct strings folders = { 0 };
	list_folders(&folders);
	array_each(folder, folders.items, folders.count) {
		cleanup_closedir DIR *listing = opendir(*folder);
		for (struct dirent *entry; listing && (entry = readdir(listing));) {
			cleanup_free char *path = xasprintf("%s/%s", *folder, entry->d_name);
			if (has_unsaved_name(path) && is_ours(path) && !unsaved_is_claimed(path))
				strings_add(ret, path);
		}
	}
	strings_sort_unique(ret);
}
