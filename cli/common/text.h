// Text from applications and hosts, made fit for a terminal or for JSON.
#pragma once

#include <jansson.h>

#include "base/alloc.h"
#include "base/strings.h"

// Control characters, and bytes that are no UTF-8, become escapes such as \x1b.
char *text_for_file(const char *text, bool keep_newlines);
// Like text_for_file. Characters that reorder a line or cannot be seen also become escapes: \u202e.
char *text_for_terminal(const char *text, bool keep_newlines);
// Bytes that are no UTF-8 become escapes. NULL gives null.
json_t *text_to_json(const char *text);
json_t *texts_to_json(const struct strings *texts);
// Parses any JSON value. Text that is none gives null.
json_t *text_parse_json(const char *text);

#define TEXT_JSON_FLAGS (JSON_COMPACT | JSON_REAL_PRECISION(12))
// The width in columns of text that has been through text_for_terminal.
size_t text_width(const char *text);
// How many bytes of such text fit in that many columns.
size_t text_fit(const char *text, size_t columns);

static inline void json_decref_at_exit(json_t **value)
{
	json_decref(*value);
}

#define cleanup_json CLEANUP(json_decref)
