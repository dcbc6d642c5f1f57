// Cuts a probe's text into its parts.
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
	return xstrndup(part.begin, part.end - part.begin);
}

bool part_is(struct part part, const char *text)
{
	return (size_t)(part.end - part.begin) == strlen(text) &&
	       !strncmp(part.begin, text, strlen(text));
}

const char *part_find(struct part part, const char *stops)
{
	const char *next = part.begin;
	char quote = 0;
	for (int depth = 0; next < part.end && (quote || depth > 0 || !strchr(stops, *next));
	     next++) {
		if (quote && *next == '\\' && next + 1 < part.end)
			next++;
		else if (*next == quote || (!quote && strchr("\"'", *next)))
			quote = (char)(quote ? 0 : *next);
		else if (!quote)
			depth += !!strchr("([{", *next) - !!strchr(")]}", *next);
	}
	return next;
}

struct part part_take(struct part *rest, const char *separators)
{
	struct part taken = { rest->whole, rest->begin, part_find(*rest, separators) };
	rest->begin = taken.end + (taken.end < rest->end);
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
	const char *close = part_find((struct part){ rest->whole, rest->begin + 1, rest->end },
				      (char[]){ pair[1], 0 });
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
