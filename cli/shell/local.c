// Runs commands of this machine: !command, and the pager.
#include "cli/shell/local.h"

#include <sys/mman.h>

#include "base/file.h"

struct child {
	uv_process_t process;
	int64_t status;
	int signal;
	bool closed;
};

static void on_closed(uv_handle_t *handle)
{
	((struct child *)handle)->closed = true;
}

static void on_ended(uv_process_t *process, int64_t status, int signal)
{
	struct child *child = (struct child *)process;
	child->status = status;
	child->signal = signal;
	uv_close((uv_handle_t *)process, on_closed);
}

static void await_child(struct shell *shell, struct child *child)
{
	bool was_signalled = false;
	while (!child->closed) {
		// At a terminal, Ctrl-C reaches the command by itself.
		bool must_end = shell->loop.cancelled && (!shell->prompt || shell->loop.terminated);
		if (must_end && !was_signalled && uv_is_active((uv_handle_t *)&child->process))
			was_signalled = uv_process_kill(&child->process, SIGTERM) == 0;
		loop_turn(&shell->loop, NEVER);
	}
}

static struct error *run(struct shell *shell, const char *command, const struct strings *arguments,
			 int input)
{
	cleanup_strings struct strings words = { 0 };
	strings_add(&words, "/bin/sh");
	strings_add(&words, "-c");
	strings_add(&words, command);
	if (arguments)
		array_each(argument, arguments->items, arguments->count)
			strings_add(&words, *argument);
	cleanup_free char **argv = strings_vector(&words);
	// The command must not read the rest of a script, or print among JSON.
	uv_stdio_container_t streams[] = {
		{ shell->prompt ? UV_INHERIT_FD : UV_IGNORE, .data.fd = input },
		{ UV_INHERIT_FD, .data.fd = shell->console.json ? STDERR_FILENO : STDOUT_FILENO },
		{ UV_INHERIT_FD, .data.fd = STDERR_FILENO },
	};
	uv_process_options_t options = { .exit_cb = on_ended,
					 .file = argv[0],
					 .args = argv,
					 .stdio = streams,
					 .stdio_count = LENGTH(streams) };
	struct child child = { 0 };
	int code = uv_spawn(&shell->loop.uv, &child.process, &options);
	if (code)
		uv_close((uv_handle_t *)&child.process, on_closed);
	await_child(shell, &child);
	if (code)
		return error_os(-code, "cannot run %s", argv[0]);
	if (child.signal)
		return error_new("the command was ended by signal %d", child.signal);
	if (child.status)
		return error_new("the command exited with status %jd", child.status);
	return NULL;
}

struct error *local_run(struct shell *shell, const char *command, const struct strings *arguments)
{
	return run(shell, command, arguments, STDIN_FILENO);
}

bool local_page(struct shell *shell, const struct buffer *text)
{
	cleanup_close int fd = memfd_create("view", MFD_CLOEXEC);
	cleanup_error struct error *err = file_write_all(fd, buffer_text(text), text->size);
	if (err)
		return false;
	lseek(fd, 0, SEEK_SET);
	err = run(shell, "export LESS=${LESS-RFX}; { eval \"${PAGER:-less}\"; } 2>/dev/null", NULL,
		  fd);
	return !err;
}
