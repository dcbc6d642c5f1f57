// The log collector.
#include "hostd/host/log.h"

#include "base/file.h"
#include "base/pattern.h"
#include "hostd/host/meter.h"
#include "hostd/host/tail.h"

#define POLL_INTERVAL (20 * MILLISECOND)
// So much of a backlog is read before a view is made.
#define CATCH_UP_TIME (300 * MILLISECOND)
enum {
	LINES_A_SECOND = 5000,
	MOST_SURRENDERS = 100
};

struct log {
	struct meter meter;
	struct tail tail;
	struct pattern *pattern;
	int64_t second, lines_in_second, lines, surrenders;
};

static bool has_room(const struct log *log)
{
	return log->lines_in_second < LINES_A_SECOND &&
	       !log->meter.run->process->journal->congested;
}

static void take_number(void *context, const struct number *number)
{
	struct log *log = context;
	struct dial *dial = has_room(log) ? meter_find(&log->meter, number, false, "") : NULL;
	if (dial)
		meter_read(&log->meter, dial, number->value);
}

static void take_line(void *context, const char *text, bool is_cut)
{
	struct log *log = context;
	struct run *run = log->meter.run;
	if (log->surrenders >= MOST_SURRENDERS)
		return;
	log->meter.time = MAX(clock_now(), log->meter.time + 1);
	enum verdict verdict = pattern_match(log->pattern, text, take_number, log);
	log->surrenders += verdict == PATTERN_GAVE_UP;
	if (verdict == PATTERN_GAVE_UP)
		run_note_loss(run, "lines were left out, as the match took too long on them", 1);
	if (verdict == PATTERN_DIFFERS && is_cut)
		run_note_loss(run, "lines were searched only in their first 1 MiB, without a match",
			      1);
	if (verdict != PATTERN_MATCHES)
		return;
	log->lines++;
	if (!has_room(log)) {
		run_note_loss(run,
			      "lines and their numbers were dropped, past the limit of 5,000 a "
			      "second or as the link could not keep up",
			      1);
		return;
	}
	if (strlen(text) > PATTERN_LONGEST_LINE)
		run_note_loss(run, "lines were cut to 4,096 bytes", 1);
	log->lines_in_second++;
	struct journal *journal = run->process->journal;
	Wire__Batch *batch = journal_batch(journal);
	array_push(batch->lines, batch->n_lines,
		   NEW_BODY(Line, line, .collector = run->wanted->id, .process = run->process->id,
			    .time = journal_time(journal, log->meter.time),
			    .text = pattern_shorten_line(text)));
}

static struct error *start(struct run *run)
{
	struct log *log = run->state =
		NEW(struct log, .meter.run = run,
		    .tail = { file_expand_home(run_param(run, "file")), .now.fd = -1,
			      .before.fd = -1, .take = take_line });
	log->tail.context = log;
	run->mechanism = "following the file";
	if (!*log->tail.path)
		return error_new("it needs a file, as in file=/var/log/app.log");
	bool is_missing;
	TRY(pattern_new(run_param(run, "match"), &log->pattern)
		    ?: tail_open(&log->tail, &is_missing));
	if (is_missing)
		strings_addf(&run->process->warnings,
			     "%s does not exist; it is followed if it appears", log->tail.path);
	return NULL;
}

static int64_t work(struct run *run, bool exact)
{
	struct log *log = run->state;
	struct meter *meter = &log->meter;
	int64_t now = clock_now();
	if (now < meter->next && !exact)
		return meter->next;
	bool is_new_second = now / SECOND != log->second, has_more;
	if (is_new_second)
		log->lines_in_second = log->surrenders = 0;
	log->second = now / SECOND;
	log->lines = 0;
	meter_begin_round(meter);
	while ((has_more = tail_read(&log->tail)) && exact && clock_now() < now + CATCH_UP_TIME)
		continue;
	// Quiet times are recorded too, as the time axis has to reach over them.
	if (log->lines || is_new_second || exact)
		meter_end_round(meter, log->lines);
	if (log->surrenders >= MOST_SURRENDERS) {
		run_fail(run, "its match takes too long");
		return NEVER;
	}
	return meter->next = now + (has_more ? 0 : POLL_INTERVAL);
}

static void stop(struct run *run)
{
	struct log *log = run->state;
	tail_clear(&log->tail);
	pattern_free_at_exit(&log->pattern);
	meter_clear(&log->meter);
	free(log);
}

const struct engine log_engine = { "log", start, .work = work, .stop = stop };
