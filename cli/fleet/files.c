// Copies of files to and from a host.
#include "cli/fleet/files.h"

#include <fcntl.h>

#include "base/file.h"
#include "cli/fleet/fanout.h"

enum {
	PIECE = 1 << 20
};

static struct error *reach(struct fleet *fleet, const char *name, struct host **ret)
{
	cleanup_strings struct strings names = { 0 };
	strings_add(&names, name);
	TRY(fleet_connect(fleet, &names));
	*ret = fleet_find_host(fleet, name);
	return NULL;
}

struct error *files_put(struct fleet *fleet, const char *name, int fd, const char *path,
			bool replace, char **written)
{
	struct host *host;
	TRY(reach(fleet, name, &host));
	cleanup_free uint8_t *bytes = xrealloc(NULL, PIECE);
	for (off_t offset = 0;;) {
		ssize_t got = pread(fd, bytes, PIECE, offset);
		if (got < 0)
			return error_os(errno, "cannot read the snapshot");
		Wire__WriteFile *piece =
			BODY(WriteFile, write_file, .path = (char *)path, .replace = replace,
			     .first = !offset, .last = !got, .data = { got, bytes });
		cleanup_free char *label =
			xasprintf("copying (%jd MB)", (intmax_t)(offset / PIECE));
		cleanup_message Wire__Reply *reply = NULL;
		TRY(fanout_ask(host, MESSAGE(WRITE_FILE, write_file, piece), label, &reply));
		if (!got) {
			*written = xstrdup(reply->path);
			return NULL;
		}
		offset += got;
	}
}

typedef struct error *files_sink(void *context, const Wire__Reply *piece);

static struct error *fetch(struct fleet *fleet, const char *name, const char *path,
			   files_sink *sink, void *context)
{
	struct host *host;
	TRY(reach(fleet, name, &host));
	for (uint64_t offset = 0;;) {
		Wire__ReadFile *request =
			BODY(ReadFile, read_file, .path = (char *)path, .offset = offset);
		cleanup_free char *label =
			xasprintf("copying (%ju MB)", (uintmax_t)(offset / PIECE));
		cleanup_message Wire__Reply *reply = NULL;
		TRY(fanout_ask(host, MESSAGE(READ_FILE, read_file, request), label, &reply));
		TRY(sink(context, reply));
		offset += reply->data.len;
		if (!reply->data.len || offset >= reply->size)
			return NULL;
	}
}

static struct error *to_file(void *fd, const Wire__Reply *piece)
{
	return file_write_all(*(int *)fd, piece->data.data, piece->data.len);
}

struct error *files_get(struct fleet *fleet, const char *host, const char *path, int fd)
{
	return fetch(fleet, host, path, to_file, &fd);
}

static struct error *to_buffer(void *context, const Wire__Reply *piece)
{
	struct buffer *text = context;
	buffer_append(text, piece->data.data, piece->data.len);
	if (MAX(piece->size, text->size) > FILES_LARGEST_TEXT)
		return error_new("the file is larger than the limit of %d bytes",
				 FILES_LARGEST_TEXT);
	return NULL;
}

struct error *files_read(struct fleet *fleet, const char *host, const char *path,
			 struct buffer *ret)
{
	if (host)
		return fetch(fleet, host, path, to_buffer, ret);
	return file_read(AT_FDCWD, path, FILES_LARGEST_TEXT, ret);
}
