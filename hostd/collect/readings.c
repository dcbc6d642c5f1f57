// Checks a collector's metrics, readings and lines, and puts them into the journal.
#include "hostd/collect/readings.h"

#include <math.h>

#include "base/pattern.h"
#include "hostd/collect/run.h"

enum {
	LONGEST_NAMES = 1024, // a metric's name, instance and unit together
	LONGEST_SUMMARY = 1024,
	READINGS_A_SECOND = 500000,
	LINES_A_SECOND = 10000,
};

_Static_assert(EXPSH_MAX_LINE == PATTERN_LONGEST_LINE, "the header states the limit on lines");

struct run_metric {
	uint32_t number; // in the journal; 0 if the metric was refused
	int64_t last_time;
	int64_t repeats; // further readings that came with that same time
};

void readings_take_metric(struct run *run, const Wire__Metric *metric)
{
	struct readings *readings = &run->readings;
	if (readings->metric_count == EXPSH_MAX_METRICS)
		return;
	struct run_metric *added =
		array_push(readings->metrics, readings->metric_count, { .last_time = -1 });
	if (strlen(metric->name) + strlen(metric->instance) + strlen(metric->unit) > LONGEST_NAMES)
		return;

	struct journal *journal = run->process->journal;
	added->number = ++journal->metric_count;
	Wire__Batch *batch = journal_batch(journal);
	array_push(batch->metrics, batch->n_metrics,
		   NEW_BODY(Metric, metric, .collector = run->wanted->id,
			    .process = run->process->id, .name = xstrdup(metric->name),
			    .instance = xstrdup(metric->instance), .unit = xstrdup(metric->unit),
			    .help = xstrndup(metric->help, LONGEST_SUMMARY),
			    .is_counter = metric->is_counter));
}

// Counts one more, and returns whether that is over the limit for one second.
static bool exceeds_rate(struct rate_count *rate, int64_t limit)
{
	int64_t second = clock_now() / SECOND;
	if (second != rate->second)
		*rate = (struct rate_count){ .second = second };
	rate->count++;
	return rate->count > limit;
}

// A collector may run a little ahead of the clock, to give each of its lines a time of its own.
static bool is_possible_time(int64_t time)
{
	return time >= 0 && time <= clock_now() + SLICE;
}

// Returns why the reading cannot be kept, or NULL.
static const char *check_reading(struct run *run, const Wire__Reading *reading)
{
	struct readings *readings = &run->readings;
	if (reading->metric >= readings->metric_count || !readings->metrics[reading->metric].number)
		return "readings were dropped, past the limit of 20,000 metrics or of 1,000 bytes "
		       "in a name";
	if (!isfinite(reading->value))
		return "readings were dropped, as their values were not finite";
	if (!is_possible_time(reading->time) || reading->span < 0 || reading->span > reading->time)
		return "readings were dropped, as their times or spans were impossible";
	if (reading->time < readings->metrics[reading->metric].last_time)
		return "readings were dropped, as they were older than their metric's last";
	if (run->process->journal->congested)
		return "readings were dropped, as the link could not keep up";
	if (exceeds_rate(&readings->reading_rate, READINGS_A_SECOND))
		return "readings were dropped, past the limit of 500,000 a second";
	return NULL;
}

void readings_take_reading(struct run *run, const Wire__Reading *reading)
{
	const char *loss = check_reading(run, reading);
	if (loss) {
		run_note_loss(run, loss, 1);
		return;
	}
	// The file has room for one reading of a metric in each nanosecond. Moving a repeated time
	// on here saves the shell from searching for a free one.
	struct run_metric *metric = &run->readings.metrics[reading->metric];
	if (reading->time == metric->last_time)
		metric->repeats++;
	else
		metric->repeats = 0;
	metric->last_time = reading->time;

	struct journal *journal = run->process->journal;
	int64_t time = journal_time(journal, reading->time + metric->repeats);
	batch_add_reading(journal_batch(journal), metric->number, time, reading->span,
			  reading->value);
}

// Returns why the line cannot be kept, or NULL.
static const char *check_line(struct run *run, const Wire__Line *line)
{
	if (!is_possible_time(line->time))
		return "lines were dropped, as their times were impossible";
	if (run->process->journal->congested)
		return "lines were dropped, as the link could not keep up";
	if (exceeds_rate(&run->readings.line_rate, LINES_A_SECOND))
		return "lines were dropped, past the limit of 10,000 a second";
	return NULL;
}

void readings_take_line(struct run *run, const Wire__Line *line)
{
	const char *loss = check_line(run, line);
	if (loss) {
		run_note_loss(run, loss, 1);
		return;
	}
	if (strlen(line->text) > EXPSH_MAX_LINE)
		run_note_loss(run, "lines were cut to 4,096 bytes", 1);
	struct journal *journal = run->process->journal;
	Wire__Batch *batch = journal_batch(journal);
	array_push(batch->lines, batch->n_lines,
		   NEW_BODY(Line, line, .collector = run->wanted->id, .process = run->process->id,
			    .time = journal_time(journal, line->time),
			    .text = pattern_shorten_line(line->text)));
}

void readings_clear(struct readings *readings)
{
	free(readings->metrics);
}
