// The named numbers in a program's output.
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "base/strings.h"

// The texts are never NULL.
struct number {
	const char *name, *instance, *unit;
	double value;
};

typedef void number_sink(void *context, const struct number *number);

// Whether the whole text, but for blanks around it, is a finite decimal number.
bool number_parse(const char *text, double *ret);

// Passes each number in the text to the sink. The text is JSON, or lines of a name and a number
// with ':', '=', '|' or blanks between them; or Prometheus's text.
struct error *numbers_in_text(const char *text, number_sink *sink, void *context);

// Returns the place, from 1, of the first item in a list with commas that means this name; or 0. An
// item means the names that it matches as a glob, and those below them: disk means disk.dev.read.
size_t number_is_among(const char *list, const char *name);
// A copy of such a list, in which each item that means none of the names stands for all that begin
// with it: queue means queue_depth, unless there is a queue or a queue.size.
char *number_widen_to_prefixes(const char *list, const struct strings *names);
