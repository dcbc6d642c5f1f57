// Runs gdb at a pseudo-terminal.
#include "hostd/agent/debugger.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "base/child.h"

struct debugger {
	uint64_t request;
	pid_t pid;
	int terminal;	     // the master side, or -1 once gdb has closed the other
	struct buffer typed; // what the terminal has had no room for
};

static struct error *check_installed(void)
{
	struct child child = { 0 };
	TRY(child_start(&child, "command -v gdb"));
	int status = child_finish(&child, clock_now() + 10 * SECOND);
	child_clear(&child);
	if (status)
		return error_new("gdb is not installed there, or is not in $PATH");
	return NULL;
}

static void resize(int terminal, const Wire__Terminal *window)
{
	if (window && window->rows)
		ioctl(terminal, TIOCSWINSZ,
		      &(struct winsize){ .ws_row = window->rows, .ws_col = window->columns });
}

// In a session of its own, the first terminal that gdb opens becomes its controlling one.
static struct error *spawn(const Wire__Debugger *request, const char *terminal, pid_t *ret)
{
	cleanup_free char *type = xasprintf("TERM=%s", request->terminal_type);
	cleanup_free char *pid = xasprintf("%d", request->pid);
	// The stop in which the process is handed over is not gdb's to report.
	char *argv[] = { "env", type, "gdb", "-q", "-iex", "handle SIGSTOP nostop noprint nopass",
			 "-p",	pid,  NULL };
	sigset_t none, all;
	sigemptyset(&none);
	sigfillset(&all);
	posix_spawnattr_t attributes;
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK |
						      POSIX_SPAWN_SETSIGDEF);
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, terminal, O_RDWR, 0);
	posix_spawn_file_actions_adddup2(&actions, STDIN_FILENO, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, STDIN_FILENO, STDERR_FILENO);

	int code = posix_spawnp(ret, argv[0], &actions, &attributes, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return code ? error_os(code, "cannot start gdb") : NULL;
}

static struct error *start(struct agent *agent, const Wire__Message *request)
{
	if (agent->debugger)
		return error_new("gdb is running there already");
	cleanup_close int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
	if (terminal < 0 || unlockpt(terminal))
		return error_os(errno, "cannot open a terminal for gdb");
	if (request->debugger->only_checks)
		return check_installed();
	resize(terminal, request->debugger->window);
	pid_t pid;
	TRY(spawn(request->debugger, ptsname(terminal), &pid));
	agent->debugger = NEW(struct debugger, .request = request->id, .pid = pid,
			      .terminal = take_fd(&terminal));
	return NULL;
}

void debugger_start(struct agent *agent, const Wire__Message *request)
{
	struct error *err = start(agent, request);
	if (err || request->debugger->only_checks)
		agent_reply(agent, request->id, NULL, err);
}

void debugger_on_input(struct agent *agent, const Wire__Terminal *input)
{
	if (!agent->debugger)
		return;
	resize(agent->debugger->terminal, input);
	buffer_append(&agent->debugger->typed, input->data.data, input->data.len);
	debugger_work(agent);
}

int debugger_fd(const struct agent *agent)
{
	return agent->debugger && !agent->shell.out.size ? agent->debugger->terminal : -1;
}

// Returns false if there was nothing to read.
static bool pass_output_on(struct agent *agent)
{
	struct debugger *debugger = agent->debugger;
	uint8_t shown[BUFSIZ];
	ssize_t size = read(debugger->terminal, shown, sizeof(shown));
	if (size > 0)
		channel_send(&agent->shell,
			     MESSAGE(TERMINAL, terminal,
				     BODY(Terminal, terminal, .data = { size, shown })));
	else if (size == 0 || errno == EIO)
		close(take_fd(&debugger->terminal));
	return size > 0;
}

void debugger_work(struct agent *agent)
{
	struct debugger *debugger = agent->debugger;
	if (!debugger)
		return;
	ssize_t written =
		write(debugger->terminal, buffer_text(&debugger->typed), debugger->typed.size);
	if (written > 0)
		buffer_consume(&debugger->typed, written);
	if (debugger_fd(agent) >= 0)
		pass_output_on(agent);
	// gdb closes its terminal as it ends, so the wait is then short.
	if (!waitpid(debugger->pid, NULL, debugger->terminal < 0 ? 0 : WNOHANG))
		return;
	while (debugger->terminal >= 0 && pass_output_on(agent))
		continue;
	agent_reply(agent, debugger->request, NULL, NULL);
	debugger_close(agent);
}

void debugger_close(struct agent *agent)
{
	struct debugger *debugger = take_ptr(agent->debugger);
	if (!debugger)
		return;
	if (debugger->terminal >= 0)
		close(debugger->terminal);
	buffer_clear(&debugger->typed);
	free(debugger);
}
