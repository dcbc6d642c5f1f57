// One agent's stream of data, on its way into the file.
//
// The agent numbers its texts, frames and threads by itself; a feed knows which rows of the file
// those are. Its functions are called from within a change, with all numbers already checked. A
// change that is made again gives the same numbers again.
#pragma once

#include "db/model.h"
#include "db/sql.h"

struct feed;

struct feed *feed_new(uint32_t host);
void feed_free(void *data);

// What an agent numbers. A thread's number also stands for the process that has the thread.
enum feed_kind {
	FEED_TEXTS,
	FEED_LABELS,
	FEED_FRAMES,
	FEED_THREADS,
	FEED_PROCESSES,
	FEED_METRICS,
	FEED_KINDS
};

// How many of each the agent has numbered.
struct feed_counts {
	uint32_t texts, labels, frames, threads, metrics;
};

uint32_t feed_count_of(const struct feed_counts *counts, enum feed_kind kind);
// These two let a later shell go on with the feed.
int64_t feed_get_id(const struct feed *feed, enum feed_kind kind, int64_t number);
void feed_set_id(struct feed *feed, enum feed_kind kind, uint32_t number, int64_t id);

void feed_text(struct sql *sql, struct feed *feed, uint32_t number, const char *text);
// The value of a text field.
void feed_label(struct sql *sql, struct feed *feed, uint32_t number, const char *text);

struct fed_frame {
	uint32_t caller, object, function, file, line;
	bool inlined;
};

void feed_frame(struct sql *sql, struct feed *feed, uint32_t number, const struct fed_frame *frame);

struct fed_thread {
	uint32_t process;
	int32_t number, tid;
	const char *name; // "" leaves the name as it is
	int64_t seen, ended;
	bool has_ended;
	uint64_t alive_at;
};

void feed_thread(struct sql *sql, struct feed *feed, uint32_t serial,
		 const struct fed_thread *thread);
// An empty mechanism ends the coverage.
void feed_coverage(struct sql *sql, const struct feed *feed, uint32_t collector, uint32_t serial,
		   int64_t time, const char *mechanism);

enum {
	FEED_LEADING_CELLS = 3
};

struct fed_rows {
	const struct collector *collector;
	const int64_t *cells; // for each row: a slice or a time, a thread, a frame, and the fields
	size_t count;
	bool singly;
	int64_t first_serial; // sets single records of one time and thread apart
};

void feed_rows(struct sql *sql, const struct feed *feed, const struct fed_rows *rows);

struct fed_metric {
	uint32_t collector, process;
	const char *name, *instance, *unit, *help;
	bool is_counter;
};

void feed_metric(struct sql *sql, struct feed *feed, uint32_t number,
		 const struct fed_metric *metric);
void feed_reading(struct sql *sql, const struct feed *feed, uint32_t metric, int64_t time,
		  int64_t span, double value);
void feed_line(struct sql *sql, uint32_t collector, uint32_t process, int64_t time,
	       const char *text);

struct fed_loss {
	uint32_t collector, process;
	const char *reason;
	int64_t count;
	enum {
		LOSS_OF_ALL,
		LOSS_OF_DETAIL,
		LOSS_NONE_BUT_A_TALLY
	} extent;
};

void feed_loss(struct sql *sql, const struct fed_loss *loss);
void feed_heard(struct sql *sql, const struct feed *feed, int64_t time);
