// The status collector.
#include "hostd/host/status.h"

#include <sys/wait.h>

#include "hostd/host/child.h"
#include "hostd/host/meter.h"

#define POLL_INTERVAL (4 * MILLISECOND)
// A view that is asked for at once should have the first run.
#define FIRST_RUN_TIME (300 * MILLISECOND)
enum {
	LONGEST_COMPLAINT = 200,
	MOST_REASONS = 20
};

struct status {
	struct meter meter;
	int64_t timeout, began;
	struct child child;
	bool is_failing;
	struct strings reasons; // of failures
	size_t numbers;
};

static struct error *start(struct run *run)
{
	struct status *status = run->state = NEW(struct status, .meter.run = run);
	run->mechanism = "a command";
	if (!*run_param(run, "command"))
		return error_new("it needs a command, as in command=\"redis-cli info\"");
	return meter_duration(run, "interval", &status->meter.interval)
		       ?: meter_duration(run, "timeout", &status->timeout);
}

static bool is_counter(const struct run *run, const char *name)
{
	return number_is_among(run_param(run, "counters"), name);
}

static void take_number(void *context, const struct number *number)
{
	struct status *status = context;
	struct meter *meter = &status->meter;
	if (!number_is_among(run_param(meter->run, "names"), number->name))
		return;
	struct dial *dial = meter_find(meter, number, is_counter(meter->run, number->name), "");
	status->numbers++;
	if (dial && dial->round == meter->round)
		run_note_loss(meter->run,
			      "numbers were left out, as the command gave their name twice", 1);
	else if (dial)
		meter_read(meter, dial, number->value);
}

// The user hears of the first failure of a row, and views count them all.
static void report(struct status *status, struct error *taken)
{
	cleanup_error struct error *err = taken;
	struct run *run = status->meter.run;
	if (err && !status->is_failing)
		strings_addf(&run->process->warnings,
			     "%s: the command failed: %s\n  It is tried again at each interval.",
			     run->wanted->name, err->message);
	if (!(status->is_failing = err))
		return;
	if (status->reasons.count < MOST_REASONS)
		strings_add_once(&status->reasons, err->message);
	cleanup_free char *reason =
		xasprintf("runs of the command failed: %s",
			  strings_contain(&status->reasons, err->message) ? err->message
									  : "for other reasons");
	run_note_loss(run, reason, 1);
}

static struct error *take_output(struct status *status, bool has_ended)
{
	struct child *child = &status->child;
	int code = child_end(child);
	if (!has_ended)
		return error_new("it had not ended after timeout=%s",
				 run_param(status->meter.run, "timeout"));
	if (MAX(child->said[0].size, child->said[1].size) > CHILD_MOST_OUTPUT)
		return error_new("it prints more than the limit of %d MiB",
				 CHILD_MOST_OUTPUT >> 20);
	const char *complaint = buffer_text(&child->said[child->said[1].size > 0]);
	int length = (int)strcspn(complaint, "\r\n");
	length = MIN(length, LONGEST_COMPLAINT);
	if (code)
		return error_new("%s %d%s%.*s", WIFEXITED(code) ? "status" : "signal",
				 WIFEXITED(code) ? WEXITSTATUS(code) : WTERMSIG(code),
				 length ? ": " : "", length, complaint);
	status->numbers = 0;
	TRY(numbers_in_text(buffer_text(&child->said[0]), take_number, status));
	return status->numbers ? NULL
			       : error_new("its output has none of the wanted numbers%s%.*s",
					   length ? ": " : "", length, complaint);
}

static int64_t work(struct run *run, bool exact)
{
	struct status *status = run->state;
	struct meter *meter = &status->meter;
	if (!status->child.pid && meter_is_due(meter)) {
		status->began = clock_now();
		struct error *err = child_start(&status->child, run_param(run, "command"));
		if (err)
			report(status, err);
	}
	if (!status->child.pid)
		return meter->next;
	bool has_ended;
	while (!(has_ended = child_poll(&status->child)) && exact && !meter->round &&
	       clock_now() < status->began + FIRST_RUN_TIME)
		usleep(POLL_INTERVAL / MICROSECOND);
	if (!has_ended && clock_now() < status->began + status->timeout)
		return clock_now() + POLL_INTERVAL;
	meter_begin_round(meter);
	report(status, take_output(status, has_ended));
	meter_end_round(meter, meter->count);
	child_clear(&status->child);
	// Rounds that a slow run has overtaken are left out, so that no rate is of a mere moment.
	while (meter->next < meter->time + meter->interval / 4)
		meter->next += meter->interval;
	return meter->next;
}

static void stop(struct run *run)
{
	struct status *status = run->state;
	child_clear(&status->child);
	strings_clear(&status->reasons);
	meter_clear(&status->meter);
	free(status);
}

const struct engine status_engine = { "status", start, .work = work, .stop = stop };
