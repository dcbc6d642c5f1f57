// The program that runs plugins.
#include "hostd/collect/worker_program.h"

#include "base/child.h"
#include "base/clock.h"
#include "config.h"

#define TRIAL_TIME (10 * SECOND)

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
	cleanup_free char *command = xasprintf("exec %s --check", program->file->path);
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
	struct worker_program *program = NEW(struct worker_program, 0);
	cleanup_error struct error *err =
		memory_program_new("expsh-worker", code, size, &program->file);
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
	memory_program_free(program->file);
	free(program->cause);
	free(program);
}
