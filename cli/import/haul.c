// What has been read from a file that was gathered elsewhere.
#include "cli/import/haul.h"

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
static struct numbered *look_up(struct haul *haul, const char *key, size_t size)
{
	struct numbered *item;
	HASH_FIND(hh, haul->numbers, key, size, item);
	if (!item) {
		item = xcalloc(1, sizeof(*item) + size);
		memcpy(item->key, key, size);
		HASH_ADD(hh, haul->numbers, key[0], size, item);
	}
	return item;
}

PRINTF(2, 3) static struct numbered *get(struct haul *haul, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	cleanup_free char *key = xvasprintf(format, args);
	va_end(args);
	return look_up(haul, key, strlen(key));
}

// This runs for every cell of a table, where formatting a key would cost more than all the rest.
static struct numbered *get_metric(struct haul *haul, uint32_t subject, const struct number *number)
{
	struct buffer *key = &haul->key;
	buffer_consume(key, key->size);
	buffer_append(key, "m", 1);
	buffer_append(key, &subject, sizeof(subject));
	buffer_append(key, number->name, strlen(number->name) + 1);
	buffer_append(key, number->instance, strlen(number->instance) + 1);
	buffer_append(key, number->unit, strlen(number->unit));
	return look_up(haul, buffer_text(key), key->size);
}

void haul_begin(struct haul *haul, const struct import_options *options, char *text)
{
	*haul = (struct haul){ *options, text, .batch = NEW_BODY(Batch, batch), .first = NEVER,
			       .interval = NEVER };
	array_push(haul->batch->rows, haul->batch->n_rows, NEW_BODY(Rows, rows, .fields = 1));
}

void haul_clear(struct haul *haul)
{
	message_free(haul->batch);
	array_each(subject, haul->subjects, haul->subject_count)
		free(subject->host);
	free(haul->subjects);
	hash_free(haul->numbers, free);
	buffer_clear(&haul->key);
	strings_clear(&haul->remarks);
	strings_clear(&haul->gaps);
	*haul = (struct haul){ 0 };
}

char *haul_line(struct haul *haul)
{
	char *line = *haul->options.cancelled ? NULL : strsep(&haul->rest, "\n");
	for (size_t length = line ? strlen(line) : 0;
	     length && isspace((unsigned char)line[length - 1]);)
		line[--length] = '\0';
	haul->line += line != NULL;
	return line;
}

void haul_make_plain(char *line)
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

struct error *haul_fault(const struct haul *haul, struct error *err)
{
	return error_wrap(err, "line %zu", haul->line);
}

static struct numbered *get_subject(struct haul *haul, const char *host, int32_t pid)
{
	host = host && *host && !haul->options.overrides_host ? host : haul->options.host;
	if (haul->last_subject) {
		const struct subject *last = &haul->subjects[haul->last_subject->number - 1];
		if (last->pid == pid && !strcmp(last->host, host))
			return haul->last_subject;
	}
	struct numbered *subject = get(haul, "p%d %s", pid, host);
	haul->last_subject = subject;
	if (!subject->number) {
		array_push(haul->subjects, haul->subject_count, { xstrdup(host), pid });
		subject->number = haul->subject_count;
	}
	return subject;
}

static struct numbered *get_thread(struct haul *haul, struct numbered *subject,
				   const Wire__Thread *like, int64_t time)
{
	Wire__Batch *batch = haul->batch;
	struct numbered *thread = get(haul, "t%u %d", subject->number, like->tid);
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
static void count(struct haul *haul, const struct numbered *thread, int64_t time, uint32_t frame,
		  int64_t amount)
{
	Wire__Batch *batch = haul->batch;
	Wire__Coverage **coverage = &batch->coverage[2 * (thread->number - 1)];
	coverage[0]->time = MIN(coverage[0]->time, time);
	coverage[1]->time = MAX(coverage[1]->time, time + 1);
	haul->first = MIN(haul->first, time);
	haul->last = MAX(haul->last, time);
	haul->count += amount;

	Wire__Rows *rows = batch->rows[0];
	const int64_t cells[] = { time, thread->number, frame, amount };
	if (rows->n_cells &&
	    !memcmp(rows->cells + rows->n_cells - LENGTH(cells), cells, 3 * sizeof(*cells)))
		rows->cells[rows->n_cells - 1] += amount;
	else
		array_each(cell, cells, LENGTH(cells))
			array_push(rows->cells, rows->n_cells, *cell);
}

static void count_for_host(struct haul *haul, struct numbered *host, int64_t time, int64_t amount)
{
	if (!host->own_thread)
		host->own_thread = get_thread(
			haul, host,
			BODY(Thread, thread, .number = HOST_THREAD, .name = HOST_PROCESS), time);
	count(haul, host->own_thread, time, 0, amount);
}

struct error *haul_reading(struct haul *haul, const char *host, int64_t time, int64_t span,
			   const struct number *number)
{
	Wire__Batch *batch = haul->batch;
	struct numbered *subject = get_subject(haul, host, -1);
	struct numbered *metric = get_metric(haul, subject->number, number);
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
				    .is_counter = span || number_is_among(haul->options.counters,
									  number->name)));
		count_for_host(haul, subject, time - span, 0);
	}
	int64_t since = metric->time ? time - metric->time : 0;
	// Readings of one time get successive nanoseconds here. The store would otherwise search
	// for a free one, in quadratic time.
	bool is_repeat = metric->time == time;
	metric->count = is_repeat ? metric->count + 1 : 0;
	haul->repeats += is_repeat;
	double before = metric->value, value = metric->value = number->value;
	metric->time = time;
	haul->interval = since ? MIN(haul->interval, llabs(since)) : haul->interval;
	if (!span && batch->metrics[metric->number - 1]->is_counter) {
		bool has_grown = counter_growth(before, value, &value);
		haul->resets += since && !has_grown;
		if (since <= 0 || !has_grown)
			return NULL;
		value *= SECOND / (double)(span = since);
	}
	batch_add_reading(batch, metric->number, time + metric->count, span, value);
	count_for_host(haul, subject, time + metric->count, !batch->n_lines);
	return NULL;
}

int64_t haul_log_line(struct haul *haul, int64_t time, const char *text)
{
	struct numbered *subject = get_subject(haul, NULL, -1);
	time += get(haul, "l%jd", time)->count++;
	array_push(haul->batch->lines, haul->batch->n_lines,
		   NEW_BODY(Line, line, .process = subject->number, .time = time,
			    .text = xstrdup(text)));
	count_for_host(haul, subject, time, 1);
	return time;
}

static uint32_t add_text(struct haul *haul, const char *text)
{
	struct numbered *known = get(haul, "x%s", text);
	if (!known->number && *text) {
		array_push(haul->batch->texts, haul->batch->n_texts, xstrdup(text));
		known->number = haul->batch->n_texts;
	}
	return known->number;
}

uint32_t haul_frame(struct haul *haul, uint32_t caller, const struct place_in_code *place)
{
	uint32_t function = add_text(haul, place->function), object = add_text(haul, place->object),
		 file = add_text(haul, place->file);
	struct numbered *frame =
		get(haul, "f%u %u %u %u %u", caller, function, object, file, place->line);
	if (!frame->number) {
		array_push(haul->batch->frames, haul->batch->n_frames,
			   NEW_BODY(Frame, frame, .caller = caller, .function = function,
				    .object = object, .file = file, .line = place->line));
		frame->number = haul->batch->n_frames;
	}
	return frame->number;
}

void haul_sample(struct haul *haul, int32_t pid, int32_t tid, const char *thread, int64_t time,
		 uint32_t frame, int64_t amount)
{
	const Wire__Thread *like = BODY(Thread, thread, .tid = tid, .name = (char *)thread);
	count(haul, get_thread(haul, get_subject(haul, NULL, pid), like, time), time, frame,
	      amount);
}
