// Cuts a probe's text into parts. A part points into the whole text, so that an error can give its
// column. Functions named part_take* remove something from the front of *rest, and trim what is
// left.
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct part {
	const char *whole; // the start of the probe's text
	const char *begin;
	const char *end;
};

struct part part_trim(struct part part);
// Returns a copy, which the caller frees.
char *part_text(struct part part);
bool part_is(struct part part, const char *text);
// Returns the first of the characters in `stops` that is outside quotes and brackets, or the part's
// end if there is none.
const char *part_find(struct part part, const char *stops);
// Returns what comes before the next separator. The separator is removed too.
struct part part_take(struct part *rest, const char *separators);
// Returns the letters, digits and underscores at the front, of which there may be none.
struct part part_take_name(struct part *rest);
// Takes a pair of brackets such as "()", and stores what is between them. Returns false, and takes
// nothing, if *rest does not begin with a complete pair.
bool part_take_brackets(struct part *rest, const char pair[2], struct part *inside);
// Returns an error whose column is the part's beginning.
struct error *part_error(struct part part, const char *format, ...) PRINTF(2, 3);

static inline bool part_is_empty(struct part part)
{
	return part.begin == part.end;
}

static inline size_t part_length(struct part part)
{
	return part.end - part.begin;
}
