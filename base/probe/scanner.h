// Cuts a probe's text into its parts. A part keeps its place in the whole, for errors.
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct part {
	const char *whole, *begin, *end;
};

struct part part_trim(struct part part);
char *part_text(struct part part);
bool part_is(struct part part, const char *text);
// The first of these characters that is outside quotes and brackets, or else the end.
const char *part_find(struct part part, const char *stops);
// Takes what comes before the next separator off the front, and the separator too.
struct part part_take(struct part *rest, const char *separators);
// Takes a name off the front, which may be empty.
struct part part_take_name(struct part *rest);
// Takes a pair of brackets off the front, and gives what is in them. False if they are not there.
bool part_take_brackets(struct part *rest, const char pair[2], struct part *inside);
struct error *part_error(struct part part, const char *format, ...) PRINTF(2, 3);

static inline bool part_is_empty(struct part part)
{
	return part.begin == part.end;
}
