// The shell: its state, the running of one command, and its end.
#include "cli/shell/shell.h"

#include <fcntl.h>
#include <malloc.h>
#include <strings.h>

#include "base/file.h"
#include "cli/experiment/runstate.h"
#include "cli/shell/local.h"
#include "cli/shell/parse.h"
#include "cli/shell/prompt.h"
#include "db/schema.h"

// The shell's copies of its standard streams start here, clear of the descriptors 3 to 5 on which
// the local agent gets them.
enum {
	SPARE_DESCRIPTOR = 10
};

// Blocks from this size on go back to the system when they are freed.
enum {
	LARGE_BLOCK = 1 << 20
};

void shell_init(struct shell *shell)
{
	// Left to itself, glibc raises these thresholds with the largest block that was freed. Each
	// worker thread then keeps that much at the top of its heap, out of malloc_trim's reach.
	mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK);
	mallopt(M_TRIM_THRESHOLD, LARGE_BLOCK);
	struct fleet *fleet = &shell->fleet;
	// A launched program must not print among JSON.
	int output = shell->console.json ? STDERR_FILENO : STDOUT_FILENO;
	const int streams[] = { STDIN_FILENO, output, STDERR_FILENO };
	for (size_t i = 0; i < LENGTH(streams); i++)
		fleet->transport.streams[i] = fcntl(streams[i], F_DUPFD_CLOEXEC, SPARE_DESCRIPTOR);
	loop_init(&shell->loop);
	shell->loop.on_progress = console_on_progress;
	shell->loop.context = &shell->console;
	shell->console.terminal_taken = &fleet->transport.asking;
	fleet->loop = &shell->loop;
	fleet->listener = (struct listener){ .on_event = console_on_event,
					     .on_output = console_on_output,
					     .context = &shell->console };
	fleet_init(fleet);
	workspace_init(&shell->workspace, fleet);
}

struct experiment *shell_focused(const struct shell *shell)
{
	return experiment_find(&shell->workspace, shell->focus);
}

static struct error *choose_experiments(struct shell *shell, struct invocation *call)
{
	const struct workspace *workspace = &shell->workspace;
	unsigned takes = call->command->takes;
	if (!(takes & (TAKES_EXPERIMENT | TAKES_ANY_EXPERIMENT)))
		return NULL;
	call->experiment = experiment_find(workspace, call->experiment_id ?: shell->focus);
	if (!call->experiment && call->experiment_id)
		return error_new(
			"there is no experiment %u\n  list -v exp shows those that are open.",
			call->experiment_id);
	array_each(experiment, workspace->experiments, workspace->experiment_count)
		if (call->all || *experiment == call->experiment)
			array_push(call->experiments, call->experiment_count, *experiment);
	return takes & TAKES_EXPERIMENT ? call_require_experiment(call) : NULL;
}

static struct error *run_body(struct shell *shell, struct invocation *call)
{
	TRY(choose_experiments(shell, call));
	shell->console.busy_since = clock_now();
	console_forget_warnings(&shell->console);
	struct error *err = call->command->run(call);
	shell->console.busy_since = 0;
	console_end_progress(&shell->console);
	fleet_sum_up(&shell->fleet);
	return err;
}

struct error *shell_call(struct shell *shell, const char *name, const struct strings *options,
			 const char *literal, struct invocation *call)
{
	cleanup_words struct words words = { 0 };
	words_add(&words, name, false);
	for (size_t i = 0; options && i < options->count; i++)
		words_add(&words, options->items[i], false);
	if (literal)
		words_add(&words, literal, true);
	call->shell = shell;
	TRY(parse_command(shell->commands, &words, call));
	return run_body(shell, call);
}

bool shell_is_interactive(const struct shell *shell)
{
	return shell->prompt && !shell->depth;
}

struct error *shell_check_output(const struct shell *shell, const char *path)
{
	array_each(experiment, shell->workspace.experiments, shell->workspace.experiment_count)
		if (store_is_file((*experiment)->store, path))
			return error_new("%s is the file of experiment %u", path,
					 (*experiment)->id);
	if (schema_is_database(path))
		return error_new("%s is a database, and is not written over", path);
	return NULL;
}

struct error *shell_open_output(const struct shell *shell, const char *typed, FILE **ret)
{
	cleanup_free char *path = file_expand_home(typed);
	TRY(shell_check_output(shell, path));
	*ret = fopen(path, "ae");
	if (!*ret)
		return error_os(errno, "cannot write %s", path);
	return NULL;
}

// The file is opened first, so that nothing is done whose reply would be lost, but emptied last.
static struct error *run_redirected(struct shell *shell, struct invocation *call)
{
	cleanup_fclose FILE *file = NULL;
	TRY(shell_open_output(shell, call->output_path, &file));
	cleanup_buffer struct buffer text = { 0 };
	struct buffer *outer = shell->console.diverted;
	shell->console.diverted = &text;
	cleanup_error struct error *err = run_body(shell, call);
	if (!err)
		console_text(&shell->console, call);
	shell->console.diverted = outer;
	if (err && !text.size)
		return take_ptr(err);
	if (!call->appends && ftruncate(fileno(file), 0) && errno != EINVAL)
		return error_os(errno, "cannot write %s", call->output_path);
	struct error *unwritten = file_write_all(fileno(file), buffer_text(&text), text.size);
	return error_first(take_ptr(err), error_wrap(unwritten, "%s", call->output_path));
}

static struct error *run_line(struct shell *shell, const char *line,
			      const struct strings *arguments)
{
	cleanup_words struct words words = { 0 };
	cleanup_call struct invocation call = { .shell = shell };
	const char *start = line + strspn(line, " \t");
	if (*start == '!') {
		TRY(local_run(shell, start + 1, arguments));
	} else {
		struct syntax syntax = { .arguments = arguments, .commands = shell->commands };
		TRY(words_split(line, &syntax, &words));
		if (!words.count)
			return NULL;
		TRY(parse_command(shell->commands, &words, &call));
		TRY(call.output_path ? run_redirected(shell, &call) : run_body(shell, &call));
	}
	if (!shell->depth)
		recorder_note_command(shell, start, &words, &call);
	console_reply(&shell->console, &call, &shell->fleet.warnings);
	console_clear_reply(&call);
	return NULL;
}

bool shell_report(struct shell *shell, const struct origin *origin, struct error *err)
{
	if (err)
		console_error(&shell->console, origin, err, &shell->fleet.warnings);
	strings_clear(&shell->fleet.warnings);
	array_each(experiment, shell->workspace.experiments, shell->workspace.experiment_count)
		runstate_after_command(*experiment);
	if (err)
		shell->failures++;
	if (!shell->depth) // Ctrl-C ends all of a playBack
		shell->loop.cancelled = shell->loop.terminated;
	bool ok = !err;
	error_free(err);
	return ok;
}

bool shell_run_line(struct shell *shell, const struct origin *origin,
		    const struct strings *arguments)
{
	const char *start = origin->text + strspn(origin->text, " \t");
	if (*start && *start != '#') {
		console_log_command(&shell->console, start);
		if (!shell->depth) {
			strings_add(&shell->history, start);
			recorder_note_wait(shell);
		}
	}
	const struct origin *outer = shell->console.nested;
	shell->console.nested = shell->depth ? origin : NULL;
	struct error *err = run_line(shell, origin->text, arguments);
	if (err && shell->depth && origin->stops) // playBack fails with it
		shell->nested_failure = error_wrap(err, "%s:%zu", origin->file, origin->line);
	bool ok = !shell->nested_failure && shell_report(shell, origin, err);
	shell->console.nested = outer;
	// Each worker thread's heap would otherwise stay as large as its largest view.
	malloc_trim(0);
	return ok;
}

bool shell_confirm(struct shell *shell, const char *question)
{
	if (!shell_is_interactive(shell))
		return true;
	cleanup_free char *text = xasprintf("%s [y/N] ", question);
	cleanup_free char *answer = prompt_ask(shell->prompt, text);
	return !answer || !strcasecmp(answer, "y") || !strcasecmp(answer, "yes");
}

struct error *shell_release(struct experiment *experiment, bool kill_attached, bool kill_launched)
{
	struct error *err = jobs_suspend(experiment, &(struct targets){ 0 });
	cleanup_members struct members to_end = { 0 };
	cleanup_members struct members to_release = { 0 };
	array_each(each, experiment->members.items, experiment->members.count) {
		struct member *member = *each;
		if (member->state != MEMBER_ATTACHED)
			continue;
		bool kills = member->launched ? kill_launched : kill_attached;
		if (kills)
			array_push(to_end.items, to_end.count, member);
		else
			array_push(to_release.items, to_release.count, member);
	}
	if (to_end.count)
		err = error_first(err, members_release(experiment, &to_end, true));
	if (to_release.count)
		err = error_first(err, members_release(experiment, &to_release, false));
	if (experiment->unattended.is_followed)
		err = error_first(err, unattended_end(experiment));
	return err;
}

// Releases the processes, unless the agents are to go on collecting from them.
static struct error *leave(struct shell *shell, struct experiment *experiment, bool kill_launched)
{
	if (!experiment->unattended.is_followed || !unattended_goes_on(experiment))
		return shell_release(experiment, false, kill_launched);
	cleanup_free char *duration = duration_format(experiment->unattended.record.terms.duration);
	console_note(&shell->console,
		     "Experiment %u goes on unattended for up to %s.\n"
		     "  Open %s again, and expEnable fetches the data; expDetach also ends it.",
		     experiment->id, duration, store_path(experiment->store));
	return unattended_commit_last(experiment);
}

struct error *shell_close_experiment(struct shell *shell, struct experiment *experiment, bool kill)
{
	const struct workspace *workspace = &shell->workspace;
	struct error *err =
		kill ? shell_release(experiment, true, true) : leave(shell, experiment, false);
	err = error_first(err, experiment_close(experiment, true));
	if (!workspace->experiment_count)
		shell->focus = 0;
	else if (!shell_focused(shell))
		shell->focus = workspace->experiments[workspace->experiment_count - 1]->id;
	return err;
}

static void end_experiment(struct shell *shell, struct experiment *experiment, enum ending ending)
{
	bool keeps = ending == END_ABRUPTLY && experiment_has_unsaved_data(experiment);
	struct error *err = leave(shell, experiment, ending == END_NORMALLY);
	if (keeps)
		console_note(&shell->console, "The unsaved data of experiment %u is kept in %s",
			     experiment->id, store_path(experiment->store));
	cleanup_error struct error *failure =
		error_first(experiment_close(experiment, !keeps), err);
	if (failure) {
		console_note(&shell->console, "expsh: %s", failure->message);
		shell->failures++;
	}
}

void shell_end_experiments(struct shell *shell, enum ending ending)
{
	shell->loop.cancelled = false;
	shell->console.busy_since = clock_now();
	while (shell->workspace.experiment_count)
		end_experiment(shell, shell->workspace.experiments[0], ending);
}

void shell_close(struct shell *shell)
{
	fleet_close(&shell->fleet);
	workspace_clear(&shell->workspace);
	console_end_progress(&shell->console);
	loop_close(&shell->loop);
	console_forget_warnings(&shell->console);
	strings_clear(&shell->history);
	fclose_at_exit(&shell->recorder.file);
	fclose_at_exit(&shell->console.log);
}
