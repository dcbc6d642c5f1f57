// Files that the shell reads from this host or writes to it.
#include "hostd/agent/transfer.h"

#include <fcntl.h>
#include <sys/stat.h>

enum {
	PIECE = 1 << 20
};

struct error *transfer_write(struct draft **upload, const Wire__WriteFile *piece,
			     Wire__Reply *reply)
{
	cleanup_draft struct draft *draft = take_ptr(*upload);
	cleanup_free char *path = file_expand_home(piece->path);
	if (piece->first && draft)
		draft_free(take_ptr(draft));
	if (piece->first)
		TRY(draft_open(path, piece->replace, &draft));
	if (!draft)
		return error_new("%s: an earlier part was not written", path);
	TRY(error_wrap(file_write_all(draft->fd, piece->data.data, piece->data.len), "%s", path));
	if (!piece->last) {
		*upload = take_ptr(draft);
		return NULL;
	}
	TRY(draft_publish(draft));
	reply->path = realpath(path, NULL);
	return NULL;
}

struct error *transfer_read(const Wire__ReadFile *request, Wire__Reply *reply)
{
	cleanup_free char *path = file_expand_home(request->path);
	cleanup_close int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat status;
	if (fd < 0 || fstat(fd, &status))
		return error_os(errno, "cannot open %s", path);
	if (!S_ISREG(status.st_mode))
		return error_new("%s is not a regular file", path);
	reply->size = status.st_size;
	reply->data.data = xrealloc(NULL, PIECE);
	ssize_t got = pread(fd, reply->data.data, PIECE, (off_t)request->offset);
	if (got < 0)
		return error_os(errno, "cannot read %s", path);
	reply->data.len = got;
	return NULL;
}
