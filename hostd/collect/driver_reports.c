// The functions with which a collector reports failures, warnings and losses, and asks to be woken.
#include "hostd/collect/driver_private.h"

static void report(struct driver *driver, Wire__Report__Kind kind, const char *text, int64_t value)
{
	Wire__Report *made =
		BODY(Report, report, .kind = kind, .text = (char *)text, .number = value);
	driver_send(driver, MESSAGE(REPORT, report, made));
}

PRINTF(2, 3) static int fail(struct expsh_run *run, const char *format, ...)
{
	struct driver *driver = driver_of(run);
	if (driver->failure)
		return -1;
	va_list args;
	va_start(args, format);
	driver->failure = xvasprintf(format, args);
	va_end(args);
	report(driver, WIRE__REPORT__KIND__FAILURE, driver->failure, 0);
	return -1;
}

PRINTF(2, 3) static void warn(struct expsh_run *run, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	cleanup_free char *text = xvasprintf(format, args);
	va_end(args);
	report(driver_of(run), WIRE__REPORT__KIND__WARNING, text, 0);
}

static void note_loss(struct expsh_run *run, const char *reason, int64_t count)
{
	report(driver_of(run), WIRE__REPORT__KIND__LOSS, reason, count);
}

static void wake_at(struct expsh_run *run, int64_t time)
{
	report(driver_of(run), WIRE__REPORT__KIND__WAKE_AT, NULL, time);
}

static int backlog(struct expsh_run *run)
{
	const Wire__Event *event = driver_of(run)->event;
	return event ? (int)event->backlog : 0;
}

void driver_offer_reports(struct expsh_agent *agent)
{
	agent->fail = fail;
	agent->warn = warn;
	agent->note_loss = note_loss;
	agent->wake_at = wake_at;
	agent->backlog = backlog;
}
