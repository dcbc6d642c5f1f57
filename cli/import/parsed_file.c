// Gathers the data of an imported file into one batch.
#include "cli/import/parsed_file.h"

#include <ctype.h>

#include "base/clock.h"
#include "base/counter.h"
#include "db/model.h"

enum {
	MOST_METRICS = 200000,
	HOST_THREAD = -2
};

// Something that has a number in the batch. The first letter of the key says what it is.
struct numbered {
	uint32_t number;
	int64_t time;	// of a metric's last reading
	double value;	// of that reading
	uint32_t count; // of a process's threads, or of lines or readings with one time
	struct numbered *own_thread; // of a host
	UT_hash_handle hh;
	char key[];
};

// Finds the item with this key, or adds one with the number 0.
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

PRINTF(2, 3)
static struct numbered *look_up_formatted(struct parsed_file *parsed_file, const char *format, ...)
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
	*parsed_file = (struct parsed_file){ .options = *options,
					     .rest = text,
					     .batch = NEW_BODY(Batch, batch),
					     .first = NEVER,
					     .interval = NEVER };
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
	if (*parsed_file->options.cancelled || !parsed_file->rest)
		return NULL;
	char *line = strsep(&parsed_file->rest, "\n");
	size_t length = strlen(line);
	while (length && isspace((unsigned char)line[length - 1]))
		length--;
	line[length] = '\0';
	parsed_file->line++;
	return line;
}

void parsed_file_make_plain(char *line)
{
	char *to = line;
	for (const char *from = line; *from;) {
		if (from[0] == '\033' && from[1] == '[') {
			from += 2 + strspn(from + 2, "0123456789;");
			if (*from)
				from++;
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
	if (!host || !*host || parsed_file->options.overrides_host)
		host = parsed_file->options.host;
	if (parsed_file->last_subject) {
		const struct subject *last =
			&parsed_file->subjects[parsed_file->last_subject->number - 1];
		if (last->pid == pid && !strcmp(last->host, host))
			return parsed_file->last_subject;
	}
	struct numbered *subject = look_up_formatted(parsed_file, "p%d %s", pid, host);
	parsed_file->last_subject = subject;
	if (!subject->number) {
		array_push(parsed_file->subjects, parsed_file->subject_count,
			   { xstrdup(host), pid });
		subject->number = parsed_file->subject_count;
	}
	return subject;
}

// Finds the subject's thread that has the model's tid, or adds one like the model.
static struct numbered *get_thread(struct parsed_file *parsed_file, struct numbered *subject,
				   const Wire__Thread *model, int64_t time)
{
	Wire__Batch *batch = parsed_file->batch;
	struct numbered *thread =
		look_up_formatted(parsed_file, "t%u %d", subject->number, model->tid);
	if (thread->number)
		return thread;
	thread->number = batch->n_threads + 1;
	int32_t number = model->number;
	if (!number)
		number = (int32_t)subject->count++;
	array_push(batch->threads, batch->n_threads,
		   NEW_BODY(Thread, thread, .serial = thread->number, .process = subject->number,
			    .number = number, .tid = model->tid, .name = xstrdup(model->name),
			    .seen = time));
	// Each thread has two records of coverage: its beginning and its end.
	array_push(batch->coverage, batch->n_coverage,
		   NEW_BODY(Coverage, coverage, .thread = thread->number, .time = time,
			    .mechanism = xstrdup("import")));
	array_push(batch->coverage, batch->n_coverage,
		   NEW_BODY(Coverage, coverage, .thread = thread->number, .time = time,
			    .mechanism = xstrdup("")));
	return thread;
}

// Counts samples, readings or lines for a thread, and widens the thread's coverage to their time.
static void count_for_thread(struct parsed_file *parsed_file, const struct numbered *thread,
			     int64_t time, uint32_t frame, int64_t amount)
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
	// Add to the last row if it has the same time, thread and frame.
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
	count_for_thread(parsed_file, host->own_thread, time, 0, amount);
}

static struct error *add_metric(struct parsed_file *parsed_file, const struct numbered *subject,
				const struct number *number, bool is_rate)
{
	Wire__Batch *batch = parsed_file->batch;
	if (batch->n_metrics == MOST_METRICS)
		return error_new("it has more than the limit of %d metrics and instances",
				 MOST_METRICS);
	bool is_counter = is_rate || number_is_among(parsed_file->options.counters, number->name);
	array_push(batch->metrics, batch->n_metrics,
		   NEW_BODY(Metric, metric, .process = subject->number,
			    .name = xstrdup(number->name), .instance = xstrdup(number->instance),
			    .unit = xstrdup(number->unit), .help = xstrdup(""),
			    .is_counter = is_counter));
	return NULL;
}

struct error *parsed_file_reading(struct parsed_file *parsed_file, const char *host, int64_t time,
				  int64_t span, const struct number *number)
{
	Wire__Batch *batch = parsed_file->batch;
	struct numbered *subject = get_subject(parsed_file, host, -1);
	struct numbered *metric = get_metric(parsed_file, subject->number, number);
	if (!metric->number) {
		TRY(add_metric(parsed_file, subject, number, span != 0));
		metric->number = batch->n_metrics;
		count_for_host(parsed_file, subject, time - span, 0);
	}
	// Readings of one time get successive nanoseconds here. The store would otherwise search
	// for a free one, in quadratic time.
	if (metric->time == time) {
		metric->count++;
		parsed_file->repeats++;
	} else {
		metric->count = 0;
	}
	int64_t elapsed = metric->time ? time - metric->time : 0;
	if (elapsed)
		parsed_file->interval = MIN(parsed_file->interval, llabs(elapsed));
	double previous = metric->value;
	metric->value = number->value;
	metric->time = time;

	// A counter is stored as its rate since the reading before.
	double value = number->value;
	if (!span && batch->metrics[metric->number - 1]->is_counter) {
		bool has_grown = counter_growth(previous, number->value, &value);
		if (elapsed && !has_grown)
			parsed_file->resets++;
		if (elapsed <= 0 || !has_grown)
			return NULL;
		span = elapsed;
		value *= SECOND / (double)span;
	}
	batch_add_reading(batch, metric->number, time + metric->count, span, value);
	// In a log, the lines are what is counted, and not the numbers taken from them.
	count_for_host(parsed_file, subject, time + metric->count, batch->n_lines ? 0 : 1);
	return NULL;
}

int64_t parsed_file_log_line(struct parsed_file *parsed_file, int64_t time, const char *text)
{
	struct numbered *subject = get_subject(parsed_file, NULL, -1);
	struct numbered *same_time = look_up_formatted(parsed_file, "l%jd", time);
	time += same_time->count;
	same_time->count++;
	array_push(parsed_file->batch->lines, parsed_file->batch->n_lines,
		   NEW_BODY(Line, line, .process = subject->number, .time = time,
			    .text = xstrdup(text)));
	count_for_host(parsed_file, subject, time, 1);
	return time;
}

static uint32_t add_text(struct parsed_file *parsed_file, const char *text)
{
	struct numbered *known = look_up_formatted(parsed_file, "x%s", text);
	if (!known->number && *text) {
		array_push(parsed_file->batch->texts, parsed_file->batch->n_texts, xstrdup(text));
		known->number = parsed_file->batch->n_texts;
	}
	return known->number;
}

uint32_t parsed_file_frame(struct parsed_file *parsed_file, uint32_t caller,
			   const struct place_in_code *place)
{
	uint32_t function = add_text(parsed_file, place->function);
	uint32_t object = add_text(parsed_file, place->object);
	uint32_t file = add_text(parsed_file, place->file);
	struct numbered *frame = look_up_formatted(parsed_file, "f%u %u %u %u %u", caller, function,
						   object, file, place->line);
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
	const Wire__Thread *model = BODY(Thread, thread, .tid = tid, .name = (char *)thread);
	struct numbered *subject = get_subject(parsed_file, NULL, pid);
	count_for_thread(parsed_file, get_thread(parsed_file, subject, model, time), time, frame,
			 amount);
}
