// The first half of a query: sums by frame or by thread, from the running totals where they can
// answer, and otherwise from the records.
#pragma once

#include "base/hash.h"
#include "db/query/query.h"

struct sum {
	int64_t id; // of a frame or a thread
	int64_t values[EXPSH_MAX_FIELDS];
	const struct thread *thread;
	uint32_t host;
	bool has_data;
	UT_hash_handle hh;
};

struct scan {
	struct sum *threads; // those that were chosen
	struct sum *frames;
};

struct error *scan_run(struct store *store, const struct query *query, struct result *result,
		       struct scan *ret);
// Combines values into a sum that may have none yet.
void scan_combine(const struct collector *collector, int64_t *into, bool is_first,
		  const int64_t *values);
void scan_clear(struct scan *scan);
