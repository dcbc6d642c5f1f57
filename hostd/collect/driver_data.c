// The functions with which a collector emits its data: records, readings and lines.
#include "base/clock.h"
#include "hostd/collect/driver_private.h"

// Returns what a record takes over from the event that the collector is handling.
static Wire__Stamp stamp_for(const struct driver *driver, const struct expsh_event *event)
{
	Wire__Stamp stamp = *driver->event->stamp;
	Wire__Event__Kind kind = driver->event->kind;
	if (kind == WIRE__EVENT__KIND__WAKE || kind == WIRE__EVENT__KIND__FLUSH)
		stamp.time = MIN(event->time, clock_now());
	return stamp;
}

static void send_record(struct driver *driver, const Wire__Record *place,
			const union expsh_value *values)
{
	int64_t numbers[EXPSH_MAX_FIELDS];
	char *texts[EXPSH_MAX_FIELDS];
	Wire__Record filled = *place;
	Wire__Record *record = &filled;
	record->values = numbers;
	record->texts = texts;
	const struct expsh_field *fields = driver->collector->fields;
	bool has_gauge = false;
	for (size_t i = 0; fields[i].name; i++) {
		if (fields[i].aggregate == EXPSH_GAUGE)
			has_gauge = true;
		if (fields[i].type == EXPSH_TEXT) {
			texts[record->n_texts++] = (char *)(values[i].s ?: "");
			numbers[record->n_values++] = 0;
		} else {
			numbers[record->n_values++] = values[i].i;
		}
	}
	// Gauges bring a last field, which counts the readings so that a mean can be shown.
	if (has_gauge)
		numbers[record->n_values++] = 1;
	driver_send(driver, MESSAGE(RECORD, record, record));
}

static int emit(struct expsh_run *run, const struct expsh_event *event,
		const union expsh_value *values)
{
	struct driver *driver = driver_of(run);
	if (!driver->event)
		return -1;
	if (!event && driver->event->kind != WIRE__EVENT__KIND__STOP)
		return -1;
	Wire__Stamp stamp = stamp_for(driver, event);
	send_record(driver, BODY(Record, record, .stamp = &stamp), values);
	return 0;
}

static int emit_at(struct expsh_run *run, const struct expsh_origin *origin,
		   const union expsh_value *values)
{
	struct driver *driver = driver_of(run);
	if (!driver->event || !origin)
		return -1;
	Wire__Stamp *stamp = BODY(Stamp, stamp, .time = MIN(origin->time, clock_now()),
				  .thread = origin->thread, .frame = origin->frame);
	send_record(driver,
		    BODY(Record, record, .stamp = stamp, .callee = origin->callee,
			 .callee_name = (char *)origin->callee_name),
		    values);
	return 0;
}

static int add_metric(struct expsh_run *run, const struct expsh_metric *metric)
{
	struct driver *driver = driver_of(run);
	if (!metric || !metric->name || driver->metric_count == EXPSH_MAX_METRICS)
		return -1;
	Wire__Metric *made = BODY(
		Metric, metric, .name = (char *)metric->name,
		.instance = (char *)(metric->instance ?: ""), .unit = (char *)(metric->unit ?: ""),
		.help = (char *)(metric->summary ?: ""), .is_counter = metric->is_counter != 0);
	driver_send(driver, MESSAGE(METRIC, metric, made));
	return driver->metric_count++;
}

static int emit_reading(struct expsh_run *run, int metric, int64_t time, int64_t span, double value)
{
	struct driver *driver = driver_of(run);
	if (metric < 0 || metric >= driver->metric_count)
		return -1;
	Wire__Reading *made = BODY(Reading, reading, .metric = metric, .time = time, .span = span,
				   .value = value);
	driver_send(driver, MESSAGE(READING, reading, made));
	return 0;
}

static int emit_line(struct expsh_run *run, int64_t time, const char *text)
{
	if (!text)
		return -1;
	// The agent cuts the line. One byte beyond the limit is enough to show it that it must.
	cleanup_free char *start = xstrndup(text, EXPSH_MAX_LINE + 1);
	driver_send(driver_of(run),
		    MESSAGE(LINE, line, BODY(Line, line, .time = time, .text = start)));
	return 0;
}

void driver_offer_data(struct expsh_agent *agent)
{
	agent->emit = emit;
	agent->emit_at = emit_at;
	agent->add_metric = add_metric;
	agent->emit_reading = emit_reading;
	agent->emit_line = emit_line;
}
