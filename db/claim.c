// The claim: which shell may write an experiment's file.
#include "db/claim.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>

// Bytes far beyond those that SQLite locks.
#define CLAIM_BYTE (INT64_C(1) << 50)
#define TEST_BYTE (CLAIM_BYTE + 1)

static const struct flock claim = { .l_type = F_WRLCK, .l_start = CLAIM_BYTE, .l_len = 1 };

struct owner {
	int pid;
	char host[HOST_NAME_MAX + 1];
};

bool claim_has_locks(int fd)
{
	// File systems refuse locks in many ways: ENOLCK on NFS, ENOSYS on Lustre, 524 on DVS.
	struct flock test = { .l_type = F_RDLCK, .l_start = TEST_BYTE, .l_len = 1 };
	return !fcntl(fd, F_OFD_SETLK, &test) || errno == EAGAIN || errno == EACCES;
}

static char *link_path(const char *path)
{
	return xasprintf("%s-claim", path);
}

static struct owner this_shell(void)
{
	struct owner owner = { .pid = getpid() };
	gethostname(owner.host, HOST_NAME_MAX);
	return owner;
}

static bool read_link(const char *path, struct owner *ret)
{
	cleanup_free char *link = link_path(path);
	char text[128] = "";
	if (readlink(link, text, sizeof(text) - 1) < 0)
		return false;
	char *end;
	ret->pid = (int)strtol(text, &end, 10);
	if (ret->pid <= 0 || *end != '@')
		return false;
	snprintf(ret->host, sizeof(ret->host), "%s", end + 1);
	return true;
}

// A shell on another host cannot be asked, and counts as alive.
static bool has_living_link(const char *path)
{
	struct owner owner;
	if (!read_link(path, &owner))
		return false;
	struct owner self = this_shell();
	return strcmp(owner.host, self.host) != 0 || !kill(owner.pid, 0) || errno == EPERM;
}

bool claim_take(int fd, const char *path)
{
	if (claim_has_locks(fd))
		return !fcntl(fd, F_OFD_SETLK, &claim);
	if (has_living_link(path))
		return false;
	cleanup_free char *link = link_path(path);
	struct owner dead;
	if (read_link(path, &dead))
		unlink(link);
	struct owner self = this_shell();
	cleanup_free char *text = xasprintf("%d@%s", self.pid, self.host);
	// A file system with neither locks nor links cannot say no.
	return !symlink(text, link) || errno != EEXIST;
}

void claim_remove_link(const char *path)
{
	cleanup_free char *link = link_path(path);
	struct owner owner;
	if (read_link(path, &owner) && owner.pid == getpid())
		unlink(link);
}

bool claim_is_taken(int fd, const char *path)
{
	struct flock holder = claim;
	if (!fcntl(fd, F_OFD_GETLK, &holder) && holder.l_type != F_UNLCK)
		return true;
	return has_living_link(path);
}

bool claim_is_taken_at(const char *path)
{
	cleanup_close int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	return claim_is_taken(fd, path);
}

struct error *claim_refusal(const char *path)
{
	struct owner owner;
	if (!read_link(path, &owner))
		return error_new("%s is being written by another experiment", path);
	return error_new("%s is being written by another experiment, in pid %d on %s\n"
			 "  If that expsh has ended, remove %s-claim.",
			 path, owner.pid, owner.host, path);
}
