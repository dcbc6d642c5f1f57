// status: the numbers that a user's command prints, at each interval.
#define EXPSH_COLLECTOR_SYMBOL collector_status
#include <expsh/collector.h>

#include <sys/wait.h>

#include "base/child.h"
#include "base/numbers.h"
#include "collectors/common/meter.h"

#define POLL_INTERVAL (4 * MILLISECOND)
// A view that is asked for at once waits this long for the command's first run.
#define FIRST_RUN_TIME (300 * MILLISECOND)

enum {
	LONGEST_QUOTE = 200,
	MOST_REASONS = 20
};

static const struct expsh_param params[] = {
	{ "command", "", "for sh; it prints JSON, or lines of key: value", 0, 0 },
	{ "names", "*", "prefixes or globs of the numbers to keep", 0, 0 },
	{ "counters", "", "those of them that only grow, and are shown as rates", 0, 0 },
	{ "interval", "1s", "between runs", 0, 0 },
	{ "timeout", "10s", "after which a run is ended", 0, 0 },
	{ 0 },
};

static const struct expsh_field fields[] = {
	{ "readings", "count", EXPSH_INT, EXPSH_SUM, "readings" },
	{ 0 },
};

static const struct expsh_view views[] = {
	{ "vStatus", "the numbers in a command's output", "hosts", "readings" },
	{ 0 },
};

struct status {
	struct meter meter;
	int64_t timeout;
	struct child child;
	int64_t child_started;
	size_t wanted_numbers; // in the output that is being parsed
	bool last_run_failed;
	struct strings failure_reasons;
};

static void take_number(void *context, const struct number *number)
{
	struct status *status = context;
	struct meter *meter = &status->meter;
	struct expsh_run *run = meter->run;
	if (!number_is_among(run->agent->param(run, "names"), number->name))
		return;
	status->wanted_numbers++;
	const struct expsh_metric metric = {
		.name = number->name,
		.instance = number->instance,
		.unit = number->unit,
		.is_counter =
			number_is_among(run->agent->param(run, "counters"), number->name) != 0,
	};
	struct series *series = meter_find(meter, &metric);
	if (!series)
		return;
	if (series->last_round == meter->round)
		run->agent->note_loss(
			run, "numbers were left out, as the command gave their name twice", 1);
	else
		meter_read(meter, series, number->value);
}

// Of several failures in a row, only the first is a warning. Views count them all.
static void report_failure(struct status *status, const char *why)
{
	struct expsh_run *run = status->meter.run;
	if (!status->last_run_failed)
		run->agent->warn(
			run, "%s: the command failed: %s\n  It is tried again at each interval.",
			run->name, why);
	status->last_run_failed = true;

	if (status->failure_reasons.count < MOST_REASONS)
		strings_add_once(&status->failure_reasons, why);
	if (!strings_contain(&status->failure_reasons, why))
		why = "for other reasons";
	cleanup_free char *reason = xasprintf("runs of the command failed: %s", why);
	run->agent->note_loss(run, reason, 1);
}

// Returns ": " and the first line of the command's errors, or else of its output; or "".
static char *quote_first_line(const struct child *child)
{
	const char *text = buffer_text(child->errors.size ? &child->errors : &child->output);
	size_t length = strcspn(text, "\r\n");
	if (length == 0)
		return xstrdup("");
	return xasprintf(": %.*s", (int)MIN(length, LONGEST_QUOTE), text);
}

static struct error *take_output(struct status *status, int wait_status)
{
	const struct child *child = &status->child;
	if (child_is_over_limit(child))
		return error_new("it prints more than the limit of %d MiB",
				 CHILD_MOST_OUTPUT >> 20);
	cleanup_free char *quote = quote_first_line(child);
	if (!WIFEXITED(wait_status))
		return error_new("signal %d%s", WTERMSIG(wait_status), quote);
	if (WEXITSTATUS(wait_status) != 0)
		return error_new("status %d%s", WEXITSTATUS(wait_status), quote);

	status->wanted_numbers = 0;
	TRY(numbers_in_text(buffer_text(&child->output), take_number, status));
	if (!status->wanted_numbers)
		return error_new("its output has none of the wanted numbers%s", quote);
	return NULL;
}

static void finish_run(struct status *status, const struct expsh_event *event, bool has_timed_out)
{
	struct meter *meter = &status->meter;
	struct expsh_run *run = meter->run;
	meter_begin_round(meter);
	int wait_status = child_end(&status->child);
	cleanup_error struct error *err = NULL;
	if (has_timed_out)
		err = error_new("it had not ended after timeout=%s",
				run->agent->param(run, "timeout"));
	else
		err = take_output(status, wait_status);
	if (err)
		report_failure(status, err->message);
	else
		status->last_run_failed = false;
	meter_end_round(meter, event, meter->readings);
	child_clear(&status->child);

	// Rounds that a slow run has overtaken are left out, so that no rate is of a mere moment.
	while (meter->next < meter->time + meter->interval / 4)
		meter->next += meter->interval;
}

static void begin_run_if_due(struct status *status)
{
	struct expsh_run *run = status->meter.run;
	if (status->child.pid || !meter_is_due(&status->meter))
		return;
	status->child_started = clock_now();
	cleanup_error struct error *err =
		child_start(&status->child, run->agent->param(run, "command"));
	if (err)
		report_failure(status, err->message);
}

static int on_wake(struct expsh_run *run, const struct expsh_event *event)
{
	struct status *status = run->state;
	begin_run_if_due(status);
	if (status->child.pid) {
		bool is_done = child_poll(&status->child);
		if (is_done || clock_now() >= status->child_started + status->timeout)
			finish_run(status, event, !is_done);
	}
	if (status->child.pid)
		run->agent->wake_at(run, clock_now() + POLL_INTERVAL);
	else
		run->agent->wake_at(run, status->meter.next);
	return 0;
}

static int on_flush(struct expsh_run *run, const struct expsh_event *event)
{
	struct status *status = run->state;
	begin_run_if_due(status);
	if (status->child.pid && status->meter.round == 0) {
		while (!child_poll(&status->child) &&
		       clock_now() < status->child_started + FIRST_RUN_TIME)
			usleep(POLL_INTERVAL / MICROSECOND);
	}
	return on_wake(run, event);
}

static struct error *read_params(struct expsh_run *run, struct status *status)
{
	if (!*run->agent->param(run, "command"))
		return error_new("it needs a command, as in command=\"redis-cli info\"");
	TRY(meter_parse_duration(run, "interval", &status->meter.interval));
	return meter_parse_duration(run, "timeout", &status->timeout);
}

static void stop(struct expsh_run *run)
{
	struct status *status = run->state;
	child_clear(&status->child);
	strings_clear(&status->failure_reasons);
	meter_clear(&status->meter);
	free(status);
}

static int start(struct expsh_run *run)
{
	run->state = NEW(struct status, .meter.run = run);
	cleanup_error struct error *err = read_params(run, run->state);
	if (err) {
		stop(run);
		return run->agent->fail(run, "%s", err->message);
	}
	run->agent->wake_at(run, clock_now());
	return run->agent->name_mechanism(run, "a command");
}

EXPSH_COLLECTOR(.name = "status", .summary = "the numbers in a command's output",
		.kind = EXPSH_READINGS, .for_hosts = 1, .params = params, .fields = fields,
		.views = views, .start = start, .stop = stop, .on_wake = on_wake,
		.on_flush = on_flush);
