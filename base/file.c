// Whole-file reads and atomic writes.
#include "base/file.h"

#include <fcntl.h>
#include <libgen.h>
#include <sys/random.h>
#include <sys/stat.h>

struct error *file_read(int folder, const char *path, size_t limit, struct buffer *ret)
{
	cleanup_close int fd = openat(folder, path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return error_os(errno, "cannot open %s", path);
	while (true) {
		ssize_t got = buffer_read(ret, fd);
		if (got < 0)
			return error_os(errno, "cannot read %s", path);
		if (got == 0)
			return NULL;
		if (ret->size > limit)
			return error_new("%s is larger than the limit of %zu bytes", path, limit);
	}
}

struct error *file_write_all(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t wrote = write(fd, (const char *)bytes + done, size - done);
		if (wrote < 0 && errno != EINTR)
			return error_os(errno, "cannot write");
		done += MAX(wrote, 0);
	}
	return NULL;
}

char *file_expand_home(const char *path)
{
	const char *home = getenv("HOME");
	if (home && !strncmp(path, "~/", 2))
		return xasprintf("%s%s", home, path + 1);
	return xstrdup(path);
}

char *file_state_folder(void)
{
	const char *state = getenv("XDG_STATE_HOME");
	if (state && *state)
		return xasprintf("%s/expsh", state);
	return xasprintf("%s/.local/state/expsh", getenv("HOME") ?: "/nonexistent");
}

struct error *file_make_folders(const char *path)
{
	for (const char *end = path; *end;) {
		end = strchrnul(end + 1, '/');
		cleanup_free char *part = xstrndup(path, end - path);
		if (mkdir(part, 0700) && errno != EEXIST)
			return error_os(errno, "cannot create the folder %s", part);
	}
	return NULL;
}

static struct error *exists(const char *path)
{
	return error_new("%s exists\n  Choose another name, or add -v force to replace it.", path);
}

struct error *draft_open(const char *final_path, bool replace, struct draft **ret)
{
	struct stat status;
	if (!stat(final_path, &status) && !S_ISREG(status.st_mode))
		return error_new("%s is not a regular file", final_path);
	if (!lstat(final_path, &status) && !replace)
		return exists(final_path);

	uint64_t random = 0;
	if (getrandom(&random, sizeof(random), 0) < 0)
		return error_os(errno, "cannot name a temporary file");
	cleanup_free char *folder = xstrdup(final_path);
	cleanup_free char *path = xasprintf("%s/.expsh-%016jx", dirname(folder), (uintmax_t)random);
	int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	if (fd < 0)
		return error_os(errno, "cannot write %s", final_path);
	*ret = NEW(struct draft, .path = take_ptr(path), .final_path = xstrdup(final_path),
		   .fd = fd, .replace = replace);
	return NULL;
}

static int rename_if_absent(const char *from, const char *to)
{
	int result = renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE);
	if (!result || (errno != EINVAL && errno != ENOSYS))
		return result;
	// Network file systems know no such flag, but their link() is atomic.
	if (link(from, to) != 0)
		return -1;
	return unlink(from);
}

struct error *draft_publish(struct draft *draft)
{
	if (fsync(draft->fd) != 0)
		return error_os(errno, "cannot write %s", draft->final_path);
	int result;
	if (draft->replace)
		result = rename(draft->path, draft->final_path);
	else
		result = rename_if_absent(draft->path, draft->final_path);
	if (result != 0 && errno == EEXIST)
		return exists(draft->final_path);
	if (result != 0)
		return error_os(errno, "cannot write %s", draft->final_path);

	// The new name survives a crash only once the folder is synced too.
	cleanup_free char *path = take_ptr(draft->path);
	cleanup_close int folder = open(dirname(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (folder >= 0)
		fsync(folder);
	return NULL;
}

void draft_free(struct draft *draft)
{
	close(draft->fd);
	if (draft->path)
		unlink(draft->path);
	free(draft->path);
	free(draft->final_path);
	free(draft);
}
