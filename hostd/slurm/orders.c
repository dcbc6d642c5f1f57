// The file from which the agents on a job's nodes learn what to collect.
#include "hostd/slurm/orders.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "hostd/spool/folder.h"

char *orders_folder(const Wire__Attend *terms)
{
	return spool_folder_path(*terms->spool_dir ? terms->spool_dir : "~/.cache", terms->key);
}

static char *orders_path(const char *folder)
{
	return xasprintf("%s/orders", folder);
}

struct error *orders_write(const char *folder, const Wire__Message *message)
{
	cleanup_free char *path = orders_path(folder);
	cleanup_buffer struct buffer packed = { 0 };
	cleanup_draft struct draft *draft = NULL;
	frame_pack(&packed, message);
	TRY(draft_open(path, true, &draft));
	TRY(error_wrap(file_write_all(draft->fd, buffer_text(&packed), packed.size), "%s", path));
	return draft_publish(draft);
}

struct error *orders_read(const char *folder, uint64_t *version, Wire__Message **ret)
{
	*ret = NULL;
	cleanup_free char *path = orders_path(folder);
	struct stat status;
	if (stat(path, &status))
		return error_os(errno, "cannot read %s", path);
	// The file is always replaced whole, so two writes within one tick differ in their inodes.
	uint64_t now = status.st_ino + status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec;
	if (now == *version)
		return NULL;

	cleanup_buffer struct buffer packed = { 0 };
	cleanup_message Wire__Message *message = NULL;
	TRY(file_read(AT_FDCWD, path, FRAME_LIMIT, &packed));
	TRY(error_wrap(frame_unpack(&packed, &message), "%s", path));
	if (!message || message->body_case != WIRE__MESSAGE__BODY_ORDERS ||
	    !message->orders->attend || !message->orders->adopt)
		return error_new("%s is damaged", path);
	*version = now;
	*ret = take_ptr(message);
	return NULL;
}

void orders_remove(const char *folder)
{
	cleanup_free char *path = orders_path(folder);
	unlink(path);
}
