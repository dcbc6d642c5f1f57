// Follows the file that a path names.
#include "hostd/host/tail.h"

#include <fcntl.h>

enum {
	READ_SIZE = 65536,
	READS_AT_A_TIME = 4
};

static struct error *open_file(const char *path, struct followed *ret)
{
	*ret = (struct followed){ .fd = -1 };
	// Opening a device or a pipe could disturb whoever uses it.
	if (!stat(path, &ret->status) && !S_ISREG(ret->status.st_mode))
		return error_new("%s is not a regular file", path);
	ret->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	return ret->fd < 0 || fstat(ret->fd, &ret->status) ? error_os(errno, "cannot read %s", path)
							   : NULL;
}

static ssize_t read_last(const struct followed *file, char bytes[sizeof(file->last)])
{
	off_t position = lseek(file->fd, 0, SEEK_CUR),
	      size = MIN(position, (off_t)sizeof(file->last));
	ssize_t got = pread(file->fd, bytes, size, position - size);
	return MAX(got, 0);
}

struct error *tail_open(struct tail *tail, bool *is_missing)
{
	struct followed *file = &tail->now;
	tail->before.fd = -1;
	cleanup_error struct error *err = open_file(tail->path, file);
	if ((*is_missing = err && err->code == ENOENT))
		return NULL;
	lseek(file->fd, 0, SEEK_END);
	file->last_size = read_last(file, file->last);
	file->is_cut = file->last_size && file->last[file->last_size - 1] != '\n';
	return take_ptr(err);
}

static void hand_over(const struct tail *tail, struct followed *file, bool is_cut)
{
	char *line = (char *)buffer_text(&file->unfinished);
	if (file->unfinished.size && line[file->unfinished.size - 1] == '\r')
		line[file->unfinished.size - 1] = '\0';
	if (*line)
		tail->take(tail->context, line, is_cut);
	buffer_consume(&file->unfinished, file->unfinished.size);
}

static void take_bytes(const struct tail *tail, struct followed *file, const char *bytes,
		       const char *end)
{
	while (bytes < end) {
		const char *newline = memchr(bytes, '\n', end - bytes), *stop = newline ?: end;
		while (!file->unfinished.size && bytes < stop &&
		       !*bytes) // the hole in an emptied file
			bytes++;
		size_t size = stop - bytes, room = TAIL_LONGEST_LINE - file->unfinished.size;
		if (!file->is_cut)
			buffer_append(&file->unfinished, bytes, MIN(size, room));
		if (!file->is_cut && (newline || size > room))
			hand_over(tail, file, size > room);
		file->is_cut = !newline && (file->is_cut || size > room);
		bytes = stop + !!newline;
	}
}

static bool read_file(const struct tail *tail, struct followed *file)
{
	if (file->fd < 0)
		return false;
	// It has been emptied, though it may have grown again since.
	char bytes[READ_SIZE];
	if ((size_t)read_last(file, bytes) != file->last_size ||
	    memcmp(bytes, file->last, file->last_size) != 0) {
		hand_over(tail, file, false);
		file->is_cut = false;
		lseek(file->fd, 0, SEEK_SET);
	}
	ssize_t got = 1;
	for (int i = 0; i < READS_AT_A_TIME && (got = read(file->fd, bytes, sizeof(bytes))) > 0;
	     i++)
		take_bytes(tail, file, bytes, bytes + got);
	file->last_size = read_last(file, file->last);
	return got > 0;
}

static void close_file(struct followed *file)
{
	close_at_exit(&file->fd);
	buffer_clear(&file->unfinished);
	file->fd = -1;
}

bool tail_read(struct tail *tail)
{
	if (read_file(tail, &tail->before) || read_file(tail, &tail->now))
		return true;
	// A file that has been deleted would keep its space while it is open.
	struct stat status;
	if (!fstat(tail->before.fd, &status) && !status.st_nlink)
		close_file(&tail->before);
	if (stat(tail->path, &status) ||
	    (tail->now.fd >= 0 && status.st_ino == tail->now.status.st_ino &&
	     status.st_dev == tail->now.status.st_dev))
		return false;
	struct followed fresh;
	cleanup_error struct error *err = open_file(tail->path, &fresh);
	if (err)
		return false;
	hand_over(tail, &tail->before, false);
	close_file(&tail->before);
	tail->before = tail->now;
	tail->now = fresh;
	return true;
}

void tail_clear(struct tail *tail)
{
	close_file(&tail->now);
	close_file(&tail->before);
	free(tail->path);
}
