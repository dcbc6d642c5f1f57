// Preloaded into expsh, it spoils the Nth change to a file: a write, sync, rename or removal.
// FAULT=N says which, and FAULT_KIND how: "once", "from then on", or "death".
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static long fault;
static char kind;

// The agent is left alone.
__attribute__((constructor)) static void begin(void)
{
	fault = strtol(getenv("FAULT") ?: "0", NULL, 10);
	kind = *(getenv("FAULT_KIND") ?: "");
	unsetenv("LD_PRELOAD");
}

static bool is_spoiled(void)
{
	static atomic_long calls;
	long number = ++calls;
	if (number == fault)
		dprintf(STDERR_FILENO, "FAULT\n");
	if (number == fault && kind == 'd')
		kill(getpid(), SIGKILL);
	errno = EIO;
	return number == fault || (number > fault && kind == 'f');
}

#define PASS(name, ...) (is_spoiled() ? -1 : ((typeof(name) *)dlsym(RTLD_NEXT, #name))(__VA_ARGS__))

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
ssize_t pwrite64(int fd, const void *bytes, size_t size, off_t offset)
{
	return PASS(pwrite64, fd, bytes, size, offset);
}

int fdatasync(int fd)
{
	return PASS(fdatasync, fd);
}

int fsync(int fd)
{
	return PASS(fsync, fd);
}

int ftruncate64(int fd, off_t size)
{
	return PASS(ftruncate64, fd, size);
}

int unlink(const char *path)
{
	// The last-resort folders in /tmp and /var/tmp outlast the test, and must not be littered.
	if (strstr(path, "/tmp/expsh-unsaved-"))
		return unlinkat(AT_FDCWD, path, 0);
	return PASS(unlink, path);
}

int rename(const char *from, const char *to)
{
	return PASS(rename, from, to);
}

int link(const char *from, const char *to)
{
	return PASS(link, from, to);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
