// Connects this terminal to the one at which an agent runs gdb.
#include "cli/actions/remote_terminal.h"

#include <sys/ioctl.h>
#include <termios.h>

#include "cli/fleet/fanout.h"

static Wire__Terminal measure_window(void)
{
	struct winsize size = { 0 };
	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	return *BODY(Terminal, terminal, .rows = size.ws_row, .columns = size.ws_col);
}

// Returns false if this terminal has gone.
static bool send_keys(struct host *host)
{
	uint8_t typed[BUFSIZ];
	ssize_t size = read(STDIN_FILENO, typed, sizeof(typed));
	if (size > 0)
		host_send(host, MESSAGE(TERMINAL, terminal,
					BODY(Terminal, terminal, .data = { size, typed })));
	return size > 0;
}

static void relay(struct shell *shell, struct host *host, const struct fanout *running,
		  Wire__Terminal window)
{
	struct watch *keys = watch_start(&shell->loop, STDIN_FILENO);
	while (running->pending && !shell->loop.terminated) {
		if (watch_turn(keys) && !send_keys(host))
			break;
		Wire__Terminal now = measure_window();
		if (now.rows != window.rows || now.columns != window.columns)
			host_send(host, MESSAGE(TERMINAL, terminal, &now));
		window = now;
	}
	watch_stop(keys);
}

struct error *remote_terminal_run(struct shell *shell, struct host *host, Wire__Debugger *request)
{
	Wire__Terminal window = measure_window();
	request->window = &window;
	request->terminal_type = getenv("TERM") ?: "dumb";
	// Every key goes to gdb, Ctrl-C too. The shell's own notices still need their newlines.
	struct termios before, raw;
	tcgetattr(STDIN_FILENO, &before);
	raw = before;
	cfmakeraw(&raw);
	raw.c_oflag = before.c_oflag;
	tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);

	cleanup_fanout struct fanout *running = fanout_new(&shell->fleet);
	shell->workspace.terminal_host = host;
	fanout_send(running, host, MESSAGE(DEBUGGER, debugger, request), NULL);
	relay(shell, host, running, window);
	shell->workspace.terminal_host = NULL;
	tcsetattr(STDIN_FILENO, TCSADRAIN, &before);
	request->window = NULL;
	if (running->pending)
		return error_new("the terminal has gone");
	return fanout_outcome(running, &shell->fleet.warnings);
}
