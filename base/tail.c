// Follows the lines of the file at a path.
#include "base/tail.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/buffer.h"

enum {
	READ_SIZE = 65536,
	READS_AT_A_TIME = 4,
	MARK_SIZE = 32,
};

// The last bytes before the position in a file. If they change, the file has been emptied, though
// it may have grown past the position again.
struct mark {
	char bytes[MARK_SIZE];
	size_t size;
};

struct open_file {
	int fd; // -1 if there is no file
	struct stat status;
	struct buffer line; // as far as it has been read
	bool skips_line;    // the rest of the current line is thrown away
	struct mark mark;
};

struct tail {
	char *path;
	struct open_file current;
	struct open_file previous; // a program may write to a renamed file for a while
	tail_sink *sink;
	void *context;
};

static struct error *open_file(const char *path, struct open_file *ret)
{
	// Opening a device or a pipe could disturb whoever uses it.
	struct stat status;
	if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
		return error_new("%s is not a regular file", path);
	cleanup_close int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (fd < 0 || fstat(fd, &status) != 0)
		return error_os(errno, "cannot read %s", path);
	*ret = (struct open_file){ .fd = take_fd(&fd), .status = status };
	return NULL;
}

static void close_file(struct open_file *file)
{
	if (file->fd >= 0)
		close(file->fd);
	file->fd = -1;
	buffer_clear(&file->line);
}

static struct mark read_mark(int fd)
{
	struct mark mark = { 0 };
	off_t position = lseek(fd, 0, SEEK_CUR);
	off_t size = MIN(MAX(position, 0), MARK_SIZE);
	ssize_t got = pread(fd, mark.bytes, size, position - size);
	mark.size = MAX(got, 0);
	return mark;
}

static void skip_to_end(struct open_file *file)
{
	lseek(file->fd, 0, SEEK_END);
	file->mark = read_mark(file->fd);
	// The end of a line that was begun earlier is no line.
	file->skips_line = file->mark.size && file->mark.bytes[file->mark.size - 1] != '\n';
}

struct error *tail_open(const char *path, tail_sink *sink, void *context, struct tail **ret)
{
	struct open_file file = { .fd = -1 };
	cleanup_error struct error *err = open_file(path, &file);
	if (err && err->code != ENOENT)
		return take_ptr(err);
	if (!err)
		skip_to_end(&file);
	*ret = NEW(struct tail, .path = xstrdup(path), .current = file, .previous.fd = -1,
		   .sink = sink, .context = context);
	return NULL;
}

bool tail_has_file(const struct tail *tail)
{
	return tail->current.fd >= 0;
}

static void finish_line(const struct tail *tail, struct open_file *file, bool is_cut)
{
	char *line = (char *)buffer_text(&file->line);
	size_t size = file->line.size;
	if (size && line[size - 1] == '\r')
		line[size - 1] = '\0';
	if (*line)
		tail->sink(tail->context, line, is_cut);
	buffer_consume(&file->line, size);
}

// Takes bytes that have no newline among them.
static void extend_line(const struct tail *tail, struct open_file *file, const char *bytes,
			size_t size)
{
	if (file->skips_line)
		return;
	// A program that writes on at its old position in an emptied file leaves a hole of zeros.
	while (file->line.size == 0 && size && *bytes == '\0') {
		bytes++;
		size--;
	}
	size_t room = TAIL_LONGEST_LINE - file->line.size;
	buffer_append(&file->line, bytes, MIN(size, room));
	if (size > room) {
		finish_line(tail, file, true);
		file->skips_line = true;
	}
}

static void take_bytes(const struct tail *tail, struct open_file *file, const char *bytes,
		       const char *end)
{
	while (bytes < end) {
		const char *newline = memchr(bytes, '\n', end - bytes);
		if (!newline) {
			extend_line(tail, file, bytes, end - bytes);
			return;
		}
		extend_line(tail, file, bytes, newline - bytes);
		finish_line(tail, file, false);
		file->skips_line = false;
		bytes = newline + 1;
	}
}

static bool was_emptied(const struct open_file *file)
{
	struct mark now = read_mark(file->fd);
	return now.size != file->mark.size || memcmp(now.bytes, file->mark.bytes, now.size) != 0;
}

// Returns whether the file may have more.
static bool read_file(const struct tail *tail, struct open_file *file)
{
	if (file->fd < 0)
		return false;
	if (was_emptied(file)) {
		finish_line(tail, file, false);
		file->skips_line = false;
		lseek(file->fd, 0, SEEK_SET);
	}
	bool has_more = true;
	for (int i = 0; i < READS_AT_A_TIME && has_more; i++) {
		char bytes[READ_SIZE];
		ssize_t got = read(file->fd, bytes, sizeof(bytes));
		has_more = got > 0;
		if (has_more)
			take_bytes(tail, file, bytes, bytes + got);
	}
	file->mark = read_mark(file->fd);
	return has_more;
}

static bool is_deleted(const struct open_file *file)
{
	struct stat status;
	return file->fd >= 0 && fstat(file->fd, &status) == 0 && status.st_nlink == 0;
}

static bool path_has_new_file(const struct tail *tail)
{
	struct stat status;
	if (stat(tail->path, &status) != 0)
		return false;
	const struct open_file *file = &tail->current;
	return file->fd < 0 || status.st_ino != file->status.st_ino ||
	       status.st_dev != file->status.st_dev;
}

bool tail_read(struct tail *tail)
{
	if (read_file(tail, &tail->previous))
		return true;
	if (read_file(tail, &tail->current))
		return true;
	// A deleted file would keep its space on the disk for as long as it is open.
	if (is_deleted(&tail->previous))
		close_file(&tail->previous);
	if (!path_has_new_file(tail))
		return false;

	struct open_file fresh = { .fd = -1 };
	cleanup_error struct error *err = open_file(tail->path, &fresh);
	if (err)
		return false;
	finish_line(tail, &tail->previous, false);
	close_file(&tail->previous);
	tail->previous = tail->current;
	tail->current = fresh;
	return true;
}

void tail_free(struct tail *tail)
{
	close_file(&tail->current);
	close_file(&tail->previous);
	free(tail->path);
	free(tail);
}
