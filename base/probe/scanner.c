// Cuts a probe's text into parts.
#include "base/probe/scanner.h"

#include <ctype.h>
#include <string.h>

struct part part_trim(struct part part)
{
	while (part.begin < part.end && isspace((unsigned char)*part.begin))
		part.begin++;
	while (part.begin < part.end && isspace((unsigned char)part.end[-1]))
		part.end--;
	return part;
}

char *part_text(struct part part)
{
	return xstrndup(part.begin, part_length(part));
}

bool part_is(struct part part, const char *text)
{
	return part_length(part) == strlen(text) && !strncmp(part.begin, text, strlen(text));
}

// Returns the quote that closes the one at `open`, or `end` if there is none.
static const char *find_closing_quote(const char *open, const char *end)
{
	for (const char *next = open + 1; next < end; next++) {
		if (*next == '\\' && next + 1 < end)
			next++;
		else if (*next == *open)
			return next;
	}
	return end;
}

const char *part_find(struct part part, const char *stops)
{
	int depth = 0;
	for (const char *next = part.begin; next < part.end; next++) {
		if (depth <= 0 && strchr(stops, *next))
			return next;
		if (strchr("([{", *next)) {
			depth++;
		} else if (strchr(")]}", *next)) {
			depth--;
		} else if (strchr("\"'", *next)) {
			next = find_closing_quote(next, part.end);
			if (next == part.end)
				break;
		}
	}
	return part.end;
}

struct part part_take(struct part *rest, const char *separators)
{
	struct part taken = { rest->whole, rest->begin, part_find(*rest, separators) };
	rest->begin = taken.end;
	if (!part_is_empty(*rest))
		rest->begin++; // past the separator
	*rest = part_trim(*rest);
	return part_trim(taken);
}

struct part part_take_name(struct part *rest)
{
	struct part name = { rest->whole, rest->begin, rest->begin };
	while (name.end < rest->end && (isalnum((unsigned char)*name.end) || *name.end == '_'))
		name.end++;
	*rest = part_trim((struct part){ rest->whole, name.end, rest->end });
	return name;
}

bool part_take_brackets(struct part *rest, const char pair[2], struct part *inside)
{
	if (part_is_empty(*rest) || *rest->begin != pair[0])
		return false;
	struct part after_opening = { rest->whole, rest->begin + 1, rest->end };
	const char closing[] = { pair[1], '\0' };
	const char *close = part_find(after_opening, closing);
	if (close == rest->end)
		return false;
	*inside = part_trim((struct part){ rest->whole, rest->begin + 1, close });
	*rest = part_trim((struct part){ rest->whole, close + 1, rest->end });
	return true;
}

struct error *part_error(struct part part, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	cleanup_free char *message = xvasprintf(format, args);
	va_end(args);
	return error_at(error_new("%s", message), part.begin - part.whole);
}
