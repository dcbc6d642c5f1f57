// Fits the texts of a table's column into its width, and keeps what tells them apart.
#include "cli/views/tables/shorten.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "base/buffer.h"
#include "cli/common/text.h"

#define ELLIPSIS "…"

enum {
	DEEPEST_KEPT = 3, // of nested template arguments, in a name that is too wide
	MOST_FORKS = 3,
	NARROWEST_EXCERPT = 6
};

// A text that is too wide.
struct entry {
	char **text;
	char *shortened;
	// Where the text parts from others that were shortened to the same, as offsets in order.
	size_t forks[MOST_FORKS], fork_count;
};

static bool is_word_byte(char byte)
{
	return isalnum((unsigned char)byte) || byte == '_' || (unsigned char)byte >= 0x80;
}

// The length of an operator's name, such as operator<<, whose signs are no brackets; or else 0.
static size_t measure_operator(const char *text)
{
	static const char *const signs[] = { "<=>", "<<=", ">>=", "<<", ">>", "<=",
					     ">=",  "->",  "()",  "<",	">" };
	if (starts_with(text, "->"))
		return strlen("->");
	if (!starts_with(text, "operator"))
		return 0;
	array_each(sign, signs, LENGTH(signs)) {
		if (!starts_with(text + strlen("operator"), *sign))
			continue;
		size_t length = strlen("operator") + strlen(*sign);
		// A blank parts it from its template arguments.
		return starts_with(text + length, " <") ? length + 1 : length;
	}
	return 0;
}

// Returns the name with an ellipsis for all that lies within more than that many pairs of the two
// brackets. A bracket that follows no name, as in "(anonymous namespace)", is left open.
static char *fold_brackets(const char *name, const char *brackets, size_t shown_depth)
{
	cleanup_buffer struct buffer folded = { 0 };
	size_t depth = 0;
	bool follows_name = false;
	for (const char *next = name; *next;) {
		size_t operator_size = measure_operator(next);
		size_t size = MAX(operator_size, 1);
		if (*next == brackets[1] && depth)
			depth--;
		if (depth <= shown_depth)
			buffer_append(&folded, next, size);
		if (*next == brackets[0] && (depth || follows_name)) {
			if (depth == shown_depth && next[1] != brackets[1])
				buffer_printf(&folded, ELLIPSIS);
			depth++;
		}
		follows_name = operator_size || is_word_byte(*next) || strchr(">]", *next);
		next += size;
	}
	return depth ? xstrdup(name) : buffer_take(&folded);
}

// Folds template arguments from the innermost outwards, and then parameters, until the name fits.
static char *fold_name(const char *name, size_t width)
{
	for (size_t shown_depth = DEEPEST_KEPT; shown_depth > 0; shown_depth--) {
		cleanup_free char *folded = fold_brackets(name, "<>", shown_depth);
		if (text_width(folded) <= width)
			return take_ptr(folded);
	}
	cleanup_free char *bare = fold_brackets(name, "<>", 0);
	return text_width(bare) <= width ? take_ptr(bare) : fold_brackets(bare, "()", 0);
}

// The end of a path or a stack says more than its beginning.
static bool keeps_end(const char *text, enum text_kind kind)
{
	return kind == TEXT_STACK || *text == '/';
}

// The offset of the longest end of the text that fits the width.
static size_t find_end(const char *text, size_t width)
{
	size_t whole = text_width(text);
	if (whole <= width)
		return 0;
	size_t offset = text_fit(text, whole - width);
	bool splits_wide_character = text_width(text + offset) > width;
	return splits_wide_character ? text_fit(text, whole - width + 1) : offset;
}

static char *shorten_alone(const char *text, enum text_kind kind, size_t width)
{
	cleanup_free char *folded = kind == TEXT_PLAIN ? xstrdup(text) : fold_name(text, width);
	if (text_width(folded) <= width)
		return take_ptr(folded);
	if (keeps_end(text, kind))
		return xasprintf(ELLIPSIS "%s", folded + find_end(folded, width - 1));
	return xasprintf("%.*s" ELLIPSIS, (int)text_fit(folded, width - 1), folded);
}

// Where an excerpt about a fork begins: with the word that the fork is in, if that is near.
static size_t find_excerpt(const char *text, size_t fork, size_t width)
{
	size_t start = fork;
	while (start && fork - start < width / 2 && is_word_byte(text[start - 1]))
		start--;
	while (start && (text[start] & 0xc0) == 0x80) // within a character of UTF-8
		start--;
	return start;
}

// Returns excerpts of equal width: the text's beginning or end, and what stands at its forks.
static char *shorten_at_forks(const struct entry *entry, enum text_kind kind, size_t width)
{
	const char *text = *entry->text;
	size_t forks = MIN(entry->fork_count, MAX(width / NARROWEST_EXCERPT, 2) - 1);
	size_t each = (width - 1) / (forks + 1) - 1;
	size_t starts[MOST_FORKS + 1], count = 0;
	if (!keeps_end(text, kind))
		starts[count++] = 0;
	array_each(fork, entry->forks + entry->fork_count - forks, forks)
		starts[count++] = find_excerpt(text, *fork, each);
	if (keeps_end(text, kind))
		starts[count++] = find_end(text, each);

	struct buffer out = { 0 };
	size_t reached = 0;
	array_each(start, starts, count) {
		if (*start > reached) {
			buffer_printf(&out, ELLIPSIS);
			reached = *start;
		}
		size_t size = text_fit(text + reached, each);
		buffer_append(&out, text + reached, size);
		reached += size;
	}
	if (text[reached])
		buffer_printf(&out, ELLIPSIS);
	return buffer_take(&out);
}

static size_t common_prefix(const char *a, const char *b)
{
	size_t length = 0;
	while (a[length] && a[length] == b[length])
		length++;
	return length;
}

// Notes where sorted entries part from each other. Each keeps its last forks.
static void find_forks(struct entry *entries, size_t count, size_t from)
{
	const char *first = *entries[0].text, *last = *entries[count - 1].text;
	size_t fork = from + common_prefix(first + from, last + from);
	if (first[fork] == last[fork])
		return; // all are the same text
	array_each(entry, entries, count) {
		if (entry->fork_count == MOST_FORKS) {
			entry->fork_count--;
			memmove(entry->forks, entry->forks + 1, entry->fork_count * sizeof(fork));
		}
		entry->forks[entry->fork_count++] = fork;
	}
	for (size_t start = 0, end = 0; start < count; start = end) {
		while (end < count && (*entries[end].text)[fork] == (*entries[start].text)[fork])
			end++;
		find_forks(entries + start, end - start, fork);
	}
}

static int compare_entries(const void *first, const void *second)
{
	const struct entry *a = first, *b = second;
	return strcmp(a->shortened, b->shortened) ?: strcmp(*a->text, *b->text);
}

void shorten_column(char **texts, size_t count, enum text_kind kind, size_t width)
{
	cleanup_free struct entry *entries = NULL;
	size_t entry_count = 0;
	array_each(text, texts, count)
		if (text_width(*text) > width)
			array_push(
				entries, entry_count,
				{ .text = text, .shortened = shorten_alone(*text, kind, width) });

	array_sort(entries, entry_count, sizeof(*entries), compare_entries);
	for (size_t start = 0, end = 0; start < entry_count; start = end) {
		while (end < entry_count &&
		       !strcmp(entries[end].shortened, entries[start].shortened))
			end++;
		find_forks(entries + start, end - start, 0);
	}
	array_each(entry, entries, entry_count) {
		if (entry->fork_count && width >= NARROWEST_EXCERPT) {
			free(entry->shortened);
			entry->shortened = shorten_at_forks(entry, kind, width);
		}
		free(*entry->text);
		*entry->text = entry->shortened;
	}
}
