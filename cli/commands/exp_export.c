// expExport: a view in another tool's format.
#include "base/file.h"
#include "cli/actions/show_view.h"
#include "cli/common/text.h"
#include "cli/export/export.h"
#include "cli/gui/saved_page.h"
#include "cli/shell/shell.h"

struct exporting {
	const struct format *format;
	struct profile *profile;
	struct table table;
	struct buffer bytes;
	const struct strings *warnings;
	struct draft *draft;
};

static struct error *make_and_write(void *argument)
{
	struct exporting *job = argument;
	if (job->format->from_table)
		job->format->from_table(&job->table, job->warnings, &job->bytes);
	else if (job->format->from_stacks)
		TRY(export_profile(job->format, job->profile, &job->table, &job->bytes));
	TRY(error_wrap(file_write_all(job->draft->fd, buffer_text(&job->bytes), job->bytes.size),
		       "%s", job->draft->final_path));
	return draft_publish(job->draft);
}

static struct error *export(struct invocation *call, struct exporting *job)
{
	struct fleet *fleet = &call->shell->fleet;
	TRY(show_view_prepare(call, call->experiment, job->profile));
	if (job->format->from_table)
		TRY(show_view_make(call, call->experiment, job->profile, &job->table));
	else if (job->format->is_page)
		TRY(saved_page_make(call, job->profile, &job->bytes));
	job->warnings = &job->profile->warnings;
	TRY(show_view_work(fleet, job->profile, make_and_write, job));
	const char *path = job->draft->final_path;
	table_add_row(&call->table,
		      json_pack("{so ss sI}", "file", text_to_json(path), "format",
				job->format->name, "bytes", (json_int_t)job->bytes.size));
	call->table.about = json_incref(job->table.about);
	if (job->table.title)
		call_say(call, "%s", job->table.title);
	call_say(call, "Written to %s, as %s", path, job->format->name);
	return NULL;
}

static struct error *run(struct invocation *call)
{
	const struct operand *name = &call->options['F'], *output = &call->options['o'];
	if (!output->text)
		return error_new("expExport needs -o FILE");
	cleanup_free char *path = file_expand_home(output->text);
	cleanup_profile struct profile profile = { 0 };
	struct exporting job = { .profile = &profile };
	TRY(error_at(export_find(name->text, path, &job.format), name->offset));
	TRY(shell_check_output(call->shell, path));
	cleanup_draft struct draft *draft = NULL;
	TRY(draft_open(path, true, &draft));
	job.draft = draft;
	struct error *err = export(call, &job);
	table_clear(&job.table);
	buffer_clear(&job.bytes);
	return err;
}

const struct command cmd_exp_export = {
	.name = "expExport",
	.position = 270,
	.usage = "[-x ID] -F FORMAT -o FILE " VIEW_USAGE " [where EXPR]",
	.summary = "write a view in another tool's format",
	.details = "FORMAT is pprof, folded, callgrind, perfetto, csv, json or html; without -F, "
		   "the file's ending decides. csv and json have the view's rows, html is the page "
		   "as one file, and the others have all stacks of its threads and span of time. "
		   "Of those, only perfetto takes readings and lines. The file is replaced, unless "
		   "it is an experiment.",
	.example = "expExport -F pprof -o cpu.pb.gz usertime -h host2 -I 2s:5s",
	.takes = VIEW_TAKES,
	.options = "Fo" OPTION_STEPS,
	VIEW_ARGUMENTS,
	.complete_option = view_arguments_complete_value,
	.run = run,
};
