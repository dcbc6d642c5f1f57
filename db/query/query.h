// The query layer: from a request (collector, grouping, threads, time span) to a table of sums.
// Whatever shows data renders this, and does no arithmetic of its own.
#pragma once

#include "base/selection.h"
#include "db/model.h"
#include "db/query/catalog.h"

#define UNSAMPLED "[kernel or unsampled]"

enum grouping {
	BY_FUNCTION,
	BY_STATEMENT,
	BY_OBJECT,
	BY_HOST,
	BY_PROCESS,
	BY_THREAD,
};

// A process, and which of its threads.
struct choice {
	uint32_t process, host;
	const struct selection *threads;
};

// Since the experiment's first data: in nanoseconds, or in billionths of all of it.
struct span {
	bool given, is_share;
	int64_t from, to;
};

struct query {
	const struct collector *collector;
	size_t collector_count; // of the experiment, whose first data may be another's
	size_t order;		// the field that sorts the rows
	enum grouping grouping;
	const struct choice *choices;
	size_t choice_count;
	struct span span;
	const atomic_bool *cancelled;
};

struct group {
	// As far as the grouping goes: the code, or a thread that stands for its process or host.
	char *function, *object, *file;
	int64_t line;
	const struct thread *thread;
	int64_t values[EXPSH_MAX_FIELDS];
};

struct result {
	struct group *groups; // largest first
	size_t count;
	int64_t totals[EXPSH_MAX_FIELDS];
	struct threads threads;
	size_t threads_chosen, threads_with_data;
	int64_t from, to; // the span that the slices cover
};

struct error *query_run(struct store *store, const struct query *query, struct result *ret);
void result_clear(struct result *result);

#define cleanup_result __attribute__((cleanup(result_clear)))
