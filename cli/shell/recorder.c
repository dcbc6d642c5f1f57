// Writes the commands that succeed to a file.
#include "cli/shell/recorder.h"

#include "cli/experiment/runstate.h"
#include "cli/shell/shell.h"

static void put_line(struct shell *shell, const char *line)
{
	FILE *file = shell->recorder.file;
	if (fprintf(file, "%s\n", line) >= 0 && !fflush(file))
		return;
	strings_addf(&shell->fleet.warnings,
		     "recording has ended, as its file cannot be written: %s", strerror(errno));
	fclose(take_ptr(shell->recorder.file));
}

void recorder_note_wait(struct shell *shell)
{
	struct recorder *recorder = &shell->recorder;
	const struct experiment *focused = shell_focused(shell);
	if (!recorder->file || !recorder->ended_at || !focused)
		return;
	if (runstate_reason(focused)) {
		recorder->ended_at = 0;
		put_line(shell, "wait");
		return;
	}
	int64_t now = clock_now();
	cleanup_free char *line = xasprintf("wait %jdms", (now - recorder->ended_at) / MILLISECOND);
	recorder->ended_at = now;
	put_line(shell, line);
}

void recorder_note_command(struct shell *shell, const char *line, const struct words *words,
			   const struct invocation *call)
{
	const char *name = call->command ? call->command->name : "";
	if (!shell->recorder.file)
		return;
	bool is_typed = shell_is_interactive(shell);
	bool goes = is_typed && !strcmp(name, "expGo");
	// On replay, a $ must not be expanded, and an added & must not land in a comment.
	bool needs_rewriting = call->command && (strchr(line, '$') || goes);
	cleanup_free char *text =
		needs_rewriting ? words_join(words, call->command->keyword) : xstrdup(line);
	cleanup_free char *whole = xasprintf("%s%s", text, goes && !call->background ? " &" : "");
	if (strcmp(name, "record") != 0)
		put_line(shell, whole);
	const struct experiment *focused = shell_focused(shell);
	const char *reason = focused ? runstate_reason(focused) : NULL;
	bool runs = focused && !strcmp(runstate_name(focused), "running");
	bool has_just_stopped = reason && strcmp(reason, "paused") != 0 && shell->recorder.ended_at;
	shell->recorder.ended_at = is_typed && (goes || runs || has_just_stopped) ? clock_now() : 0;
}
