// Arrays of C and Fortran, and the classes of C++ that stand for arrays and texts.
#pragma once

#include "hostd/inspect/value.h"

enum {
	ARRAY_MOST_DIMENSIONS = 15 // Fortran's limit
};

struct dimension {
	struct term lower, count;
	struct term stride; // in bytes
	bool has_count;
	bool is_sliced; // a range has been applied to it, so the next subscript is not for it
};

// The array's value has the location of its first element.
struct shape {
	struct type element;
	struct dimension dimensions[ARRAY_MOST_DIMENSIONS]; // in the order of the subscripts
	size_t rank;
	bool is_column_major;
	bool checks_bounds; // C's do not: its arrays often reach past their declared ends
};

// Gives the value with its shape. Returns false for a value that is no array.
bool array_open(struct inspector *inspector, const struct value *value, struct value *ret);
// Returns an array of one dimension, whose elements follow one another from `first` on. Its count
// may be NULL.
struct value array_from(struct inspector *inspector, const struct value *first,
			const struct term *count);
// Returns the bytes that a value of this type takes. Variable bounds are read in the value's frame.
struct term array_size_of(struct inspector *inspector, const struct value *value);

// These take an opened array. The first gives an element, or an array of one dimension fewer.
struct value array_index(struct inspector *inspector, const struct value *array, size_t dimension,
			 struct term index);
// Both ends are included, and either may be NULL.
struct value array_slice(struct inspector *inspector, const struct value *array, size_t dimension,
			 const struct term *from, const struct term *to);
// Returns the array of one member of each element. `member` is that of the first element.
struct value array_of_members(struct inspector *inspector, const struct value *array,
			      const struct value *member);
struct value array_first(const struct value *array);
// Returns the dimension whose elements lie farthest apart, which is shown outermost.
size_t array_outermost(const struct shape *shape);

// Gives the characters of a Fortran string or a std::string, as an array. Returns false for any
// other value.
bool array_open_text(struct inspector *inspector, const struct value *value, struct value *ret);

// containers.c
bool container_open(struct inspector *inspector, const struct value *value, struct value *ret);
bool container_open_text(struct inspector *inspector, const struct value *value, struct value *ret);
