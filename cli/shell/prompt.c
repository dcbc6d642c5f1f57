// The prompt: readline, driven from the event loop.
#include "cli/shell/prompt.h"

#include <fcntl.h>
#include <stdio.h>

#include <readline/history.h>
#include <readline/readline.h>

#include "base/file.h"
#include "cli/experiment/runstate.h"
#include "cli/shell/complete.h"

enum {
	HISTORY_LINES = 5000
};

struct prompt {
	struct shell *shell;
	struct watch *watch;
	uv_signal_t resized, continued;
	char *history_path;
	const char *question; // in place of the usual prompt
	char *line;
	bool has_line, interrupted;
};

// readline's callbacks carry no context.
static struct prompt *active;

static char *make_text(const struct prompt *prompt)
{
	const struct experiment *focused = shell_focused(prompt->shell);
	if (prompt->question)
		return xstrdup(prompt->question);
	return focused ? xasprintf("expsh [%u %s]> ", focused->id, runstate_name(focused))
		       : xstrdup("expsh> ");
}

void prompt_hide(struct prompt *prompt)
{
	(void)prompt;
	rl_clear_visible_line();
	fflush(rl_outstream);
}

void prompt_show(struct prompt *prompt)
{
	cleanup_free char *text = make_text(prompt);
	if (!RL_ISSTATE(RL_STATE_ISEARCH | RL_STATE_NSEARCH | RL_STATE_NUMERICARG))
		rl_set_prompt(text);
	rl_forced_update_display();
}

static void on_line(char *line)
{
	active->line = line;
	active->has_line = true;
	rl_callback_handler_remove();
}

static void on_terminal_changed(uv_signal_t *handle, int number)
{
	const struct prompt *prompt = handle->data;
	if (!prompt->shell->console.prompt) {
		rl_reset_screen_size();
	} else if (number == SIGWINCH) {
		rl_resize_terminal();
	} else { // after Ctrl-Z, the user's own shell has set the terminal its way
		rl_deprep_terminal();
		rl_prep_terminal(1);
		rl_forced_update_display();
	}
}

static void drop_line(struct prompt *prompt)
{
	rl_free_line_state();
	rl_callback_sigcleanup();
	rl_point = rl_end;
	rl_redisplay();
	fputs("^C\n", rl_outstream);
	rl_callback_handler_remove();
	prompt->line = prompt->shell->loop.terminated ? NULL : xstrdup("");
	prompt->has_line = true;
	prompt->interrupted = true;
}

char *prompt_ask(struct prompt *prompt, const char *question)
{
	struct shell *shell = prompt->shell;
	prompt->question = question;
	prompt->has_line = false;
	prompt->interrupted = false;
	cleanup_free char *text = make_text(prompt);
	if (shell->console.mid_line)
		fputc('\n', rl_outstream);
	shell->console.mid_line = false;
	rl_callback_handler_install(text, on_line);
	while (!prompt->has_line) {
		shell->console.prompt = prompt;
		bool readable = watch_turn(prompt->watch);
		if (shell->loop.cancelled)
			drop_line(prompt);
		else if (readable)
			rl_callback_read_char();
		shell->loop.cancelled = shell->loop.terminated;
	}
	shell->console.prompt = NULL;
	return take_ptr(prompt->line);
}

static char **complete(const char *word, int start, int end)
{
	(void)end;
	cleanup_free char *before = xstrndup(rl_line_buffer, start);
	cleanup_strings struct strings found = { 0 };
	enum completed completed = complete_word(active->shell, before, word, &found);
	rl_attempted_completion_over = completed != COMPLETED_NOTHING;
	if (!found.count)
		return NULL;
	// The first entry replaces the word: all that the others have in common.
	size_t common = strlen(found.items[0]);
	array_each(match, found.items, found.count)
		while (strncmp(*match, found.items[0], common) != 0)
			common--;
	rl_completion_suppress_append =
		completed == COMPLETED_EXPRESSION || ends_with(found.items[0], "=");
	char **matches = xcalloc(found.count + 2, sizeof(char *));
	matches[0] = common < strlen(word) ? xstrdup(word) : xstrndup(found.items[0], common);
	if (found.count > 1)
		for (size_t i = 0; i < found.count; i++)
			matches[i + 1] = xstrdup(found.items[i]);
	return matches;
}

static void start_history(struct prompt *prompt)
{
	cleanup_free char *folder = file_state_folder();
	prompt->history_path = xasprintf("%s/history", folder);
	error_free(file_make_folders(folder));
	cleanup_close int created =
		open(prompt->history_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	using_history();
	history_truncate_file(prompt->history_path, HISTORY_LINES);
	read_history(prompt->history_path);
	for (HIST_ENTRY **entry = history_list(); entry && *entry; entry++)
		strings_add(&prompt->shell->history, (*entry)->line);
}

// Appends the line to the history file at once, so that it is kept however the shell ends.
static void remember(const struct prompt *prompt, const char *line)
{
	const HIST_ENTRY *last = history_get(history_base + history_length - 1);
	if (!line[strspn(line, " \t")] || (last && !strcmp(last->line, line)))
		return;
	add_history(line);
	append_history(1, prompt->history_path);
}

// What was pasted may be several commands.
static void run_lines(struct prompt *prompt, char *lines)
{
	struct shell *shell = prompt->shell;
	cleanup_buffer struct buffer command = { 0 };
	struct continuation continuation = { 0 };
	while (!shell->exiting && !shell->loop.terminated) {
		cleanup_free char *typed = NULL;
		if (!lines) { // the last line ended in a backslash
			typed = prompt_ask(prompt, "> ");
			if (!typed || prompt->interrupted)
				return;
		}
		const char *line = typed ?: strsep(&lines, "\r\n");
		buffer_append(&command, line, strlen(line));
		if (words_continued(&command, &continuation))
			continue;
		cleanup_free char *joined = buffer_take(&command);
		continuation = (struct continuation){ 0 };
		remember(prompt, joined);
		if (!shell_run_line(shell, &(struct origin){ .text = joined }, NULL) || !lines)
			return;
	}
}

static void watch_signal(struct prompt *prompt, uv_signal_t *handle, int number)
{
	uv_signal_init(&prompt->shell->loop.uv, handle);
	handle->data = prompt;
	uv_signal_start(handle, on_terminal_changed, number);
}

void prompt_run(struct shell *shell)
{
	struct prompt prompt = { .shell = shell, .watch = watch_start(&shell->loop, STDIN_FILENO) };
	active = shell->prompt = &prompt;
	rl_readline_name = "expsh";
	rl_outstream = isatty(STDOUT_FILENO) && !shell->console.json ? stdout : stderr;
	rl_catch_signals = rl_catch_sigwinch = rl_change_environment = 0;
	rl_completer_word_break_characters = " \t,;>\"'";
	rl_attempted_completion_function = complete;
	watch_signal(&prompt, &prompt.resized, SIGWINCH);
	watch_signal(&prompt, &prompt.continued, SIGCONT);
	start_history(&prompt);

	while (!shell->exiting && !shell->loop.terminated) {
		cleanup_free char *line = prompt_ask(&prompt, NULL);
		if (line)
			run_lines(&prompt, line);
		else if (!shell->loop.terminated)
			shell_run_line(shell, &(struct origin){ .text = "exit" }, NULL);
	}
	shell->failures = 0; // a typo at the prompt is no reason for the session to have failed
	uv_close((uv_handle_t *)&prompt.resized, NULL);
	uv_close((uv_handle_t *)&prompt.continued, NULL);
	watch_stop(prompt.watch);
	loop_turn(&shell->loop, 0);
	free(prompt.history_path);
	active = shell->prompt = NULL;
}
