// Evaluates DWARF's expressions, which say where a value is.
#pragma once

#include "hostd/inspect/frames.h"

#define WHOLE_VALUE UINT64_MAX

// Optimized code may keep the parts of one value in different places.
struct piece {
	enum {
		PIECE_ABSENT,
		PIECE_MEMORY,  // at the address `term`
		PIECE_NUMBER,  // `term` itself
		PIECE_BYTES,   // constant `bytes`
		PIECE_POINTER, // points `term` bytes into `target`, a variable that has no address
	} kind;
	uint64_t bits; // or WHOLE_VALUE
	struct term term;
	const uint8_t *bytes;
	const char *reason; // why it is absent; NULL if it is optimized out
	Dwarf_Die target;
};

struct location {
	const struct piece *pieces;
	size_t count;
};

struct dwarf_expression {
	Dwarf_Attribute attribute; // that it comes from
	Dwarf_Op *operations;
	size_t count;
	const struct frame *frame;
	// The address of the array or struct that it describes, or NULL.
	const struct term *object;
	bool starts_with_object; // on its stack
};

// Gives the attribute's expression that holds at the frame's place. Returns false if none does.
bool dwarf_expression_find(Dwarf_Attribute *attribute, const struct frame *frame,
			   struct dwarf_expression *ret);
struct location location_evaluate(struct inspector *inspector,
				  const struct dwarf_expression *expression);
// Evaluates an expression whose result is a number.
struct term location_evaluate_number(struct inspector *inspector,
				     const struct dwarf_expression *expression);

struct location location_of_piece(struct inspector *inspector, struct piece piece);
struct location location_in_memory(struct inspector *inspector, struct term address);
// Appends the pieces of so many bits of a register.
void location_add_register(struct inspector *inspector, struct location *location,
			   const struct frame *frame, unsigned number, uint64_t bits);

// Returns the canonical frame address: the stack pointer before the call that made the frame.
struct term location_of_frame(struct inspector *inspector, const struct frame *frame);
