// Evaluates an expression that has the names of a program's variables.
#pragma once

#include "hostd/inspect/names.h"

// An expression in both of its readings: a%b may be a member, as in Fortran, or a remainder.
struct parsed_expression {
	struct expr *with_members;
	struct expr *with_remainders; // NULL if the text has no such reading
	const struct expr_variable *variables;
};

// What an evaluation takes besides the inspector's thread.
struct evaluation {
	struct inspector *inspector;
	const char *function; // in whose frame names are looked up, or NULL
	// The values of the expression's own variables. A formula keeps their names.
	const int64_t *values;
	// evaluate sets these.
	const struct expr_variable *variables;
	struct search_path path;
};

struct error *parsed_expression_read(const char *text, const struct expr_variable *variables,
				     struct parsed_expression *ret);
void parsed_expression_clear(struct parsed_expression *parsed);
#define cleanup_parsed_expression __attribute__((cleanup(parsed_expression_clear)))

struct value evaluate(struct evaluation *evaluation, const struct parsed_expression *parsed);

// Call after FAULT_NO_NAME. Returns the fault's text with a name that may have been meant, and
// with advice if debug information is missing. `known` has the names that are in scope.
char *evaluate_explain_missing(struct inspector *inspector, const char *fault,
			       const struct strings *known);

// The rest is for this folder's files of operators.
struct value evaluate_node(struct evaluation *evaluation, const struct expr *node);
// Evaluates a node to a number. An array stands for the address of its first element.
struct term evaluate_number(struct evaluation *evaluation, const struct expr *node);
// arithmetic.c
struct value arithmetic_apply(struct evaluation *evaluation, const struct expr *node);
// Returns false if the node is no call of isnan or its kin.
bool arithmetic_call(struct evaluation *evaluation, const struct expr *node, struct value *ret);
// Turns an array into a pointer to its first element.
struct value arithmetic_operand(struct inspector *inspector, const struct value *value);
