// The folder that holds one unattended collection's spools.
#include "hostd/spool/folder.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/clock.h"
#include "base/file.h"

// A spool's name is TIME-STREAM-NODE.spool, with 16 hexadecimal digits in each number.
enum {
	STREAM_OFFSET = 17,
	NODE_OFFSET = 34
};

char *spool_folder_path(const char *parent, uint64_t key)
{
	cleanup_free char *expanded = file_expand_home(parent);
	return xasprintf("%s/expsh-spool-%016" PRIx64, expanded, key);
}

struct error *spool_folder_make(const char *folder)
{
	TRY(file_make_folders(folder));
	struct stat status;
	if (lstat(folder, &status))
		return error_os(errno, "cannot use %s", folder);
	bool is_private = status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH));
	if (!S_ISDIR(status.st_mode) || !is_private)
		return error_new("%s is not a folder that only this user can write to", folder);
	return NULL;
}

void spool_folder_check(const char *folder, struct strings *warnings)
{
	struct statfs system;
	if (!statfs(folder, &system) &&
	    (system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC))
		strings_addf(warnings,
			     "the spool %s is in memory, which can count against a job's limit\n"
			     "  Name a folder on a disk with spool_dir=DIR.",
			     folder);
}

// Returns how the names of a node's spools end.
static char *name_ending(const char *node)
{
	char *ending = xasprintf("%s.spool", node);
	for (char *slash = strchr(ending, '/'); slash; slash = strchr(slash, '/'))
		*slash = '_';
	return ending;
}

char *spool_folder_new_file(const char *folder, const char *node, uint64_t stream)
{
	cleanup_free char *ending = name_ending(node);
	return xasprintf("%s/%016" PRIx64 "-%016" PRIx64 "-%s", folder,
			 (uint64_t)clock_read(CLOCK_REALTIME), stream, ending);
}

uint64_t spool_folder_stream_of(const char *path)
{
	return strtoull(path_base(path) + STREAM_OFFSET, NULL, 16);
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

struct strings spool_folder_list(const char *folder, const char *node)
{
	struct strings paths = { 0 };
	cleanup_closedir DIR *entries = opendir(folder);
	if (!entries)
		return paths;
	cleanup_free char *ending = node ? name_ending(node) : NULL;
	for (const struct dirent *entry = readdir(entries); entry; entry = readdir(entries)) {
		const char *name = entry->d_name;
		if (strlen(name) <= NODE_OFFSET || !ends_with(name, ".spool"))
			continue;
		if (!node || !strcmp(name + NODE_OFFSET, ending))
			strings_addf(&paths, "%s/%s", folder, name);
	}
	array_sort(paths.items, paths.count, sizeof(*paths.items), compare_paths);
	return paths;
}

int64_t spool_folder_last_write(const char *folder, const char *node)
{
	int64_t latest = 0;
	cleanup_strings struct strings paths = spool_folder_list(folder, node);
	array_each(path, paths.items, paths.count) {
		struct stat status;
		if (!stat(*path, &status))
			latest = MAX(latest,
				     status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec);
	}
	return latest;
}

static void remove_all_files(const char *folder)
{
	cleanup_closedir DIR *entries = opendir(folder);
	if (!entries)
		return;
	for (const struct dirent *entry = readdir(entries); entry; entry = readdir(entries))
		unlinkat(dirfd(entries), entry->d_name, 0);
}

void spool_folder_remove(const char *folder, const char *node)
{
	if (node) {
		cleanup_strings struct strings paths = spool_folder_list(folder, node);
		array_each(path, paths.items, paths.count)
			unlink(*path);
	} else {
		remove_all_files(folder);
	}
	rmdir(folder);
}
