// Makes a view for a command.
#include "cli/actions/show_view.h"

#include <string.h>
#include <sys/param.h>
#include <termios.h>

#include "cli/experiment/members.h"
#include "cli/shell/shell.h"
#include "cli/views/source.h"
#include "cli/views/view.h"

#define REFRESH SECOND
enum {

	LINES_BESIDE_ROWS = 4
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
	return !format->text || !strcasecmp(format->text, "csv")
		       ? NULL
		       : error_at(error_new("%s has only -F csv\n  expExport writes other formats.",
					    call->command->name),
				  format->offset);
}

struct error *show_view_prepare(const struct invocation *arguments, struct experiment *experiment,
				struct profile *ret)
{
	return experiment_flush_all(experiment) ?: view_arguments_parse(arguments, experiment, ret);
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
	const struct making *making = argument;
	return view_make(making->request, making->table);
}

struct error *show_view_make(const struct invocation *arguments, struct experiment *experiment,
			     struct profile *profile, struct table *ret)
{
	struct fleet *fleet = experiment->fleet;
	TRY(show_view_work(fleet, profile, make, &(struct making){ profile, ret }));
	if (profile->shape != SHAPE_SOURCE)
		return NULL;
	// A host is connected to for this only if the user has named it.
	if (arguments->lists['h'].count && !arguments->is_stored && profile->query.choice_count)
		error_free(fleet_connect(
			fleet,
			&(struct strings){ (char *[]){ (char *)profile->choices->host }, 1 }));
	cleanup_sources struct sources sources = { .experiment = experiment };
	for (source_request(profile, ret, &sources); !sources.is_done;
	     loop_turn(fleet->loop, NEVER)) {
		TRY(loop_check(fleet->loop));
		loop_progress(fleet->loop, "fetching source");
	}
	source_annotate(ret, &sources, &fleet->warnings);
	return NULL;
}

static struct error *make_frame(struct invocation *call, const struct invocation *arguments,
				struct table *ret)
{
	cleanup_profile struct profile profile = { .is_brief = true, .is_for_people = true };
	TRY(show_view_prepare(arguments, call->experiment, &profile));
	size_t height = console_style(stdout).height;
	if (profile.is_brief && profile.limit)
		profile.limit = MAX(height, LINES_BESIDE_ROWS + 1) - LINES_BESIDE_ROWS;
	TRY(show_view_make(arguments, call->experiment, &profile, ret));
	ret->pages = false;
	return NULL;
}

// The last frame stays, as the reply.
static struct error *refresh(struct invocation *call, const struct invocation *arguments,
			     struct watch *keys)
{
	struct shell *shell = call->shell;
	for (bool pressed = false; !pressed && !shell->loop.cancelled;) {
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
		    !members_count_hosts(call->experiment, MEMBER_ATTACHED))
			break;
		struct table frame = call->table;
		frame.footer = "Any key ends this.";
		console_frame(&shell->console, &frame, &shell->fleet.warnings);
		while (!(pressed = watch_turn(keys)) && clock_now() < next &&
		       !shell->loop.cancelled)
			continue;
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
	cleanup_profile struct profile profile = { .is_brief = show_view_is_brief(call),
						   .is_for_people = !call->shell->console.json &&
								    !call->table.as_csv };
	TRY(show_view_prepare(arguments, call->experiment, &profile));
	return show_view_make(arguments, call->experiment, &profile, &call->table);
}

static struct error *compare(void *argument)
{
	const struct making *making = argument;
	return compare_make(making->request, making->table);
}

struct error *show_view_compare(struct invocation *call, struct comparison *comparison)
{
	TRY(show_view_format(call, &call->table));
	return show_view_work(&call->shell->fleet, &comparison->sides->profile, compare,
			      &(struct making){ comparison, &call->table });
}
