// Lists of owned strings, and small questions about strings.
#pragma once

#include "base/alloc.h"

struct strings {
	char **items;
	size_t count;
};

void strings_add(struct strings *list, const char *text);
void strings_addf(struct strings *list, const char *format, ...) PRINTF(2, 3);
// Adds the text unless the list has it.
void strings_add_once(struct strings *list, const char *text);
bool strings_contain(const struct strings *list, const char *text);
void strings_sort_unique(struct strings *list);
char *strings_join(const struct strings *list, const char *separator);
// A NULL-terminated vector that borrows the list's strings. The caller frees the vector.
char **strings_vector(const struct strings *list);
void strings_clear(struct strings *list);

#define cleanup_strings __attribute__((cleanup(strings_clear)))

// " (did you mean 'x'?)" with the choice nearest to a mistyped word, or "" if none is near.
char *strings_suggest(const struct strings *choices, const char *word);

// Frees the string that a variable holds, and gives it a copy of another, or NULL.
void string_set(char **variable, const char *text);
bool starts_with(const char *text, const char *prefix);
bool ends_with(const char *text, const char *suffix);
// The last part of a path.
const char *path_base(const char *path);

static inline const char *plural(size_t count)
{
	return count == 1 ? "" : "s";
}
