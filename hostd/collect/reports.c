// Takes the messages that a collector sends to the agent.
#include "hostd/collect/reports.h"

#include "hostd/collect/recording.h"

#define MINUTE (60 * SECOND)
#define LARGEST_LOSS (INT64_C(1) << 40) // so that the sum of many cannot overflow

enum {
	LONGEST_TEXT = 8192,
	MOST_LOSS_REASONS = 100,
	WARNINGS_A_MINUTE = 600,
};

static void take_warning(struct run *run, const char *text)
{
	struct reports *reports = &run->reports;
	int64_t minute = clock_now() / MINUTE;
	if (minute != reports->minute) {
		reports->minute = minute;
		reports->warnings_in_minute = 0;
	}
	if (reports->warnings_in_minute == WARNINGS_A_MINUTE) {
		run_note_loss(run, "warnings were dropped, past the limit of 600 a minute", 1);
		return;
	}
	reports->warnings_in_minute++;
	strings_add(&run->process->warnings, text);
}

static void take_loss(struct run *run, const char *reason, int64_t count)
{
	struct strings *reasons = &run->reports.loss_reasons;
	if (reasons->count < MOST_LOSS_REASONS)
		strings_add_once(reasons, reason);
	if (!strings_contain(reasons, reason))
		reason = "losses had other reasons, past the limit of 100 different ones";
	run_note_loss(run, reason, MIN(MAX(count, 0), LARGEST_LOSS));
}

static void take_report(struct run *run, const Wire__Report *report)
{
	cleanup_free char *text = xstrndup(report->text ?: "", LONGEST_TEXT);
	switch (report->kind) {
	case WIRE__REPORT__KIND__FAILURE:
		run_fail(run, text);
		break;
	case WIRE__REPORT__KIND__WARNING:
		take_warning(run, text);
		break;
	case WIRE__REPORT__KIND__LOSS:
		take_loss(run, text, report->number);
		break;
	case WIRE__REPORT__KIND__WAKE_AT:
		run->reports.wake_at = MAX(report->number, 0);
		break;
	default:
		break;
	}
}

// A record that names no thread belongs to the host. The host is announced as a thread only then,
// so that it is not listed in processes whose collectors never record anything for it.
static void take_record(struct run *run, const Wire__Record *record)
{
	if (!record->stamp || record->stamp->thread) {
		recording_take(run, record);
		return;
	}
	struct process *process = run->process;
	struct thread *host = &process->host;
	if (process_is_host(process) && process->threads)
		host = process->threads;
	if (!host->serial)
		process_announce(process, host);

	Wire__Stamp stamp = *record->stamp;
	stamp.thread = host->serial;
	Wire__Record of_host = *record;
	of_host.stamp = &stamp;
	recording_take(run, &of_host);
}

void reports_take(void *context, const Wire__Message *message)
{
	struct run *run = context;
	switch (message->body_case) {
	case WIRE__MESSAGE__BODY_RECORD:
		// A record cannot be checked before a worker has described its plugin.
		if (run->description)
			take_record(run, message->record);
		break;
	case WIRE__MESSAGE__BODY_METRIC:
		readings_take_metric(run, message->metric);
		break;
	case WIRE__MESSAGE__BODY_READING:
		readings_take_reading(run, message->reading);
		break;
	case WIRE__MESSAGE__BODY_LINE:
		readings_take_line(run, message->line);
		break;
	case WIRE__MESSAGE__BODY_REPORT:
		take_report(run, message->report);
		break;
	default:
		break;
	}
}

void reports_clear(struct reports *reports)
{
	strings_clear(&reports->loss_reasons);
}
