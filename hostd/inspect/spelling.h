// How numbers and texts are written. Each function appends the form for people to `text`, or
// returns the form for programs, or both.
#pragma once

#include <jansson.h>

#include "base/buffer.h"

// A number that JSON's readers could not hold is a text there.
json_t *spelling_integer(int64_t number, bool is_signed, struct buffer *text);
// Takes the fewest digits that tell the number from its neighbours.
json_t *spelling_real(double number, bool is_float, struct buffer *text);
// Writes the characters in quotes, with C's escapes for all that would not show.
void spelling_quote(const char *characters, size_t length, struct buffer *text);
// Characters that are not UTF-8 get those escapes in JSON too.
json_t *spelling_json_text(const char *characters, size_t length);
