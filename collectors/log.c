// log: the lines of a file, each at the time when it was seen, and the numbers in them.
#define EXPSH_COLLECTOR_SYMBOL collector_log
#include <expsh/collector.h>

#include "base/file.h"
#include "base/pattern.h"
#include "base/tail.h"
#include "collectors/common/meter.h"

#define POLL_INTERVAL (20 * MILLISECOND)
// Before a view is made, a backlog in the file is read for at most this long.
#define CATCH_UP_TIME (300 * MILLISECOND)

enum {
	LINES_A_SECOND = 5000,
	MOST_SLOW_MATCHES = 100, // in one second, after which the collector fails
};

static const struct expsh_param params[] = {
	{ "file", "", "its path on the host", 0, 0 },
	{ "match", "", "a regular expression; a group that holds a number makes a metric", 0, 0 },
	{ 0 },
};

static const struct expsh_field fields[] = {
	{ "lines", "count", EXPSH_INT, EXPSH_SUM, "lines" },
	{ 0 },
};

static const struct expsh_view views[] = {
	{ "vLog", "the lines of a log, and numbers in them", "hosts", "lines" },
	{ 0 },
};

// What has become of the lines that one round has read.
struct line_counts {
	int64_t matched;
	int64_t dropped; // of those that matched
	int64_t too_slow;
	int64_t searched_in_part;
};

struct log {
	struct meter meter;
	struct tail *tail;
	struct pattern *pattern;
	struct line_counts counts;

	int64_t second;
	int64_t lines_in_second;
	int64_t slow_matches_in_second;
};

static bool has_room(const struct log *log)
{
	struct expsh_run *run = log->meter.run;
	bool link_is_behind = run->agent->backlog(run) & EXPSH_LINK_BEHIND;
	return log->lines_in_second < LINES_A_SECOND && !link_is_behind;
}

static void take_number(void *context, const struct number *number)
{
	struct log *log = context;
	if (!has_room(log))
		return;
	const struct expsh_metric metric = {
		.name = number->name,
		.instance = number->instance,
		.unit = number->unit,
	};
	struct series *series = meter_find(&log->meter, &metric);
	if (series)
		meter_read(&log->meter, series, number->value);
}

static void keep_line(struct log *log, const char *text)
{
	struct expsh_run *run = log->meter.run;
	log->counts.matched++;
	if (!has_room(log)) {
		log->counts.dropped++;
		return;
	}
	log->lines_in_second++;
	run->agent->emit_line(run, log->meter.time, text);
}

static void take_line(void *context, const char *text, bool is_cut)
{
	struct log *log = context;
	if (log->slow_matches_in_second >= MOST_SLOW_MATCHES)
		return;
	// No two lines get the same time, so that sorting by time keeps their order.
	int64_t now = clock_now();
	log->meter.time = MAX(now, log->meter.time + 1);
	switch (pattern_match(log->pattern, text, take_number, log)) {
	case PATTERN_MATCHES:
		keep_line(log, text);
		break;
	case PATTERN_DIFFERS:
		if (is_cut)
			log->counts.searched_in_part++;
		break;
	case PATTERN_GAVE_UP:
		log->counts.too_slow++;
		log->slow_matches_in_second++;
		break;
	}
}

static void note_losses(struct expsh_run *run, const struct line_counts *counts)
{
	if (counts->too_slow)
		run->agent->note_loss(run,
				      "lines were left out, as the match took too long on them",
				      counts->too_slow);
	if (counts->searched_in_part)
		run->agent->note_loss(
			run, "lines were searched only in their first 1 MiB, without a match",
			counts->searched_in_part);
	if (counts->dropped)
		run->agent->note_loss(
			run,
			"lines and their numbers were dropped, past the limit of 5,000 a "
			"second or as the link could not keep up",
			counts->dropped);
}

static int read_lines(struct expsh_run *run, const struct expsh_event *event, bool is_for_view)
{
	struct log *log = run->state;
	int64_t now = clock_now();
	bool is_new_second = now / SECOND != log->second;
	if (is_new_second) {
		log->second = now / SECOND;
		log->lines_in_second = 0;
		log->slow_matches_in_second = 0;
	}

	log->counts = (struct line_counts){ 0 };
	meter_begin_round(&log->meter);
	bool has_more = tail_read(log->tail);
	while (has_more && is_for_view && clock_now() < now + CATCH_UP_TIME)
		has_more = tail_read(log->tail);
	note_losses(run, &log->counts);
	// Quiet times are recorded too, as the time axis has to reach over them.
	if (log->counts.matched || is_new_second || is_for_view)
		meter_end_round(&log->meter, event, log->counts.matched);

	if (log->slow_matches_in_second >= MOST_SLOW_MATCHES)
		return run->agent->fail(run, "its match takes too long");
	run->agent->wake_at(run, has_more ? now : now + POLL_INTERVAL);
	return 0;
}

static int on_wake(struct expsh_run *run, const struct expsh_event *event)
{
	return read_lines(run, event, false);
}

static int on_flush(struct expsh_run *run, const struct expsh_event *event)
{
	return read_lines(run, event, true);
}

static struct error *open_log(struct expsh_run *run, struct log *log)
{
	cleanup_free char *path = file_expand_home(run->agent->param(run, "file"));
	if (!*path)
		return error_new("it needs a file, as in file=/var/log/app.log");
	TRY(pattern_new(run->agent->param(run, "match"), &log->pattern));
	TRY(tail_open(path, take_line, log, &log->tail));
	if (!tail_has_file(log->tail))
		run->agent->warn(run, "%s does not exist; it is followed if it appears", path);
	return NULL;
}

static void stop(struct expsh_run *run)
{
	struct log *log = run->state;
	if (log->tail)
		tail_free(log->tail);
	if (log->pattern)
		pattern_free(log->pattern);
	meter_clear(&log->meter);
	free(log);
}

static int start(struct expsh_run *run)
{
	run->state = NEW(struct log, .meter.run = run);
	cleanup_error struct error *err = open_log(run, run->state);
	if (err) {
		stop(run);
		return run->agent->fail(run, "%s", err->message);
	}
	run->agent->wake_at(run, clock_now());
	return run->agent->name_mechanism(run, "following the file");
}

EXPSH_COLLECTOR(.name = "log", .summary = "the lines of a log, and numbers in them",
		.kind = EXPSH_LINES, .for_hosts = 1, .params = params, .fields = fields,
		.views = views, .start = start, .stop = stop, .on_wake = on_wake,
		.on_flush = on_flush);
