// The readings of metrics, and the lines of logs.
#pragma once

#include "base/expr.h"
#include "db/query/query.h"

// One instance of a metric, on one host.
struct metric {
	int64_t id;
	size_t index; // among the chosen
	uint32_t collector;
	const char *host;
	char *name, *instance, *unit, *help; // a counter's unit is that of its rate
	bool is_counter;
	size_t place; // in the request's names
	UT_hash_handle hh;
};

// Its time is since the experiment's first data. A rate is the mean over the span before that.
struct reading {
	const struct metric *metric; // NULL for a line with no number
	int64_t time, span;
	double value;
	const char *host, *text;
};

struct readings_request {
	const struct query *query; // for its choices and its span
	uint32_t collector;	   // or 0 for all
	const char *names;	   // as for number_widen_to_prefixes, or NULL for all
	const struct expr *condition;
	bool as_rates; // gauges are turned into rates, as counters always are
	void (*visit)(void *context, const struct reading *reading);
	void *context;
};

struct metrics {
	struct metric *table;
};

struct error *readings_parse_condition(const char *text, struct expr **ret);
struct error *readings_choose(struct store *store, const struct readings_request *request,
			      struct metrics *ret);
// Visits the readings that reach into the result's span, in order of time.
struct error *readings_scan(struct store *store, const struct readings_request *request,
			    const struct metrics *metrics, const struct result *span);
// The same for lines, each with its first number.
struct error *readings_scan_lines(struct store *store, const struct readings_request *request,
				  const struct metrics *metrics, const struct result *span);
void metrics_clear(struct metrics *metrics);
#define cleanup_metrics __attribute__((cleanup(metrics_clear)))

// Returns a reading's weight in a mean over a stretch of time: for a rate, the seconds that it
// covers there; for a level, 1 if it was read there.
double reading_weight(const struct reading *reading, int64_t from, int64_t to);
