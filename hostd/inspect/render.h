// Reads a whole value, and writes it down for programs and for people.
#pragma once

#include "hostd/inspect/value.h"

struct render_limits {
	size_t numbers;	   // in all of the value; an address or a text counts as one
	size_t shown;	   // elements of one array in the text for people
	size_t characters; // of one text
	int depth;	   // of structs and arrays within one another
};

// For expPrint, and for the variables of a stack's frames.
extern const struct render_limits render_limits_whole, render_limits_brief;

// Takes the inspector's fault, if it has one, and then gives a value that says what is wrong.
Wire__Value *render_value(struct inspector *inspector, const struct value *value,
			  const struct render_limits *limits);
// Returns a key that is the same for values which are the same memory of the same type, or NULL.
char *render_identity(struct inspector *inspector, const struct value *value);
