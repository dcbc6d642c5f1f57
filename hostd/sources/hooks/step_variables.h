// The names that the steps of a collector's hooks can use.
#pragma once

#include "hostd/sources/jumps/compiler.h"
#include "protocol/formula.h"

enum {
	MOST_STEP_VARIABLES = 100
};

// A function of the application's that steps call.
struct called_function {
	char *symbol;
	uint32_t address_at; // in the segment's heap
};

// The variables of all of a collector's programs.
struct step_variables {
	struct expr_variable names[MOST_STEP_VARIABLES + 1];
	// The same, followed by those of protocol/formula.h. The bindings are for both.
	struct expr_variable in_formulas[MOST_STEP_VARIABLES + FORMULA_VARIABLES + 1];
	struct binding bindings[MOST_STEP_VARIABLES + FORMULA_VARIABLES];
	size_t count;
	bool uses_thread; // a program needs its thread's number
	struct called_function *functions;
	size_t function_count;
};

struct error *step_variables_declare(const struct segment_user *user, const Wire__Wants *wants,
				     struct step_variables *ret);
// Returns the count if there is no such variable.
size_t step_variables_find(const struct step_variables *variables, const char *name);
// Gives the index among a thread's values of a variable like self->NAME.
struct error *step_variables_find_own(const struct step_variables *variables, const char *name,
				      unsigned *ret);
// Gives the offset in the heap at which the function's address is to be kept.
struct error *step_variables_add_function(struct step_variables *variables, struct shared *shared,
					  const char *symbol, uint32_t *ret);
void step_variables_clear(struct step_variables *variables);
