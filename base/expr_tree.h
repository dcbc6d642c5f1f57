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

	// The rest comes only from expr_parse_with_names.
	NAME,	     // of a variable, with its scopes
	MEMBER,	     // after '.', '->' or '%'
	POINTEE,     // *p
	ADDRESS,     // &x
	TYPE_CAST,   // to a pointer or a floating-point type, whose name is the node's text
	SUBSCRIPTED, // an array and its first SUBSCRIPT or RANGE; the value is '[' or '('
	// The third operand of these two is the next one within the same brackets.
	SUBSCRIPT,
	RANGE, // either of its ends may be missing
};

struct expr {
	enum operation operation;
	enum expr_type type;
	// A literal's value, a variable's index, or a cast's width in bits, negative if it is
	// signed. A literal of the type EXPR_OF_PROGRAM is a real number.
	union expr_value value;
	char *text;		  // of a NAME, a MEMBER or a TYPE_CAST
	struct expr *operands[3]; // those that are not needed are NULL
	char *source;		  // only in the root
};

// Returns how a binary operator is typed.
const char *operation_spelling(enum operation operation);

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
