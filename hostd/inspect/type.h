// The types of a program's values.
#pragma once

#include "hostd/inspect/inspector.h"

enum type_kind {
	TYPE_VOID,
	TYPE_SIGNED,
	TYPE_UNSIGNED,
	TYPE_BOOL,
	TYPE_CHAR, // C's plain char, of which texts are made
	TYPE_ENUM,
	TYPE_REAL,
	TYPE_COMPLEX,
	TYPE_POINTER,
	TYPE_REFERENCE, // in C++; and a pointer in Fortran, which also stands for its target
	TYPE_ARRAY,
	TYPE_STRING, // Fortran's
	TYPE_STRUCT, // also a class or a union
	TYPE_FUNCTION,
	TYPE_OTHER,
};

struct type {
	enum type_kind kind;
	uint64_t size; // 0 if it is not known, or is that of an array
	bool is_signed;

	// A type of the program has these two. The second lacks typedefs and qualifiers.
	Dwarf_Die declared, die;
	// A type that an expression has made has one of these.
	const char *name;
	const struct type *target; // of a pointer
};

extern const struct type type_long, type_unsigned_long, type_double, type_char, type_byte;

// Returns the type of a variable, a member or an array's elements, or void.
struct type type_of(struct inspector *inspector, Dwarf_Die *die);
struct type type_from_die(struct inspector *inspector, Dwarf_Die *declared);
// Returns what a pointer or a reference points to.
struct type type_target(struct inspector *inspector, const struct type *type);
struct type type_pointer_to(struct inspector *inspector, const struct type *target);
// Finds a type as a cast spells it, such as "struct grid *".
struct type type_find(struct inspector *inspector, const char *spelling);
bool type_is_integer(const struct type *type);

// These return text that lasts until the inspector is swept.
const char *type_name(struct inspector *inspector, const struct type *type);
// Returns a DIE's name with the namespaces and classes around it.
const char *type_qualified_name(struct inspector *inspector, Dwarf_Die *die);
