// A probe's aggregations, such as @sizes[probefunc] = quantize(arg0), and the records that carry
// their values from the probe collector to the shell's views.
#pragma once

#include "base/probe/buckets.h"

enum {
	PROBE_MOST_KEYS = 8
};

// The fields of a probe's record, in the order in which the probe collector describes them.
enum {
	PROBE_HITS,
	PROBE_COST,
	PROBE_AGGREGATION,
	PROBE_KIND,
	PROBE_KEY,
	PROBE_BUCKET,
	PROBE_COUNT,
	PROBE_SUM,
	PROBE_MIN,
	PROBE_MAX,
	PROBE_FIELDS
};

// The field PROBE_KEY has one value for each of the aggregation's keys, separated by tabs. The
// value of a caller, library or stack is empty there, since the record's call stack has it.
enum key_type {
	KEY_INT = 'i',
	KEY_TEXT = 't',
	KEY_CALLER = 'f',
	KEY_LIBRARY = 'm',
	KEY_STACK = 's'
};

// All that a view needs to show an aggregation. The field PROBE_KIND carries it as text.
struct aggregation_kind {
	struct buckets buckets;
	char types[PROBE_MOST_KEYS + 1]; // a string with an enum key_type for each key
	uint32_t depth;			 // how many frames a stack key has, or 0 for all
};

char *aggregation_kind_format(const struct aggregation_kind *kind);
// Returns false if the text is not a result of aggregation_kind_format.
bool aggregation_kind_parse(const char *text, struct aggregation_kind *ret);

struct aggregation {
	char *name; // with its @
	struct aggregation_kind kind;
	// The keys and the function as the user first wrote them. Views use these as headings.
	char *key_texts[PROBE_MOST_KEYS];
	char *function_text;
	bool is_filled; // by some action, as opposed to only printed or cleared
	size_t offset;	// of its first mention in the probe's text
};

void aggregation_clear(struct aggregation *aggregation);
