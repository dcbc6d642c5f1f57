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
	REMAINDER, // from here on, for integers only
	BIT_OR,
	BIT_XOR,
	BIT_AND,
	LEFT,
	RIGHT,
};

struct expr {
	enum operation operation;
	enum expr_type type;
	union expr_value
		value; // a literal, a variable's index, or a cast's bits: negative if signed
	struct expr *operands[3];
};
