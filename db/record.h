// Writing down an experiment's definition and history, and reading the definition back.
// The record_* functions queue, and never block.
#pragma once

#include "db/model.h"
#include "db/store.h"

void record_settings(struct store *store, const struct settings *settings);

struct host_facts {
	const char *name, *hostname, *kernel;
	uint32_t cpus;
};

void record_host(struct store *store, uint32_t id, const struct host_facts *facts);
void record_clock(struct store *store, uint32_t host, int64_t time, int64_t offset, int64_t error);
// Ends the coverage that is still open on a host, at the time of its last data.
void record_silence(struct store *store, uint32_t host);
// With its rules.
void record_process(struct store *store, const struct process *process);
void record_collector(struct store *store, const struct collector *collector);
void record_breakpoint(struct store *store, uint32_t id, const char *location,
		       const char *condition);

void record_saved_view(struct store *store, const char *name, const char *arguments);
void record_saved_view_gone(struct store *store, int64_t id);
void record_lane(struct store *store, const char *name, const char *condition);
void record_lane_gone(struct store *store, int64_t id);
// Appends to the settings of a kind of event. Empty settings remove its style.
void record_style(struct store *store, const char *kind, const char *settings);

// An id of 0 is none.
struct event {
	int64_t time;
	const char *kind, *detail;
	uint32_t host, process, breakpoint;
	bool has_thread;
	int32_t thread;
};

void record_event(struct store *store, const struct event *event);

// Refuses a definition whose parts do not fit together.
struct error *record_load(struct store *store, struct definition *ret);
// For use within db/. Fills in only the collectors, and returns whether their parts fit together.
bool record_load_collectors(struct sql *sql, struct definition *ret);
