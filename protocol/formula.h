// What a formula has besides the variables of the expression that it stands for. hostd/inspect
// turns an expression with the program's names into one, for a certain place in the code.
#pragma once

#include "base/expr.h"

enum formula_variable {
	FORMULA_REGISTER, // register(N), by DWARF's number
	FORMULA_VECTOR,	  // vector(2N) and vector(2N + 1) are the halves of vector register N
	FORMULA_THREAD_POINTER,
	FORMULA_DOUBLE, // the real number that has these bits
	FORMULA_FLOAT,
	FORMULA_LOAD1, // load1(ADDRESS) to load8(ADDRESS), which fail where nothing can be read
	FORMULA_VARIABLES = FORMULA_LOAD1 + 8
};

// Fills in FORMULA_VARIABLES entries, and the one without a name that ends them.
static inline void formula_declare(struct expr_variable *ret)
{
	static const char *const names[FORMULA_VARIABLES] = {
		"register", "vector", "thread_pointer", "double", "float", "load1", "load2",
		"load3",    "load4",  "load5",		"load6",  "load7", "load8"
	};
	for (size_t i = 0; i < FORMULA_VARIABLES; i++) {
		bool is_real = i == FORMULA_DOUBLE || i == FORMULA_FLOAT;
		ret[i] = (struct expr_variable){ .name = names[i],
						 .type = is_real ? EXPR_REAL : EXPR_INT,
						 .is_function = i != FORMULA_THREAD_POINTER };
	}
	ret[FORMULA_VARIABLES] = (struct expr_variable){ 0 };
}
