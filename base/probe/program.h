// A probe's program, in a subset of DTrace's language. The shell checks a program and runs its
// ticks. The probe collector runs the other clauses, on each host.
#pragma once

#include "base/expr.h"
#include "base/probe/aggregation.h"
#include "base/probe/point.h"

enum {
	PROBE_MOST_LOCALS = 32,
	PROBE_LONGEST = 64 << 10
};

// The indexes of the variables in a probe's expressions.
enum {
	VARIABLE_ARG0,
	VARIABLE_ARG1,
	VARIABLE_ARG2,
	VARIABLE_ARG3,
	VARIABLE_ARG4,
	VARIABLE_ARG5,
	VARIABLE_RETVAL,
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
	VARIABLE_LOCALS // the first of the program's own: self->NAME and this->NAME
};

enum action_kind {
	ACTION_ASSIGN,
	ACTION_AGGREGATE,
	// Only in a tick's clause:
	ACTION_PRINT,
	ACTION_CLEAR,
	ACTION_TRUNCATE
};

// One statement in a clause's body.
struct action {
	enum action_kind kind;
	size_t target; // the index of a variable for ACTION_ASSIGN, and of an aggregation otherwise
	struct expr *keys[PROBE_MOST_KEYS]; // NULL for a caller, a library or a stack
	struct expr *value;		    // NULL for count()
	uint32_t rows;			    // how many ACTION_TRUNCATE keeps
};

// points /predicate/ { actions }
struct clause {
	struct point *points;
	size_t point_count;
	struct expr *predicate; // NULL if there is none
	struct action *actions;
	size_t action_count;
	// A bit for each variable from arg0 to retval that the clause may give to copyinstr.
	unsigned strings;
	bool needs_stack;
	bool needs_caller;
};

struct program {
	struct clause *clauses;
	size_t clause_count;
	struct aggregation *aggregations;
	size_t aggregation_count;
	// Ends with one that has no name.
	struct expr_variable variables[VARIABLE_LOCALS + PROBE_MOST_LOCALS + 1];
};

// An error carries its column.
struct error *program_parse(const char *text, struct program **ret);
void program_free(struct program *program);
DEFINE_CLEANUP(struct program *, program_free)
#define cleanup_program CLEANUP(program_free)
