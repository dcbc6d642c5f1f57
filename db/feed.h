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
void feed_free(void *feed);

void feed_text(struct sql *sql, struct feed *feed, uint32_t number, const char *text);

struct fed_frame {
	uint32_t caller, object, function, file, line;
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
// Each row is a slice, a thread, a frame, and the collector's fields.
void feed_rows(struct sql *sql, const struct feed *feed, const struct collector *collector,
	       const int64_t *cells, size_t count);
void feed_loss(struct sql *sql, uint32_t collector, uint32_t process, const char *reason,
	       int64_t count);
void feed_heard(struct sql *sql, const struct feed *feed, int64_t time);
