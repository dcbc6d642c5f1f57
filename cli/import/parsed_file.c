// What has been read from a file that was gathered elsewhere.
#include "cli/import/parsed_file.h"

#include <ctype.h>

#include "base/clock.h"
#include "base/counter.h"
#include "db/model.h"

enum {
	MOST_METRICS = 200000,
	HOST_THREAD = -2
};

struct numbered {
	uint32_t number;
	int64_t time; // of a metric's last reading, or of the last line
	double value;
	uint32_t count; // of a process's threads, or of lines or readings with one time
	struct numbered *own_thread; // of a host
	UT_hash_handle hh;
	char key[];
};

// A new one has the number 0.
static struct numbered *look_up(struct parsed_file *parsed_file, const char *key, size_t size)
{
	struct numbered *item;
	HASH_FIND(hh, parsed_file->numbers, key, size, item);
	if (!item) {
		item = xcalloc(1, sizeof(*item) + size);
		memcpy(item->key, key, size);
		HASH_ADD(hh, parsed_file->numbers, key[0], size, item);
	}
	return item;
}

PRINTF(2, 3) static struct numbered *get(struct parsed_file *parsed_file, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	cleanup_free char *key = xvasprintf(format, args);
	va_end(args);
	return look_up(parsed_file, key, strlen(key));
}

// This runs for every cell of a table, where formatting a key would cost more than all the rest.
static struct numbered *get_metric(struct parsed_file *parsed_file, uint32_t subject,
				   const struct number *number)
{
	struct buffer *key = &parsed_file->key;
	buffer_consume(key, key->size);
	buffer_append(key, "m", 1);
	buffer_append(key, &subject, sizeof(subject));
	buffer_append(key, number->name, strlen(number->name) + 1);
	buffer_append(key, number->instance, strlen(number->instance) + 1);
	buffer_append(key, number->unit, strlen(number->unit));
	return look_up(parsed_file, buffer_text(key), key->size);
}

void parsed_file_begin(struct parsed_file *parsed_file, const struct import_options *options,
		       char *text)
{
	*parsed_file = (struct parsed_file){ *options, text, .batch = NEW_BODY(Batch, batch),
					     .first = NEVER, .interval = NEVER };
	array_push(parsed_file->batch->rows, parsed_file->batch->n_rows,
		   NEW_BODY(Rows, rows, .fields = 1));
}

void parsed_file_clear(struct parsed_file *parsed_file)
{
	message_free(parsed_file->batch);
	array_each(subject, parsed_file->subjects, parsed_file->subject_count)
		free(subject->host);
	free(parsed_file->subjects);
	hash_free(parsed_file->numbers, free);
	buffer_clear(&parsed_file->key);
	strings_clear(&parsed_file->remarks);
	strings_clear(&parsed_file->gaps);
	*parsed_file = (struct parsed_file){ 0 };
}

char *parsed_file_line(struct parsed_file *parsed_file)
{
	char *line = *parsed_file->options.cancelled ? NULL : strsep(&parsed_file->rest, "\n");
	for (size_t length = line ? strlen(line) : 0;
	     length && isspace((unsigned char)line[length - 1]);)
		line[--length] = '\0';
	parsed_file->line += line != NULL;
	return line;
}

void parsed_file_make_plain(char *line)
{
	char *to = line;
	for (const char *from = line; *from;) {
		if (from[0] == '\033' && from[1] == '[') {
			from += 2 + strspn(from + 2, "0123456789;");
			from += *from != '\0';
		} else if (from[0] == '\xc2' && from[1] == '\xa0') {
			*to++ = ' ';
			from += 2;
		} else {
			*to++ = *from++;
		}
	}
	*to = '\0';
}

struct error *parsed_file_fault(const struct parsed_file *parsed_file, struct error *err)
{
	return error_wrap(err, "line %zu", parsed_file->line);
}

static struct numbered *get_subject(struct parsed_file *parsed_file, const char *host, int32_t pid)
{
	host = host && *host && !parsed_file->options.overrides_host ? host
								     : parsed_file->options.host;
	if (parsed_file->last_subject) {
		const struct subject *last =
			&parsed_file->subjects[parsed_file->last_subject->number - 1];
		if (last->pid == pid && !strcmp(last->host, host))
			return parsed_file->last_subject;
	}
	struct numbered *subject = get(parsed_file, "p%d %s", pid, host);
	parsed_file->last_subject = subject;
	if (!subject->number) {
		array_push(parsed_file->subjects, parsed_file->subject_count,
			   { xstrdup(host), pid });
		subject->number = parsed_file->subject_count;
	}
	return subject;
}

static struct numbered *get_thread(struct parsed_file *parsed_file, struct numbered *subject,
				   const Wire__Thread *like, int64_t time)
{
	Wire__Batch *batch = parsed_file->batch;
	struct numbered *thread = get(parsed_file, "t%u %d", subject->number, like->tid);
	if (!thread->number) {
		thread->number = batch->n_threads + 1;
		array_push(batch->threads, batch->n_threads,
			   NEW_BODY(Thread, thread, .serial = thread->number,
				    .process = subject->number,
				    .number = like->number ?: (int32_t)subject->count++,
				    .tid = like->tid, .name = xstrdup(like->name), .seen = time));
		for (int i = 0; i < 2; i++)
			array_push(batch->coverage, batch->n_coverage,
				   NEW_BODY(Coverage, coverage, .thread = thread->number,
					    .time = time, .mechanism = xstrdup(i ? "" : "import")));
	}
	return thread;
}

// Each thread's coverage reaches from its first data to its last.
static void count(struct parsed_file *parsed_file, const struct numbered *thread, int64_t time,
		  uint32_t frame, int64_t amount)
{
	Wire__Batch *batch = parsed_file->batch;
	Wire__Coverage **coverage = &batch->coverage[2 * (thread->number - 1)];
	coverage[0]->time = MIN(coverage[0]->time, time);
	coverage[1]->time = MAX(coverage[1]->time, time + 1);
	parsed_file->first = MIN(parsed_file->first, time);
	parsed_file->last = MAX(parsed_file->last, time);
	parsed_file->count += amount;

	Wire__Rows *rows = batch->rows[0];
	const int64_t cells[] = { time, thread->number, frame, amount };
	if (rows->n_cells &&
	    !memcmp(rows->cells + rows->n_cells - LENGTH(cells), cells, 3 * sizeof(*cells)))
		rows->cells[rows->n_cells - 1] += amount;
	else
		array_each(cell, cells, LENGTH(cells))
			array_push(rows->cells, rows->n_cells, *cell);
}

static void count_for_host(struct parsed_file *parsed_file, struct numbered *host, int64_t time,
			   int64_t amount)
{
	if (!host->own_thread)
		host->own_thread = get_thread(
			parsed_file, host,
			BODY(Thread, thread, .number = HOST_THREAD, .name = HOST_PROCESS), time);
	count(parsed_file, host->own_thread, time, 0, amount);
}

struct error *parsed_file_reading(struct parsed_file *parsed_file, const char *host, int64_t time,
				  int64_t span, const struct number *number)
{
	Wire__Batch *batch = parsed_file->batch;
	struct numbered *subject = get_subject(parsed_file, host, -1);
	struct numbered *metric = get_metric(parsed_file, subject->number, number);
	if (!metric->number) {
		if (batch->n_metrics == MOST_METRICS)
			return error_new("it has more than the limit of %d metrics and instances",
					 MOST_METRICS);
		metric->number = batch->n_metrics + 1;
		array_push(batch->metrics, batch->n_metrics,
			   NEW_BODY(Metric, metric, .process = subject->number,
				    .name = xstrdup(number->name),
				    .instance = xstrdup(number->instance),
				    .unit = xstrdup(number->unit), .help = xstrdup(""),
				    .is_counter =
					    span || number_is_among(parsed_file->options.counters,
								    number->name)));
		count_for_host(parsed_file, subject, time - span, 0);
	}
	int64_t since = metric->time ? time - metric->time : 0;
	// Readings of one time get successive nanoseconds here. The store would otherwise search
	// for a free one, in quadratic time.
	bool is_repeat = metric->time == time;
	metric->count = is_repeat ? metric->count + 1 : 0;
	parsed_file->repeats += is_repeat;
	double before = metric->value, value = metric->value = number->value;
	metric->time = time;
	parsed_file->interval =
		since ? MIN(parsed_file->interval, llabs(since)) : parsed_file->interval;
	if (!span && batch->metrics[metric->number - 1]->is_counter) {
		bool has_grown = counter_growth(before, value, &value);
		parsed_file->resets += since && !has_grown;
		if (since <= 0 || !has_grown)
			return NULL;
		value *= SECOND / (double)(span = since);
	}
	batch_add_reading(batch, metric->number, time + metric->count, span, value);
	count_for_host(parsed_file, subject, time + metric->count, !batch->n_lines);
	return NULL;
}

int64_t parsed_file_log_line(struct parsed_file *parsed_file, int64_t time, const char *text)
{
	struct numbered *subject = get_subject(parsed_file, NULL, -1);
	time += get(parsed_file, "l%jd", time)->count++;
	array_push(parsed_file->batch->lines, parsed_file->batch->n_lines,
		   NEW_BODY(Line, line, .process = subject->number, .time = time,
			    .text = xstrdup(text)));
	count_for_host(parsed_file, subject, time, 1);
	return time;
}

static uint32_t add_text(struct parsed_file *parsed_file, const char *text)
{
	struct numbered *known = get(parsed_file, "x%s", text);
	if (!known->number && *text) {
		array_push(parsed_file->batch->texts, parsed_file->batch->n_texts, xstrdup(text));
		known->number = parsed_file->batch->n_texts;
	}
	return known->number;
}

uint32_t parsed_file_frame(struct parsed_file *parsed_file, uint32_t caller,
			   const struct place_in_code *place)
{
	uint32_t function = add_text(parsed_file, place->function),
		 object = add_text(parsed_file, place->object),
		 file = add_text(parsed_file, place->file);
	struct numbered *frame =
		get(parsed_file, "f%u %u %u %u %u", caller, function, object, file, place->line);
	if (!frame->number) {
		array_push(parsed_file->batch->frames, parsed_file->batch->n_frames,
			   NEW_BODY(Frame, frame, .caller = caller, .function = function,
				    .object = object, .file = file, .line = place->line));
		frame->number = parsed_file->batch->n_frames;
	}
	return frame->number;
}

void parsed_file_sample(struct parsed_file *parsed_file, int32_t pid, int32_t tid,
			const char *thread, int64_t time, uint32_t frame, int64_t amount)
{
	const Wire__Thread *like = BODY(Thread, thread, .tid = tid, .name = (char *)thread);
	count(parsed_file, get_thread(parsed_file, get_subject(parsed_file, NULL, pid), like, time),
	      time, frame, amount);
}
