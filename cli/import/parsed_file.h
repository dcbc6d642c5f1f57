// The data of an imported file, before it is put into an experiment. Times in the batch count from
// 1970, and in place of a process's id the batch has a place in `subjects`, from 1.
#pragma once

#include <stdatomic.h>

#include "base/buffer.h"
#include "base/hash.h"
#include "base/numbers.h"
#include "base/strings.h"
#include "cli/import/dates.h"
#include "protocol/frame.h"

// Which count to take from folded stacks that have two on each line.
enum folded_side {
	SIDE_UNSAID,
	SIDE_BEFORE,
	SIDE_AFTER,
	SIDE_NONE // the first number is part of a function's name
};

struct import_options {
	const char *host; // for data that names no host
	bool overrides_host;
	const char *time_column, *instance_columns, *match, *counters;
	enum folded_side side;
	char decimal;	// the decimal mark, or 0 to work it out
	int64_t start;	// the time of data that has no dates
	bool has_start; // the user has given the start
	struct dates dates;
	const atomic_bool *cancelled;
};

// A process, or with pid -1 a host itself.
struct subject {
	char *host;
	int32_t pid;
};

struct parsed_file {
	struct import_options options;
	char *rest;  // the text that is still to be read; its lines end in \n
	size_t line; // the number of the last line that was read

	Wire__Batch *batch;
	struct subject *subjects;
	size_t subject_count;
	struct numbered *numbers; // finds subjects, threads, metrics, texts and frames
	struct numbered *last_subject;
	struct buffer key;	// room for building a metric's key
	int64_t first, last;	// the times of the earliest and latest data
	int64_t interval;	// the shortest between a metric's readings
	size_t count;		// of readings, lines or samples
	size_t resets;		// how often a counter fell
	size_t repeats;		// readings with the time of their metric's reading before
	struct strings remarks; // what was assumed
	struct strings gaps;	// what was left out
};

void parsed_file_begin(struct parsed_file *parsed_file, const struct import_options *options,
		       char *text);
void parsed_file_clear(struct parsed_file *parsed_file);
#define cleanup_parsed_file __attribute__((cleanup(parsed_file_clear)))

// Returns the next line, without blanks at its end; or NULL at the end, and after Ctrl-C.
char *parsed_file_line(struct parsed_file *parsed_file);
// Removes a terminal's colour codes from a line, and turns its no-break spaces into blanks.
void parsed_file_make_plain(char *line);
// Puts the number of the last line read in front of the error's message. NULL passes through.
struct error *parsed_file_fault(const struct parsed_file *parsed_file, struct error *err);

// Adds a reading. A host of NULL means the options' host. If the span is not 0, the value is a rate
// over the span that ends at `time`.
struct error *parsed_file_reading(struct parsed_file *parsed_file, const char *host, int64_t time,
				  int64_t span, const struct number *number);
// Adds a log's line, and returns the time that it got. Lines with equal times are set a nanosecond
// apart, which keeps their order.
int64_t parsed_file_log_line(struct parsed_file *parsed_file, int64_t time, const char *text);

struct place_in_code {
	const char *function, *object, *file;
	uint32_t line;
};

// Returns the number of a frame, for use as a caller or in a sample. The outermost has the caller
// 0.
uint32_t parsed_file_frame(struct parsed_file *parsed_file, uint32_t caller,
			   const struct place_in_code *place);
void parsed_file_sample(struct parsed_file *parsed_file, int32_t pid, int32_t tid,
			const char *thread, int64_t time, uint32_t frame, int64_t amount);
