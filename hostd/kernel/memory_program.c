// A program that the shell has sent, and that the agent runs from memory.
#include "hostd/kernel/memory_program.h"

#include <sys/mman.h>

#include "base/file.h"

#ifndef MFD_EXEC
#define MFD_EXEC 0x10U
#endif

// Linux 6.3 and later may want to be told that the file will be run. Earlier ones refuse the flag.
static int create_file(const char *name)
{
	int fd = memfd_create(name, MFD_CLOEXEC | MFD_EXEC);
	if (fd < 0 && errno == EINVAL)
		return memfd_create(name, MFD_CLOEXEC);
	return fd;
}

struct error *memory_program_new(const char *name, const void *code, size_t size,
				 struct memory_program **ret)
{
	cleanup_close int fd = create_file(name);
	if (fd < 0)
		return error_os(errno, "a program in memory is refused");
	TRY(file_write_all(fd, code, size));
	// Not /proc/self: a child has closed or replaced the descriptor by the time of its exec.
	char *path = xasprintf("/proc/%d/fd/%d", getpid(), fd);
	*ret = NEW(struct memory_program, .fd = take_fd(&fd), .path = path);
	return NULL;
}

void memory_program_free(struct memory_program *program)
{
	if (!program)
		return;
	close(program->fd);
	free(program->path);
	free(program);
}
