// The program that runs plugins.
#include "hostd/collect/worker_program.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/child.h"
#include "base/clock.h"
#include "base/file.h"
#include "config.h"

#define TRIAL_TIME (10 * SECOND)

#ifndef MFD_EXEC
#define MFD_EXEC 0x10U
#endif

// Linux 6.3 and later may want to be told that the file will be run. Earlier ones refuse the flag.
static int create_file(void)
{
	int fd = memfd_create("expsh-worker", MFD_CLOEXEC | MFD_EXEC);
	if (fd < 0 && errno == EINVAL)
		return memfd_create("expsh-worker", MFD_CLOEXEC);
	return fd;
}

static struct error *store(struct worker_program *program, const void *code, size_t size)
{
	program->fd = create_file();
	if (program->fd < 0)
		return error_os(errno, "a program in memory is refused");
	// Not /proc/self: a child has closed or replaced the descriptor by the time of its exec.
	program->path = xasprintf("/proc/%d/fd/%d", getpid(), program->fd);
	return file_write_all(program->fd, code, size);
}

// The complaint is the first line that the dynamic loader or sh has printed.
static void explain_failure(struct worker_program *program, const char *complaint)
{
	if (access(LOADER_PATH, F_OK) != 0) {
		program->cause = xstrdup("it has no glibc");
		program->remedy = "Use the built-in collectors there, which need no C library.";
	} else if (strstr(complaint, "GLIBC_")) {
		program->cause =
			xstrdup("its glibc is older than the one that expsh was built for");
		program->remedy =
			"The built-in collectors work there. For plugins on glibc 2.28 or "
			"later, build expsh with --with-agent-sysroot.";
	} else {
		program->cause = xasprintf("their worker does not start (%s)", complaint);
		program->remedy =
			"The built-in collectors work there. Plugins need glibc, and permission "
			"to run a program from memory.";
	}
}

static struct error *try_running(struct worker_program *program)
{
	cleanup_free char *command = xasprintf("exec %s --check", program->path);
	struct child child = { 0 };
	TRY(child_start(&child, command));
	if (child_finish(&child, clock_now() + TRIAL_TIME) != 0) {
		const char *errors = buffer_text(&child.errors);
		cleanup_free char *complaint = xstrndup(errors, strcspn(errors, "\n"));
		explain_failure(program, complaint);
	}
	child_clear(&child);
	return NULL;
}

struct worker_program *worker_program_new(const void *code, size_t size)
{
	struct worker_program *program = NEW(struct worker_program, .fd = -1);
	cleanup_error struct error *err = store(program, code, size);
	if (!err)
		err = try_running(program);
	if (err)
		explain_failure(program, err->message);
	return program;
}

struct error *worker_program_check(const struct worker_program *program)
{
	if (!program)
		return error_new("the shell has not sent the program that runs plugins");
	if (program->cause)
		return error_new("plugins alone cannot run on this host: %s\n  %s", program->cause,
				 program->remedy);
	return NULL;
}

void worker_program_free(struct worker_program *program)
{
	if (!program)
		return;
	close_at_exit(&program->fd);
	free(program->path);
	free(program->cause);
	free(program);
}
