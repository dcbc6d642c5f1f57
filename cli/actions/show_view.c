// Makes a view for a command, once or live, while the hosts are still served.
#include "cli/actions/show_view.h"

#include <string.h>
#include <sys/param.h>
#include <termios.h>

#include "cli/experiment/members.h"
#include "cli/shell/shell.h"
#include "cli/views/source_text.h"
#include "cli/views/view.h"

#define REFRESH SECOND
enum {
	LINES_BESIDE_ROWS = 4 // a live view's title, header and footer
};

bool show_view_is_brief(const struct invocation *call)
{
	return shell_is_interactive(call->shell) && !call->output_path &&
	       !call->shell->console.json && !call->options['F'].text;
}

struct error *show_view_format(const struct invocation *call, struct table *table)
{
	const struct operand *format = &call->options['F'];
	table->as_csv = format->text;
	table->is_on_terminal = !call->shell->console.diverted && isatty(STDOUT_FILENO);
	if (format->text && strcasecmp(format->text, "csv") != 0)
		return error_at(error_new("%s has only -F csv\n  expExport writes other formats.",
					  call->command->name),
				format->offset);
	return NULL;
}

struct error *show_view_prepare(const struct invocation *arguments, struct experiment *experiment,
				struct profile *ret)
{
	TRY(experiment_flush_all(experiment));
	return view_arguments_parse(arguments, experiment, ret);
}

// Like show_view_prepare, but does not wait for the rows that busy hosts are still summing.
static struct error *prepare_quickly(const struct invocation *arguments,
				     struct experiment *experiment, struct profile *ret)
{
	TRY(experiment_flush_for_view(experiment));
	return view_arguments_parse(arguments, experiment, ret);
}

struct error *show_view_work(struct fleet *fleet, struct profile *profile,
			     struct error *(*work)(void *), void *argument)
{
	struct error *err = loop_work(fleet->loop, "summing", work, argument);
	array_each(warning, profile->warnings.items, profile->warnings.count)
		strings_add_once(&fleet->warnings, *warning);
	return err;
}

static struct error *make(void *argument)
{
	const struct view_job *job = argument;
	return view_make(job->request, job->table);
}

struct error *show_view_make(const struct invocation *arguments, struct experiment *experiment,
			     struct profile *profile, struct table *ret)
{
	struct fleet *fleet = experiment->fleet;
	TRY(show_view_work(fleet, profile, make, &(struct view_job){ profile, ret }));
	if (!profile->shape->needs_source_text)
		return NULL;
	// A host is connected to for this only if the user has named it.
	if (arguments->lists['h'].count && !arguments->is_stored && profile->query.choice_count)
		error_free(fleet_connect(
			fleet, &(struct strings){
				       (char *[]){ (char *)profile->scope.choices->host }, 1 }));
	return source_complete(experiment, profile, ret, &fleet->warnings);
}

static struct error *make_frame(struct invocation *call, const struct invocation *arguments,
				struct table *ret)
{
	cleanup_profile struct profile profile = { .display.is_brief = true,
						   .display.is_for_people = true };
	TRY(prepare_quickly(arguments, call->experiment, &profile));
	size_t height = console_style(stdout).height;
	if (profile.display.is_brief && profile.display.limit)
		profile.display.limit = MAX(height, LINES_BESIDE_ROWS + 1) - LINES_BESIDE_ROWS;
	TRY(show_view_make(arguments, call->experiment, &profile, ret));
	ret->pages = false;
	return NULL;
}

// Serves the hosts until the deadline. Returns false if a key or Ctrl-C is pressed before.
static bool wait_for_next_frame(struct shell *shell, struct watch *keys, int64_t deadline)
{
	do {
		if (watch_turn(keys) || shell->loop.cancelled)
			return false;
	} while (clock_now() < deadline);
	return true;
}

// Shows the view again and again. The last frame stays in the call's table, as the reply.
static struct error *refresh(struct invocation *call, const struct invocation *arguments,
			     struct watch *keys)
{
	struct shell *shell = call->shell;
	while (!shell->loop.cancelled) {
		int64_t next = clock_now() + REFRESH;
		cleanup_table struct table table = { 0 };
		strings_clear(&shell->fleet.warnings);
		cleanup_error struct error *err = make_frame(call, arguments, &table);
		if (err)
			return shell->loop.cancelled ? NULL : take_ptr(err);
		struct table last = call->table;
		call->table = table;
		table = last;
		if (!members_count(call->experiment, MEMBER_ATTACHED) &&
		    !members_count_hosts(call->experiment, MEMBER_ATTACHED) &&
		    !runstate_expects_processes(call->experiment))
			break;
		struct table frame = call->table;
		frame.footer = "Any key ends this.";
		console_frame(&shell->console, &frame, &shell->fleet.warnings);
		if (!wait_for_next_frame(shell, keys, next))
			break;
	}
	return NULL;
}

static struct error *run_live(struct invocation *call, const struct invocation *arguments)
{
	struct termios before, raw;
	tcgetattr(STDIN_FILENO, &before);
	raw = before;
	raw.c_lflag &= ~(ICANON | ECHO);
	tcsetattr(STDIN_FILENO, TCSANOW, &raw);
	struct watch *keys = watch_start(&call->shell->loop, STDIN_FILENO);
	struct error *err = refresh(call, arguments, keys);
	watch_stop(keys);
	tcsetattr(STDIN_FILENO, TCSAFLUSH, &before);
	return err;
}

struct error *show_view_run(struct invocation *call, const struct invocation *arguments)
{
	TRY(show_view_format(call, &call->table));
	if (call_has(arguments, "live")) {
		if (console_style(stdout).height && isatty(STDIN_FILENO) &&
		    !call->shell->console.json && !call->shell->console.diverted &&
		    !call->table.as_csv)
			return run_live(call, arguments);
		call_warn(call, "-v live needs a terminal, so the view is shown once");
	}
	cleanup_profile struct profile profile = {
		.display.is_brief = show_view_is_brief(call),
		.display.is_for_people = !call->shell->console.json && !call->table.as_csv
	};
	TRY(prepare_quickly(arguments, call->experiment, &profile));
	return show_view_make(arguments, call->experiment, &profile, &call->table);
}

static struct error *compare(void *argument)
{
	const struct view_job *job = argument;
	return compare_make(job->request, job->table);
}

struct error *show_view_compare(struct invocation *call, struct comparison *comparison)
{
	TRY(show_view_format(call, &call->table));
	return show_view_work(&call->shell->fleet, &comparison->sides->profile, compare,
			      &(struct view_job){ comparison, &call->table });
}
