// Lists of owned strings, and small questions about strings.
#include "base/strings.h"

#include <ctype.h>

#include "base/buffer.h"

enum {
	LONGEST_TYPO = 64
};

void strings_add(struct strings *list, const char *text)
{
	array_push(list->items, list->count, xstrdup(text));
}

void strings_addf(struct strings *list, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	array_push(list->items, list->count, xvasprintf(format, args));
	va_end(args);
}

void strings_add_once(struct strings *list, const char *text)
{
	if (!strings_contain(list, text))
		strings_add(list, text);
}

bool strings_contain(const struct strings *list, const char *text)
{
	array_each(item, list->items, list->count)
		if (!strcmp(*item, text))
			return true;
	return false;
}

static int compare_strings(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

void strings_sort_unique(struct strings *list)
{
	array_sort(list->items, list->count, sizeof(char *), compare_strings);
	size_t kept = 0;
	for (size_t i = 0; i < list->count; i++) {
		if (kept && !strcmp(list->items[kept - 1], list->items[i]))
			free(list->items[i]);
		else
			list->items[kept++] = list->items[i];
	}
	list->count = kept;
}

char *strings_join(const struct strings *list, const char *separator)
{
	struct buffer joined = { 0 };
	for (size_t i = 0; i < list->count; i++)
		buffer_printf(&joined, "%s%s", i ? separator : "", list->items[i]);
	return buffer_take(&joined);
}

char **strings_vector(const struct strings *list)
{
	char **vector = xcalloc(list->count + 1, sizeof(char *));
	for (size_t i = 0; i < list->count; i++)
		vector[i] = list->items[i];
	return vector;
}

void strings_clear(struct strings *list)
{
	array_each(item, list->items, list->count)
		free(*item);
	free(list->items);
	*list = (struct strings){ 0 };
}

static bool same_letter(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

// Returns how many insertions, deletions, replacements and swaps of neighbours turn one text into
// the other. Letter case does not count.
static size_t edit_distance(const char *a, const char *b)
{
	size_t rows = strlen(a);
	size_t columns = strlen(b);
	if (rows > LONGEST_TYPO || columns > LONGEST_TYPO)
		return SIZE_MAX;
	unsigned cost[LONGEST_TYPO + 1][LONGEST_TYPO + 1];
	for (size_t i = 0; i <= rows; i++) {
		for (size_t j = 0; j <= columns; j++) {
			if (!i || !j) {
				cost[i][j] = i + j;
				continue;
			}
			unsigned best = cost[i - 1][j - 1];
			if (!same_letter(a[i - 1], b[j - 1]))
				best++;
			best = MIN(best, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
			if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
			    same_letter(a[i - 2], b[j - 1]))
				best = MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
		}
	}
	return cost[rows][columns];
}

char *strings_suggest(const struct strings *choices, const char *word)
{
	const char *nearest = NULL;
	size_t limit = strlen(word) > 4 ? 3 : 2;
	array_each(choice, choices->items, choices->count) {
		size_t distance = edit_distance(word, *choice);
		if (distance < limit) {
			limit = distance;
			nearest = *choice;
		}
	}
	return nearest ? xasprintf(" (did you mean '%s'?)", nearest) : xstrdup("");
}

void string_set(char **variable, const char *text)
{
	char *copy = text ? xstrdup(text) : NULL;
	free(*variable);
	*variable = copy;
}

bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

bool ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text);
	size_t tail = strlen(suffix);
	return length >= tail && !strcmp(text + length - tail, suffix);
}

const char *path_base(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}
