// What an experiment is made of, apart from its data: the same in the shell and in the file.
// Times are nanoseconds since the experiment's origin.
#pragma once

#include <expsh/collector.h>

#include "base/strings.h"

// The name of frame 0 in the data of a collector that samples.
#define UNSAMPLED "[kernel or unsampled]"

struct field {
	char *name, *unit, *summary;
	enum expsh_aggregate aggregate;
	bool is_text;
	enum expsh_role role;
};

// How many of its unit make a second; 0 for a field that is no time.
double field_units_a_second(const struct field *field);
// Whether its values are shown as the whole numbers that are stored: it is no time and no gauge.
bool field_is_whole(const struct field *field);

struct view {
	char *name, *summary, *modifier;
	size_t order; // a field's index
};

struct param {
	char *name, *value, *summary;
	double minimum, maximum;
};

// A collector in an experiment, with its own description: viewing needs no more than this.
struct collector {
	uint32_t id;
	char *name; // the type, or type@instance
	char *type, *summary;
	enum expsh_kind kind;
	char *headlines; // as in collector.h, or ""
	// It was read from a file of format version 1, which has no kinds, roles or headlines.
	bool lacks_kind;
	bool covers_all; // it is on every process, so those that join get it too
	bool keeps_events, keeps_stacks;
	bool is_sampled; // its frame 0 holds what the samples missed
	bool for_hosts;	 // it runs once on each host, and on no process
	struct field *fields;
	size_t field_count;
	struct view *views;
	size_t view_count;
	struct param *params;
	size_t param_count;
};

// Returns the index of the field that counts the gauges' readings. A description that has a gauge
// is given that field as its last.
size_t collector_gauge_readings(const struct collector *collector);
// A value as it is shown: a time in seconds, and a gauge as the mean of its readings.
double collector_value(const struct collector *collector, const int64_t *values, size_t field);
// Combines a record's values into a sum. With is_first, the sum is empty and they replace it.
void collector_combine(const struct collector *collector, int64_t *into, bool is_first,
		       const int64_t *values);
// Whether its data is readings, or lines, which can yield readings too.
bool collector_has_readings(const struct collector *collector);
// Whether setProbe made it: its data is aggregations, and it is called TYPE@ID.
bool collector_is_probe(const struct collector *collector);
// Returns that ID, or 0 for any other collector.
uint32_t collector_probe_id(const struct collector *collector);
// "" if it has no such parameter.
const char *collector_param(const struct collector *collector, const char *name);
struct collector *collector_copy(const struct collector *from);
// Copies only the id and the fields. These never change, so any thread may copy them.
struct collector *collector_copy_fields(const struct collector *from);
void collector_free(struct collector *collector);

DEFINE_CLEANUP(struct collector *, collector_free)
#define cleanup_collector CLEANUP(collector_free)

struct rule {
	uint32_t collector;
	bool on;
	char *threads; // an encoded selection
};

struct rules {
	struct rule *items;
	size_t count;
};

struct rules rules_copy(const struct rules *rules);
void rules_clear(struct rules *rules);

struct process {
	uint32_t id, host;
	int32_t pid;
	uint64_t start;
	char *boot_id; // with pid and start, this names one process for all time
	char *name, *command;
	char *job;    // Slurm's, as 4711.0; or ""
	int32_t rank; // or -1
	bool ended;
	int status; // as from wait(2), or -1
	struct rules rules;
};

#define HOST_PROCESS "[host]"
// Collectors for hosts have the host itself in the place of a process, with this name and pid 0.
bool process_is_host(const struct process *process);
void process_clear(struct process *process);

struct settings {
	int64_t origin; // since 1970
	bool nostop, nopatch;
	int64_t max_pause; // or 0
};

struct definition {
	struct settings settings;
	struct strings hosts; // a host's id is its place here, from 1; likewise below
	struct process *processes;
	size_t process_count;
	struct collector **collectors;
	size_t collector_count;
	uint32_t last_breakpoint;
};

void definition_clear(struct definition *definition);
