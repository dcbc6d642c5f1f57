// Lists of what an experiment has seen: threads, what covers them, code, and events.
#pragma once

#include "base/idset.h"
#include "db/store.h"

struct thread {
	int64_t id;
	uint32_t process;
	int32_t number, tid; // number -1 stands for threads that ended unseen, and -2 for the host
	char *name;
	bool ended;
	uint64_t alive_at;
	struct idset collectors; // the ids of those that are on it now
};

struct threads {
	struct thread *items; // by process, then number
	size_t count;
};

struct error *catalog_threads(struct store *store, struct threads *ret);
void threads_clear(struct threads *threads);

#define cleanup_threads __attribute__((cleanup(threads_clear)))

// Rows of texts and numbers. The comment on each function below names the texts, and after a
// semicolon the numbers.
struct listing {
	struct listed {
		char *text[3];
		int64_t number[5]; // -1 for NULL
	} * items;
	size_t count;
};

void listing_clear(struct listing *listing);

#define cleanup_listing __attribute__((cleanup(listing_clear)))

typedef struct error *catalog_function(struct store *store, struct listing *ret);

// mechanism; collector, host, threads covered now, threads ever covered
struct error *catalog_mechanisms(struct store *store, struct listing *ret);
// hostname, kernel; host, CPUs, the largest error of its clock
struct error *catalog_hosts(struct store *store, struct listing *ret);
// kind, detail; time, host, process, thread, breakpoint
struct error *catalog_events(struct store *store, struct listing *ret);
// location, condition; id, hits
struct error *catalog_breakpoints(struct store *store, struct listing *ret);

enum gap_extent {
	GAP_OF_ALL,
	GAP_OF_DETAIL, // only a collector's finest detail, such as its single records
	GAP_OF_TIMES,  // only how sums are spread over time
};

// a sentence on what the data lacks; collector, host, process, each where it is about just one, and
// an enum gap_extent. A host that was never reached has the process 0.
struct error *catalog_gaps(struct store *store, struct listing *ret);
// name, object (these three list only the code that has been sampled)
struct error *catalog_objects(struct store *store, struct listing *ret);
struct error *catalog_functions(struct store *store, struct listing *ret);
struct error *catalog_sources(struct store *store, struct listing *ret);

// collector, thread, began, ended
struct error *catalog_coverage(struct store *store, struct listing *ret);
// name, arguments; id
struct error *catalog_saved_views(struct store *store, struct listing *ret);
// name, condition; id
struct error *catalog_lanes(struct store *store, struct listing *ret);
// kind, settings
struct error *catalog_styles(struct store *store, struct listing *ret);
// collector, events seen, events lost
struct error *catalog_tallies(struct store *store, struct listing *ret);
// name, unit, help; collector, whether it is a counter, instances
struct error *catalog_metrics(struct store *store, struct listing *ret);
