// The named numbers in a program's output.
#pragma once

#include <jansson.h>

#include "base/error.h"

// The texts are never NULL.
struct number {
	const char *name, *instance, *unit;
	double value;
};

typedef void number_sink(void *context, const struct number *number);

// Whether the whole text, but for blanks around it, is a finite decimal number.
bool number_parse(const char *text, double *ret);

// JSON, or lines of a name and a number with ':', '=', '|' or blanks between them.
struct error *numbers_in_text(const char *text, number_sink *sink, void *context);

// The place, from 1, of the first in a list with commas that means this name; or 0. An item means
// the names that it matches as a glob, and those below them: disk means disk.dev.read.
size_t number_is_among(const char *list, const char *name);
