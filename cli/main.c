// expsh: reads its launch line, and runs the prompt, a script or the one-shot form.
#include <fcntl.h>
#include <locale.h>

#include "cli/actions/probe_ticks.h"
#include "cli/all_commands.h"
#include "cli/fleet/host.h"
#include "cli/gui/gui.h"
#include "cli/oneshot.h"
#include "cli/shell/prompt.h"
#include "cli/shell/script.h"
#include "config.h"
#include "db/unsaved.h"

enum {
	SIGNAL_STATUS = 128,
	LEFTOVERS_NAMED = 5
};

static void mention_leftovers(struct shell *shell, const struct strings *being_opened)
{
	array_each(path, being_opened->items, being_opened->count)
		if (unsaved_is_leftover(*path))
			return;
	cleanup_strings struct strings paths = { 0 };
	unsaved_list_leftovers(&paths);
	if (!paths.count)
		return;
	console_note(&shell->console,
		     "An earlier expsh left unsaved data. Open it with expsh FILE, or delete it:");
	size_t first = paths.count - MIN(paths.count, LEFTOVERS_NAMED);
	if (first)
		console_note(&shell->console, "  (%zu older file%s beside these)", first,
			     plural(first));
	for (size_t i = first; i < paths.count; i++)
		console_note(&shell->console, "  %s", paths.items[i]);
}

static bool restore(struct shell *shell, const char *path)
{
	cleanup_call struct invocation call = { 0 };
	return shell_report(shell, &(struct origin){ .stops = true },
			    shell_call(shell, "expRestore", NULL, path, &call));
}

static bool run_doctor(struct shell *shell, const struct strings *targets)
{
	cleanup_call struct invocation call = { 0 };
	if (!shell_report(shell, &(struct origin){ .stops = true },
			  shell_call(shell, "doctor", targets, NULL, &call)))
		return false;
	console_reply(&shell->console, &call, &shell->fleet.warnings);
	hash_each(host, shell->fleet.hosts)
		if (host->state != HOST_UP)
			shell->failures++;
	return true;
}

static bool run_commands(struct shell *shell, const struct launchline *line, int script)
{
	array_each(path, line->experiments.items, line->experiments.count)
		if (!restore(shell, *path))
			return false;
	if (line->mode == MODE_DOCTOR)
		return run_doctor(shell, &line->words);
	if (line->mode == MODE_COMMANDS)
		return script_run_texts(shell, &line->commands);
	if (line->mode == MODE_SCRIPT)
		return script_run(shell, script, &line->script);
	if (!isatty(STDIN_FILENO))
		return script_run(shell, STDIN_FILENO,
				  &(struct strings){ (char *[]){ "stdin" }, 1 });
	if (!shell->console.json)
		console_note(&shell->console,
			     "expsh " PACKAGE_VERSION ". help lists the commands.");
	prompt_run(shell);
	return true;
}

static int run(struct launchline *line, struct invocation *create, int script)
{
	bool at_terminal = isatty(STDIN_FILENO);
	bool is_one_shot = line->mode == MODE_ONE_SHOT;
	struct gui gui = { 0 };
	struct shell shell = { .commands = all_commands,
			       .gui = &gui,
			       .console.json = line->json,
			       .keep_going = line->keep_going };
	shell.fleet.silence = line->silence;
	shell.fleet.direct_input = shell.fleet.direct_output = is_one_shot;
	shell.fleet.transport = (struct transport){
		.ssh_config = line->ssh_config,
		.launcher = line->launcher,
		.may_ask_secrets = at_terminal,
		.may_ask_trust =
			at_terminal && line->mode != MODE_SCRIPT && line->mode != MODE_COMMANDS,
	};
	line->launcher = (struct strings){ 0 };
	shell_init(&shell);
	mention_leftovers(&shell, &line->experiments);

	enum ending ending = END_ABRUPTLY;
	int status = 0;
	if (is_one_shot)
		status = oneshot_run(&shell, line, create, &ending);
	else if (run_commands(&shell, line, script) && !shell.loop.terminated)
		ending = END_NORMALLY;
	shell_end_experiments(&shell, ending);
	ticks_stop_all(&shell);
	gui_close(&gui);
	shell_close(&shell);
	if (shell.loop.terminated)
		return SIGNAL_STATUS + shell.loop.terminated;
	if (status)
		return status;
	return shell.failures ? EXIT_FAILURE : EXIT_SUCCESS;
}

static struct error *open_script(const char *path, int *ret)
{
	*ret = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
	if (*ret < 0)
		return error_os(errno, "cannot open the script %s", path);
	return NULL;
}

int main(int argc, char **argv)
{
	setlocale(LC_CTYPE, "");
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN); // the write fails instead, and that is reported
	signal(SIGCHLD, SIG_DFL);
	srandom(clock_now() ^ getpid());

	cleanup_launchline struct launchline line = { .silence = DEFAULT_SILENCE };
	cleanup_call struct invocation create = { 0 };
	cleanup_close int script = -1;
	cleanup_error struct error *err = launchline_parse(argc, argv, &line);
	if (!err && line.mode == MODE_ONE_SHOT)
		err = oneshot_prepare(&line, &create);
	if (!err && line.mode == MODE_SCRIPT)
		err = open_script(line.script.items[0], &script);
	if (err) {
		cleanup_free char *safe = text_for_terminal(err->message, true);
		fprintf(stderr, "expsh: %s\nTry expsh --help.\n", safe);
		return EXIT_USAGE;
	}
	if (line.mode == MODE_HELP || line.mode == MODE_VERSION) {
		fputs(line.mode == MODE_HELP ? launchline_usage : "expsh " PACKAGE_VERSION "\n",
		      stdout);
		return 0;
	}
	return run(&line, &create, script);
}
