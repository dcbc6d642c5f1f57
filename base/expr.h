// The expression language: C's operators and casts over 64-bit integers and named variables.
//
// Whoever uses it says which variables exist, and supplies their values. Where one of them is a
// real number, there are fractions and durations too; where one is a text, there are texts, which
// ==, != and the glob operators ~ and !~ compare.
//
// An expression may also have the names of a program's own variables, with members, subscripts and
// pointers. Those are only parsed here. hostd/inspect gives them a meaning.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

enum {
	EXPR_MAX_DEPTH = 64,
	EXPR_MAX_TERMS = 1024,
};

enum expr_type {
	EXPR_INT,
	EXPR_REAL,
	EXPR_TEXT,
	EXPR_OF_PROGRAM, // only the program's debug information can tell
};

// What a % means between two names, with no blank on either side.
enum expr_percent {
	EXPR_PERCENT_IS_MEMBER, // as in Fortran
	EXPR_PERCENT_IS_REMAINDER,
};

union expr_value {
	int64_t integer;
	double real;
	const char *text;
};

struct expr_variable {
	const char *name;
	enum expr_type type;
	bool is_function; // of one integer
};

struct expr;

// Gives the value of the variable with this index. A text must outlast the evaluation.
typedef union expr_value expr_lookup(void *context, size_t variable, int64_t argument);

// The variables end with one that has no name. An error carries its column.
struct error *expr_parse(const char *text, const struct expr_variable *variables,
			 struct expr **ret);
// Like expr_parse, but refuses an expression whose value is a text.
struct error *expr_parse_condition(const char *text, const struct expr_variable *variables,
				   struct expr **ret);
// Like expr_parse, but a name that is none of the variables is taken for one of the program's.
struct error *expr_parse_with_names(const char *text, const struct expr_variable *variables,
				    enum expr_percent percent, struct expr **ret);
// Fails for an expression whose value is a text.
struct error *expr_check_condition(const struct expr *expr);
// Whether the expression has a part that only hostd/inspect can evaluate: a name of the program, a
// pointer or a fraction. Such an expression must not be given to expr_evaluate.
bool expr_needs_program(const struct expr *expr);
enum expr_type expr_type(const struct expr *expr);
// Returns the text that a whole expression was parsed from.
const char *expr_source(const struct expr *expr);
bool expr_uses(const struct expr *expr, size_t variable);
// Returns whether the outermost operator is &&, and then gives its two sides.
bool expr_split(const struct expr *expr, const struct expr **left, const struct expr **right);

// Arithmetic wraps. Returns false after a division of integers by zero, which is the only failure.
bool expr_evaluate(const struct expr *expr, expr_lookup *lookup, void *context,
		   union expr_value *ret);
// Like expr_evaluate, for a condition.
bool expr_test(const struct expr *expr, expr_lookup *lookup, void *context, bool *ret);

void expr_free(struct expr *expr);
DEFINE_CLEANUP(struct expr *, expr_free)
#define cleanup_expr CLEANUP(expr_free)
