// The folder of unsaved experiments.
#include "db/unsaved.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>

#include "base/file.h"
#include "db/claim.h"

#define PREFIX "unsaved-"
#define SUFFIX ".expdb"

// Anybody can make a folder of this name, so its owner is checked.
#define SHARED_FOLDER "/tmp/expsh-unsaved-"

// In order of preference. The last two are for users with no home to write to.
static void list_default_folders(struct strings *ret)
{
	cleanup_free char *state = file_state_folder();
	strings_add(ret, state);
	strings_addf(ret, "/var" SHARED_FOLDER "%u", geteuid());
	strings_addf(ret, SHARED_FOLDER "%u", geteuid());
}

static const char *chosen_folder(void)
{
	const char *chosen = getenv("EXPSH_DB_DIR");
	return chosen && *chosen ? chosen : NULL;
}

static void list_folders(struct strings *ret)
{
	if (chosen_folder())
		strings_add(ret, chosen_folder());
	else
		list_default_folders(ret);
}

void unsaved_list_all_folders(struct strings *ret)
{
	if (chosen_folder())
		strings_add(ret, chosen_folder());
	list_default_folders(ret);
}

static bool is_ours(const char *path)
{
	struct stat status;
	return !lstat(path, &status) && status.st_uid == geteuid();
}

static struct error *create_in(const char *folder, enum unsaved_kind kind, char **path, int *fd)
{
	const char *prefix = kind == UNSAVED_SCRATCH ? "scratch-" : PREFIX;
	TRY(file_make_folders(folder));
	if (strstr(folder, SHARED_FOLDER) && !is_ours(folder))
		return error_new("%s belongs to another user", folder);
	char stamp[32];
	strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S",
		 localtime_r(&(time_t){ time(NULL) }, &(struct tm){ 0 }));
	cleanup_free char *absolute = realpath(folder, NULL);
	cleanup_free char *name =
		xasprintf("%s/%s%s-XXXXXX" SUFFIX, absolute ?: folder, prefix, stamp);
	*fd = mkostemps(name, strlen(SUFFIX), O_CLOEXEC);
	if (*fd < 0)
		return error_os(errno, "cannot create a file in %s", folder);
	*path = take_ptr(name);
	return NULL;
}

struct error *unsaved_create_in(const char *folder, enum unsaved_kind kind, char **path)
{
	cleanup_close int fd = -1;
	return create_in(folder, kind, path, &fd);
}

static struct error *create(enum unsaved_kind kind, char **path, int *fd)
{
	cleanup_strings struct strings folders = { 0 };
	list_folders(&folders);
	cleanup_error struct error *first = NULL;
	for (size_t i = 0; i < folders.count; i++) {
		struct error *err = create_in(folders.items[i], kind, path, fd);
		if (!err)
			return NULL;
		first = error_first(first, err);
	}
	return error_new("%s\n  Set EXPSH_DB_DIR to a folder for unsaved experiments.",
			 first->message);
}

struct error *unsaved_create(char **path, int *fd)
{
	TRY(create(UNSAVED_EXPERIMENT, path, fd));
	claim_take(*fd, *path);
	return NULL;
}

struct error *unsaved_create_scratch(char **path)
{
	cleanup_close int fd = -1;
	return create(UNSAVED_SCRATCH, path, &fd);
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
			return has_unsaved_name(path) && !claim_is_taken_at(path);
	}
	return false;
}

void unsaved_list_leftovers(struct strings *ret)
{
	cleanup_strings struct strings folders = { 0 };
	list_folders(&folders);
	array_each(folder, folders.items, folders.count) {
		cleanup_closedir DIR *listing = opendir(*folder);
		if (!listing)
			continue;
		for (struct dirent *entry = readdir(listing); entry; entry = readdir(listing)) {
			cleanup_free char *path = xasprintf("%s/%s", *folder, entry->d_name);
			if (has_unsaved_name(path) && is_ours(path) && !claim_is_taken_at(path))
				strings_add(ret, path);
		}
	}
	strings_sort_unique(ret);
}
