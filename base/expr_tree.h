// A parsed expression, as its parser and its evaluator see it.
#pragma once

#include "base/expr.h"

enum operation {
	LITERAL,
	VARIABLE,
	CAST,
	NEGATE,
	NOT,
	INVERT,
	CHOOSE,
	OR,
	AND,
	EQUAL,
	UNEQUAL,
	LESS,
	AT_MOST,
	GREATER,
	AT_LEAST,
	MATCH,
	MISMATCH,
	ADD,
	SUBTRACT,
	MULTIPLY,
	DIVIDE,
	REMAINDER,
	BIT_OR,
	BIT_XOR,
	BIT_AND,
	LEFT,
	RIGHT,
};

struct expr {
	enum operation operation;
	enum expr_type type;
	// A literal's value, a variable's index, or a cast's width in bits, negative if it is
	// signed.
	union expr_value value;
	struct expr *operands[3]; // those that are not needed are NULL
	char *source;		  // only in the root
};

static inline bool operation_is_glob(enum operation operation)
{
	return operation == MATCH || operation == MISMATCH;
}

static inline bool operation_compares(enum operation operation)
{
	switch (operation) {
	case EQUAL:
	case UNEQUAL:
	case LESS:
	case AT_MOST:
	case GREATER:
	case AT_LEAST:
	case MATCH:
	case MISMATCH:
		return true;
	default:
		return false;
	}
}
