// A regular expression, in Perl's syntax, that chooses lines of a log and takes numbers from them.
#pragma once

#include "base/numbers.h"

enum {
	PATTERN_LONGEST_LINE = 4096 // that is kept of one; all of it is searched
};

enum verdict {
	PATTERN_DIFFERS,
	PATTERN_MATCHES,
	PATTERN_GAVE_UP // it would backtrack for too long
};

struct pattern;

struct error *pattern_new(const char *text, struct pattern **ret);
// Each group that holds a number goes to the sink, under its name or as value, value2 and so on.
enum verdict pattern_match(struct pattern *pattern, const char *line, number_sink *sink,
			   void *context);
// A copy of as much of a line as is kept: PATTERN_LONGEST_LINE bytes, or up to the character
// before.
char *pattern_shorten_line(const char *line);
void pattern_free(struct pattern *pattern);

DEFINE_CLEANUP(struct pattern *, pattern_free)
#define cleanup_pattern CLEANUP(pattern_free)
