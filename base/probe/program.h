// A probe's program, in a subset of DTrace's language. The shell checks it and runs its ticks; each
// agent runs the rest.
#pragma once

#include "base/expr.h"
#include "base/probe/buckets.h"
#include "base/probe/point.h"

enum {
	PROBE_MOST_KEYS = 8,
	PROBE_MOST_LOCALS = 32,
	PROBE_LONGEST = 64 << 10
};

// The fields of its records, as in collectors/probe.c.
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

// The variables of its expressions. The thread's own follow these.
enum {
	VARIABLE_ARG0,
	VARIABLE_RETVAL = 6,
	VARIABLE_TIMESTAMP,
	VARIABLE_PID,
	VARIABLE_TID,
	VARIABLE_THREAD,
	VARIABLE_RANK,
	VARIABLE_UCALLER,
	VARIABLE_EXECNAME,
	VARIABLE_PROBEMOD,
	VARIABLE_PROBEFUNC,
	VARIABLE_PROBENAME,
	VARIABLE_COPYINSTR,
	VARIABLE_LOCALS
};

// A record's key has a value for each of these, parted by tabs. Those after the first two are in
// its frame instead.
enum key_type {
	KEY_INT = 'i',
	KEY_TEXT = 't',
	KEY_CALLER = 'f',
	KEY_LIBRARY = 'm',
	KEY_STACK = 's'
};

// All that is needed to show an aggregation. Records carry it as text.
struct aggregation_kind {
	struct buckets buckets;
	char types[PROBE_MOST_KEYS + 1];
	uint32_t depth; // of a stack, or 0 for all
};

char *aggregation_kind_format(const struct aggregation_kind *kind);
bool aggregation_kind_parse(const char *text, struct aggregation_kind *ret);

struct aggregation {
	char *name; // with its @
	struct aggregation_kind kind;
	// As written in the first action that fills it, for headings.
	char *key_texts[PROBE_MOST_KEYS], *function_text;
	bool is_filled;
	size_t offset;
};

struct action {
	enum {
		ACTION_ASSIGN,
		ACTION_AGGREGATE,
		ACTION_PRINT,
		ACTION_CLEAR,
		ACTION_TRUNCATE
	} kind;
	size_t target;				    // a variable, or an aggregation
	struct expr *keys[PROBE_MOST_KEYS], *value; // any may be NULL
	uint32_t rows;				    // that ACTION_TRUNCATE keeps
};

struct clause {
	struct point *points;
	size_t point_count;
	struct expr *predicate;
	struct action *actions;
	size_t action_count;
	unsigned strings; // as in a hook
	bool needs_stack, needs_caller;
};

struct program {
	struct clause *clauses;
	size_t clause_count;
	struct aggregation *aggregations;
	size_t aggregation_count;
	struct expr_variable variables[VARIABLE_LOCALS + PROBE_MOST_LOCALS + 1];
};

// An error carries its column.
struct error *program_parse(const char *text, struct program **ret);
void program_free(struct program *program);
DEFINE_CLEANUP(struct program *, program_free)
#define cleanup_program CLEANUP(program_free)
