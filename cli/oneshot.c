// The one-shot form: attach or launch, collect, print the view, save.
#include "cli/oneshot.h"

#include <strings.h>
#include <sys/wait.h>

#include "base/file.h"
#include "cli/actions/attaching.h"
#include "cli/actions/waiting.h"
#include "cli/all_commands.h"
#include "cli/shell/parse.h"
#include "cli/views/profile.h"
#include "collectors/builtin.h"

enum {
	SIGNAL_STATUS = 128
};

struct error *oneshot_prepare(const struct launchline *line, struct invocation *create)
{
	cleanup_words struct words words = { 0 };
	words_add(&words, "expCreate", false);
	words_add(&words, "-vrunning", false);
	array_each(word, line->words.items, line->words.count)
		words_add(&words, *word, false);
	TRY(parse_command(all_commands, &words, create));

	struct targets *targets = &create->targets;
	if (!create->operands.count)
		return error_new("name a collector, such as %s", builtin_default(USE_EXAMPLE));
	if (!targets->count)
		array_push(targets->items, targets->count, { 0 });
	bool needs_process = line->program;
	array_each(operand, create->operands.items, create->operands.count) {
		const struct expsh_collector *builtin = builtin_collector(operand->text);
		needs_process |= builtin && !builtin->for_hosts;
	}
	if (!needs_process)
		return NULL;
	array_each(target, targets->items, targets->count) {
		bool has_process = target_names_processes(target) || target->program.count;
		if (has_process && line->program)
			return error_new("either attach to processes or launch a program after --, "
					 "not both");
		if (!has_process && !line->program)
			return error_new("name a process with -p or -n, or a program after --");
		for (char **argument = line->program; argument && *argument; argument++)
			strings_add(&target->program, *argument);
	}
	return NULL;
}

static char *choose_file(const struct launchline *line)
{
	if (line->output)
		return xstrdup(line->output);
	char stamp[32];
	strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S", localtime(&(time_t){ time(NULL) }));
	char *path = xasprintf("expsh-%s.expdb", stamp);
	for (int i = 2; !access(path, F_OK); i++) {
		free(path);
		path = xasprintf("expsh-%s-%d.expdb", stamp, i);
	}
	return path;
}

static bool holds_launched_process(const struct experiment *experiment)
{
	array_each(member, experiment->members.items, experiment->members.count)
		if ((*member)->launched && (*member)->state == MEMBER_ATTACHED)
			return true;
	return false;
}

// Lets attached processes go, and says what becomes of a launched program that still runs.
static struct error *release(struct shell *shell, const struct launchline *line,
			     struct experiment *experiment)
{
	bool still_runs = holds_launched_process(experiment);
	bool ends_program = !line->leave_running && !shell->loop.terminated;
	TRY(shell_release(experiment, false, ends_program));
	if (still_runs && ends_program)
		console_note(&shell->console,
			     "The program was still running, and expsh has ended it. "
			     "With --leave-running it would run on.");
	else if (still_runs)
		console_note(&shell->console, "The program runs on by itself.");
	return NULL;
}

static struct error *collect(struct shell *shell, const struct launchline *line)
{
	struct experiment *experiment = shell_focused(shell);
	// People see the warnings now. In JSON, they go with the first view.
	if (!shell->console.json) {
		array_each(warning, shell->fleet.warnings.items, shell->fleet.warnings.count)
			fleet_warn_now(&shell->fleet, "%s", *warning);
		strings_clear(&shell->fleet.warnings);
	}
	cleanup_free char *attached = describe_attached(experiment);
	bool is_open_ended = !line->program && !line->duration;
	if (is_open_ended && !strcmp(runstate_name(experiment), "waiting"))
		console_note(&shell->console, "expsh is %s; Ctrl-C ends it.", attached);
	else if (is_open_ended)
		console_note(&shell->console, "Collecting from %s; Ctrl-C ends it.", attached);
	cleanup_call struct invocation waiting = { .shell = shell };
	array_push(waiting.experiments, waiting.experiment_count, experiment);
	TRY(await_stop(&waiting, line->duration ? clock_now() + line->duration : NEVER));
	shell->loop.cancelled = false;
	if (shell->loop.terminated && unattended_goes_on(experiment))
		return NULL;
	return release(shell, line, experiment);
}

static struct error *show_and_save(struct shell *shell, const char *path)
{
	const struct experiment *experiment = shell_focused(shell);
	cleanup_call struct invocation saving = { 0 };
	cleanup_error struct error *unsaved = NULL;
	if (!store_is_saved(experiment->store))
		unsaved = shell_call(shell, "expSave", &(struct strings){ (char *[]){ "-f" }, 1 },
				     path, &saving);
	array_each(collector, experiment->collectors, experiment->collector_count) {
		cleanup_call struct invocation viewing = { 0 };
		// A collector's name stands for its first view, unless it is the word for all
		// readings.
		bool is_reserved = !strcmp((*collector)->name, VIEW_OF_ALL_READINGS);
		const char *name = is_reserved ? (*collector)->views->name : (*collector)->name;
		cleanup_free char *view = xasprintf("%s%s", name, shell->console.json ? "" : "20");
		TRY(shell_call(shell, "expView", NULL, view, &viewing));
		console_reply(&shell->console, &viewing, &shell->fleet.warnings);
		strings_clear(&shell->fleet.warnings);
	}
	if (!unsaved)
		console_note(&shell->console, "Saved in %s", path);
	return take_ptr(unsaved);
}

// Fails if the file of -o could not be written, so that the user learns of it before collecting.
static struct error *check_output(const char *path)
{
	if (!access(path, F_OK))
		return error_new("%s exists\n  Choose another name with -o.", path);
	cleanup_draft struct draft *draft = NULL;
	return draft_open(path, false, &draft);
}

static bool asks_for_unattended(const struct invocation *create)
{
	array_each(param, create->params.items, create->params.count)
		if (!strncasecmp(param->text, "unattended=", strlen("unattended=")))
			return true;
	return false;
}

static struct error *run_steps(struct shell *shell, const struct launchline *line,
			       struct invocation *create)
{
	cleanup_free char *path = choose_file(line);
	if (line->output)
		TRY(check_output(path));
	if (line->output || asks_for_unattended(create))
		create->file = path;
	TRY(create->command->run(create));
	bool is_unattended = shell_focused(shell)->unattended.record.key;
	if (is_unattended && !line->program && !line->duration) {
		console_reply(&shell->console, create, &shell->fleet.warnings);
		strings_clear(&shell->fleet.warnings);
		return NULL;
	}
	TRY(collect(shell, line));
	return show_and_save(shell, path);
}

int oneshot_run(struct shell *shell, const struct launchline *line, struct invocation *create,
		enum ending *ending)
{
	shell->console.chatter_aside = true;
	create->shell = shell;
	*ending = END_ABRUPTLY;
	if (!shell_report(shell, &(struct origin){ .stops = true }, attaching_check(create)))
		return EXIT_USAGE;
	struct error *err = run_steps(shell, line, create);
	*ending = err ? END_ABRUPTLY : END_NORMALLY;
	if (!shell_report(shell, &(struct origin){ .stops = true }, err))
		return EXIT_FAILURE;
	int status = members_exit_status(shell_focused(shell));
	if (status < 0)
		return EXIT_SUCCESS;
	if (WIFEXITED(status))
		return WEXITSTATUS(status);
	return SIGNAL_STATUS + WTERMSIG(status);
}
