// Keeps one agent's messages for an experiment until the shell has stored them.
#include "hostd/spool/spool.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "hostd/spool/folder.h"

// A killed agent loses this much. A shorter time would burden a file system that many hosts share.
#define WRITE_INTERVAL (5 * SECOND)

enum {
	MOST_HELD = 16 << 20
};

struct error *spool_open(const char *folder, const char *node, uint64_t stream, uint64_t limit,
			 struct spool **ret)
{
	cleanup_free char *path = spool_folder_new_file(folder, node, stream);
	cleanup_close int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return error_os(errno, "cannot create a spool in %s", folder);
	*ret = NEW(struct spool, .path = take_ptr(path), .stream = stream, .limit = limit,
		   .first_held = 1, .write_due = clock_now() + WRITE_INTERVAL);
	return NULL;
}

void spool_free(struct spool *spool)
{
	buffer_clear(&spool->held);
	error_free(spool->failure);
	free(spool->path);
	free(spool);
}

void spool_add(struct spool *spool, Wire__Message *message, bool is_urgent)
{
	message->stream = spool->stream;
	message->sequence = ++spool->added;
	frame_pack(&spool->held, message);
	if (!spool->failure && (is_urgent || spool->held.size > MOST_HELD / 4))
		spool->write_due = 0;
}

void spool_on_stored(struct spool *spool, uint64_t sequence)
{
	spool->stored = MIN(sequence, spool->added);
	for (; spool->first_held <= spool->stored; spool->first_held++)
		buffer_consume(&spool->held, frame_size(buffer_text(&spool->held)));
	if (spool->file_size && spool->stored >= spool->written && !truncate(spool->path, 0))
		spool->file_size = 0;
	if (spool->write_due && !spool->file_size)
		spool->write_due = clock_now() + WRITE_INTERVAL;
}

// The file is opened anew each time. Closing it sends the data to a file server, and opening it
// picks up a renewed Kerberos ticket.
static struct error *append_held(struct spool *spool)
{
	cleanup_close int fd = open(spool->path, O_WRONLY | O_CLOEXEC);
	if (fd < 0) {
		spool->is_broken = errno == ENOENT;
		return error_os(errno, "cannot write %s", spool->path);
	}
	struct stat status;
	if (!fstat(fd, &status) && (uint64_t)status.st_size < spool->file_size) {
		spool->is_broken = true;
		return error_new("%s was cut short by another program", spool->path);
	}
	// What a failed write has left after this offset is overwritten with the same bytes.
	lseek(fd, (off_t)spool->file_size, SEEK_SET);
	TRY(error_wrap(file_write_all(fd, buffer_text(&spool->held), spool->held.size), "%s",
		       spool->path));
	if (close(take_fd(&fd)))
		return error_os(errno, "cannot write %s", spool->path);
	return NULL;
}

void spool_write(struct spool *spool)
{
	spool->write_due = clock_now() + WRITE_INTERVAL;
	error_free(spool->failure);
	spool->failure = append_held(spool);
	if (spool->failure || !spool->held.size)
		return;
	spool->file_size += spool->held.size;
	spool->written = spool->added;
	spool->first_held = spool->added + 1;
	buffer_clear(&spool->held);
}

double spool_fullness(const struct spool *spool)
{
	double of_file = (double)(spool->file_size + spool->held.size) / (double)spool->limit;
	double of_memory = (double)spool->held.size / MOST_HELD;
	return MAX(of_file, of_memory);
}
