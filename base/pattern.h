// A regular expression, in Perl's syntax, that chooses lines of a log and takes numbers from them.
#pragma once

#include "base/numbers.h"

enum {
	PATTERN_LONGEST_LINE = 4096 // so many bytes of a line are kept, though all are searched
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
// Returns a copy of at most PATTERN_LONGEST_LINE bytes of a line, cut between characters.
char *pattern_shorten_line(const char *line);
void pattern_free(struct pattern *pattern);

DEFINE_CLEANUP(struct pattern *, pattern_free)
#define cleanup_pattern CLEANUP(pattern_free)
