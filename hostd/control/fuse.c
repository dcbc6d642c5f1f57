// A SIGCONT that the kernel itself sends to a process if the tracer dies.
#include "hostd/control/fuse.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>

#include "base/alloc.h"

void fuse_arm(struct fuse *fuse, pid_t pid)
{
	if (fuse->armed || pipe2(fuse->ends, O_CLOEXEC))
		return;
	array_each(end, fuse->ends, 2) {
		fcntl(*end, F_SETOWN, pid);
		fcntl(*end, F_SETSIG, SIGCONT);
		fcntl(*end, F_SETFL, O_ASYNC);
	}
	fuse->armed = true;
}

void fuse_disarm(struct fuse *fuse)
{
	if (!fuse->armed)
		return;
	array_each(end, fuse->ends, 2)
		fcntl(*end, F_SETFL, 0);
	array_each(end, fuse->ends, 2)
		close(*end);
	fuse->armed = false;
}

int fuse_move_above(int fd)
{
	int moved = fcntl(fd, F_DUPFD_CLOEXEC, (int)MIN(sysconf(_SC_OPEN_MAX) / 8, 2048));
	int code = errno;
	close(fd);
	errno = code;
	return moved;
}
