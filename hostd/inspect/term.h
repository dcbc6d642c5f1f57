// A number that is either known, or given by a formula over a thread's registers and memory.
//
// A formula is text in the language of base/expr.h, with the functions of protocol/formula.h.
#pragma once

#include "base/expr_tree.h"
#include "hostd/inspect/inspector.h"

struct term {
	const char *formula; // NULL if the number is known
	bool is_real;
	union expr_value value;
};

static inline struct term term_integer(int64_t value)
{
	return (struct term){ .value.integer = value };
}

static inline struct term term_real(double value)
{
	return (struct term){ .is_real = true, .value.real = value };
}

static inline bool term_is(struct term term, int64_t value)
{
	return !term.formula && !term.is_real && term.value.integer == value;
}

struct term term_formula(struct inspector *inspector, bool is_real, const char *format, ...)
	PRINTF(3, 4);
// Returns the term as a formula, even if it is known.
const char *term_text(struct inspector *inspector, struct term term);
// Returns the integer, and fails if only a hit could tell it.
int64_t term_known(struct inspector *inspector, struct term term);

// These apply a binary operator, to signed numbers and to unsigned ones.
struct term term_apply(struct inspector *inspector, enum operation operation, struct term left,
		       struct term right);
struct term term_apply_unsigned(struct inspector *inspector, enum operation operation,
				struct term left, struct term right);
struct term term_add(struct inspector *inspector, struct term term, int64_t amount);
struct term term_negate(struct inspector *inspector, struct term term);
struct term term_absolute(struct inspector *inspector, struct term term);
struct term term_choose(struct inspector *inspector, struct term condition, struct term if_true,
			struct term if_false);

// Keeps so many of an integer's low bits, and extends them to 64.
struct term term_cut(struct inspector *inspector, struct term term, unsigned bits, bool is_signed);
// These convert as C's casts do.
struct term term_to_integer(struct inspector *inspector, struct term term);
struct term term_to_real(struct inspector *inspector, struct term term);
// These convert between a float or a double, of that many bytes, and the integer of the same bits.
struct term term_from_bits(struct inspector *inspector, struct term bits, size_t size);
struct term term_to_bits(struct inspector *inspector, struct term real, size_t size);

// Reads from 1 to 8 bytes of memory, as an unsigned integer.
struct term term_load(struct inspector *inspector, struct term address, size_t size);
