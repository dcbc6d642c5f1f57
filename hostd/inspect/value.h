// A value of the program: its type and where it is. Nothing is read until a number is wanted.
#pragma once

#include "hostd/inspect/location.h"
#include "hostd/inspect/type.h"

struct value {
	struct type type;
	struct location location;
	uint64_t bit_offset;	   // within the location
	unsigned bit_size;	   // of a bit field, or 0
	const struct frame *frame; // in which the type's variable bounds are evaluated
	const struct shape *shape; // of an array that array.h has opened, or NULL
	bool is_untyped;	   // it is known only by its symbol
};

struct value value_computed(struct inspector *inspector, const struct type *type, struct term term);
// The new value has the frame of `origin`.
struct value value_in_memory(struct inspector *inspector, const struct value *origin,
			     const struct type *type, struct term address);
// Returns the value that lies so many bytes into another.
struct value value_within(struct inspector *inspector, const struct value *outer,
			  const struct type *type, struct term offset);

// Returns false for a value that is not in one piece of memory.
bool value_find_address(struct inspector *inspector, const struct value *value, struct term *ret);
// Fails for such a value.
struct term value_address(struct inspector *inspector, const struct value *value);
// Reads up to 64 bits, from so many bits into the value.
struct term value_bits(struct inspector *inspector, const struct value *value, uint64_t offset,
		       unsigned count);
// Reads an integer, a real number or a pointer. Fails for any other value.
struct term value_number(struct inspector *inspector, const struct value *value);

// Returns what a pointer or a reference points to.
struct value value_pointee(struct inspector *inspector, const struct value *pointer);
// Returns the target of a reference, and any other value as it is.
struct value value_resolved(struct inspector *inspector, const struct value *value);

// Returns a struct's member or base class, which `part` describes.
struct value value_part(struct inspector *inspector, const struct value *outer, Dwarf_Die *part);
// Whether the DIE, a child of a struct, is a member or a base class that takes room in it.
bool value_is_part(Dwarf_Die *child);
// Finds a member by name, also in base classes and nameless members. Returns false if there is
// none.
bool value_find_member(struct inspector *inspector, const struct value *outer, const char *name,
		       struct value *ret);
void value_list_members(struct inspector *inspector, const struct type *type, struct strings *ret);
