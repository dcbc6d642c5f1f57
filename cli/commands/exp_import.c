// expImport: add what was gathered elsewhere.
#include <ctype.h>

#include <sys/stat.h>

#include "cli/actions/operands.h"
#include "cli/fleet/files.h"
#include "cli/import/into_experiment.h"

#define PARAMS "host, time, instance, match, counters, zone, dates, decimal, side and start"

static struct error *parse_date_order(const char *value, enum date_order *ret)
{
	if (!strcasecmp(value, "mdy"))
		*ret = ORDER_MONTH_FIRST;
	else if (!strcasecmp(value, "dmy"))
		*ret = ORDER_DAY_FIRST;
	else if (!strcasecmp(value, "ymd"))
		*ret = ORDER_YEAR_FIRST;
	else
		return error_new("dates is dmy, mdy or ymd, not '%s'", value);
	return NULL;
}

static struct error *parse_side(const char *value, enum folded_side *ret)
{
	if (!strcasecmp(value, "before"))
		*ret = SIDE_BEFORE;
	else if (!strcasecmp(value, "after"))
		*ret = SIDE_AFTER;
	else if (!strcasecmp(value, "none"))
		*ret = SIDE_NONE;
	else
		return error_new("side is before, after or none, not '%s'", value);
	return NULL;
}

static struct error *parse_decimal_mark(const char *value, char *ret)
{
	if (!strcasecmp(value, "point") || !strcmp(value, "."))
		*ret = '.';
	else if (!strcasecmp(value, "comma") || !strcmp(value, ","))
		*ret = ',';
	else
		return error_new("decimal is point or comma, not '%s'", value);
	return NULL;
}

static struct error *set_zone(struct dates *dates, const char *value)
{
	dates->has_zone = true;
	const char *rest = dates_take_zone(value, &dates->zone);
	if (!rest || *rest)
		return error_new("zone is like UTC or +02:00, not '%s'\n  For a zone with summer "
				 "time, start expsh with TZ set.",
				 value);
	return NULL;
}

static struct error *set_option(struct import *import, const char *name, const char *value,
				const char **start)
{
	struct import_options *options = &import->options;
	const struct {
		const char *name, **place;
	} texts[] = { { "host", &options->host },
		      { "time", &options->time_column },
		      { "instance", &options->instance_columns },
		      { "match", &options->match },
		      { "counters", &options->counters },
		      { "start", start } };
	options->overrides_host |= !strcasecmp(name, "host");
	array_each(text, texts, LENGTH(texts)) {
		if (strcasecmp(name, text->name) != 0)
			continue;
		if (!*value)
			return error_new("%s needs a value", name);
		*text->place = value;
		return NULL;
	}
	if (!strcasecmp(name, "zone"))
		return set_zone(&options->dates, value);
	if (!strcasecmp(name, "dates")) {
		import->knows_order = true;
		return parse_date_order(value, &options->dates.order);
	}
	if (!strcasecmp(name, "side"))
		return parse_side(value, &options->side);
	if (!strcasecmp(name, "decimal"))
		return parse_decimal_mark(value, &options->decimal);
	return error_new("unknown parameter '%s'\n  There are " PARAMS ".", name);
}

static struct error *set_options(const struct invocation *call, struct import *import)
{
	const char *start = NULL;
	array_each(param, call->params.items, call->params.count) {
		cleanup_free char *name = xstrndup(param->text, strcspn(param->text, "="));
		TRY(error_at(set_option(import, name, param->text + strlen(name) + 1, &start),
			     param->offset));
	}
	if (!start)
		return NULL;

	// The start is read last, since zone= and dates= apply to it.
	struct import_options *options = &import->options;
	struct dates dates = options->dates;
	TRY(error_wrap(dates_parse(&dates, start, &options->has_start, &options->start), "start"));
	bool is_ambiguous = dates.used_order && !import->knows_order;
	if (!options->has_start || is_ambiguous)
		return error_new("start is like 2026-12-26T09:30:00, not '%s'", start);
	return NULL;
}

static struct error *fetch(struct fleet *fleet, const char *host, const char *path,
			   struct import *import, struct buffer *ret)
{
	struct stat status;
	if (!host && !stat(path, &status)) {
		if (!S_ISREG(status.st_mode))
			return error_new("%s is not a regular file", path);
		import->options.dates.written = MIN(status.st_mtime, UINT32_MAX) * SECOND;
	}
	return files_read(fleet, host, path, ret);
}

static struct error *read_text(void *import)
{
	return import_read(import);
}

static char *name_after(const char *path)
{
	const char *base = path_base(path);
	char *name = xstrndup(base, strcspn(base, ".") ?: strlen(base));
	for (char *next = name; *next; next++)
		if (!isalnum((unsigned char)*next))
			*next = '_';
	return name;
}

static void format_time(int64_t time, char ret[32])
{
	strftime(ret, 32, "%Y-%m-%d %H:%M:%S UTC",
		 gmtime_r(&(time_t){ time / SECOND }, &(struct tm){ 0 }));
}

static void report(struct invocation *call, const struct experiment *experiment,
		   const struct import *import, const struct collector *collector)
{
	static const char *const nouns[] = {
		[YIELDS_METRICS] = "reading", [YIELDS_LINES] = "line", [YIELDS_STACKS] = "sample"
	};
	const struct parsed_file *parsed_file = &import->parsed_file;
	char first[32], last[32];
	format_time(parsed_file->first, first);
	format_time(parsed_file->last, last);
	table_add_row(&call->table,
		      json_pack("{sI so ss sI sf sf}", "id", (json_int_t)experiment->id,
				"collector", text_to_json(collector->name), "format",
				import->format->name, "count", (json_int_t)parsed_file->count,
				"from", (double)parsed_file->first / SECOND, "to",
				(double)parsed_file->last / SECOND));
	call_say(call, "Experiment %u: %s has %zu %s%s, read as %s, from %s to %s", experiment->id,
		 collector->name, parsed_file->count, nouns[import->format->yield],
		 plural(parsed_file->count), import->format->name, first, last);
	if (parsed_file->options.dates.used_local_time)
		call_say(call, "  its times name no zone, and are taken for this machine's; "
			       "zone=+02:00 says otherwise");
	if (parsed_file->options.dates.used_year)
		call_say(call, "  its dates have no year, and are taken for the last before the "
			       "file was written");
	if (parsed_file->options.dates.used_six_digits)
		call_say(call, "  its dates of six digits are taken for YYMMDD");
	array_each(remark, parsed_file->remarks.items, parsed_file->remarks.count)
		call_say(call, "  %s", *remark);
	array_each(gap, parsed_file->gaps.items, parsed_file->gaps.count)
		call_warn(call, "%s", *gap);
}

static struct error *add(struct invocation *call, struct import *import, const char *path)
{
	struct fleet *fleet = &call->shell->fleet;
	struct experiment *experiment = call->experiment;
	TRY(error_wrap(loop_work(fleet->loop, "importing", read_text, import), "%s", path));
	if (!experiment) {
		TRY(experiment_create(&call->shell->workspace, &(struct settings){ 0 },
				      &experiment));
		call->shell->focus = experiment->id;
	}
	const char *wanted = call->options[(size_t)*OPTION_NAME].text;
	cleanup_free char *name = name_after(wanted ?: path);
	const struct collector *collector;
	TRY(import_into_experiment(experiment, import, name, wanted, &collector));
	report(call, experiment, import, collector);
	return NULL;
}

static struct error *run(struct invocation *call)
{
	struct fleet *fleet = &call->shell->fleet;
	const char *host;
	cleanup_free char *path = NULL;
	TRY(file_and_host(call, call_operand(call), &path, &host));
	int64_t now = fleet_now(fleet);
	int64_t start = call->experiment ? call->experiment->settings.origin : now;
	struct import import = { .format_name = call->options['F'].text,
				 .options = { .host = host ?: LOCAL_HOST,
					      .overrides_host = host != NULL,
					      .counters = "",
					      .start = start,
					      .dates.written = now,
					      .cancelled = &fleet->loop->cancelled } };
	cleanup_buffer struct buffer text = { 0 };
	TRY(set_options(call, &import));
	TRY(fetch(fleet, host, path, &import, &text));
	import.text = buffer_text(&text);
	import.size = text.size;
	struct error *err = add(call, &import, path);
	parsed_file_clear(&import.parsed_file);
	return err;
}

const struct command cmd_exp_import = {
	.name = "expImport",
	.position = 330,
	.usage = "[-x ID] [-h HOST] [-F FORMAT] [--name NAME] [-f] FILE [name=value...]",
	.summary = "add metrics, a log or stacks that were gathered elsewhere",
	.details = "FORMAT is csv, jsonl, iostat, log, folded or backtraces, and is otherwise told "
		   "from the content. The data becomes a collector of its own, in a new experiment "
		   "if there is none. With -h, the file is read from that host, and is about it. "
		   "The parameters are " PARAMS ".",
	.example = "expImport -f app.log match='took (\\d+)ms' host=db1 zone=UTC",
	.takes = TAKES_ANY_EXPERIMENT | TAKES_PARAMS,
	.options = "fhF" OPTION_NAME,
	.most_operands = 1,
	.run = run,
};
