// A regular expression that chooses lines of a log.
#include "base/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <ctype.h>
#include <pcre2.h>

#include "base/strings.h"

enum {
	MOST_STEPS = 200000,
	MOST_GROUPS = 32
};

struct pattern {
	pcre2_code *code;
	pcre2_match_data *match;
	pcre2_match_context *limits;
	struct strings names; // of the groups
};

static void name_groups(struct pattern *pattern, uint32_t groups)
{
	for (uint32_t i = 1; i <= groups; i++)
		strings_addf(&pattern->names, "value%.0u", i > 1 ? i : 0);
	uint32_t count, size;
	PCRE2_SPTR entry;
	pcre2_pattern_info(pattern->code, PCRE2_INFO_NAMECOUNT, &count);
	pcre2_pattern_info(pattern->code, PCRE2_INFO_NAMEENTRYSIZE, &size);
	pcre2_pattern_info(pattern->code, PCRE2_INFO_NAMETABLE, &entry);
	for (; count--; entry += size) // two bytes of number, and the name
		string_set(&pattern->names.items[(entry[0] << 8 | entry[1]) - 1],
			   (const char *)entry + 2);
}

struct error *pattern_new(const char *text, struct pattern **ret)
{
	int fault;
	size_t offset;
	pcre2_code *code =
		pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, 0, &fault, &offset, NULL);
	if (!code) {
		PCRE2_UCHAR why[128];
		pcre2_get_error_message(fault, why, sizeof(why));
		return error_new("match is no regular expression: %s, at its character %zu", why,
				 offset + 1);
	}
	cleanup_pattern struct pattern *pattern =
		NEW(struct pattern, code, pcre2_match_data_create_from_pattern(code, NULL),
		    pcre2_match_context_create(NULL), { 0 });
	pcre2_set_match_limit(pattern->limits, MOST_STEPS);
	uint32_t groups;
	pcre2_pattern_info(code, PCRE2_INFO_CAPTURECOUNT, &groups);
	if (groups > MOST_GROUPS)
		return error_new("match has more than the limit of %d groups", MOST_GROUPS);
	name_groups(pattern, groups);
	*ret = take_ptr(pattern);
	return NULL;
}

static const char *unit_at(const char *text)
{
	static const char *const units[] = { "ns", "us", "µs", "ms", "s",  "%",
					     "B",  "kB", "KB", "MB", "GB", "bytes" };
	text += *text == ' ';
	array_each(unit, units, LENGTH(units))
		if (starts_with(text, *unit) && !isalnum((unsigned char)text[strlen(*unit)]))
			return *unit;
	return "";
}

enum verdict pattern_match(struct pattern *pattern, const char *line, number_sink *sink,
			   void *context)
{
	int count = pcre2_match(pattern->code, (PCRE2_SPTR)line, PCRE2_ZERO_TERMINATED, 0, 0,
				pattern->match, pattern->limits);
	const size_t *bounds = pcre2_get_ovector_pointer(pattern->match);
	for (int i = 1; i < count; i++) {
		size_t begin = bounds[2 * i], end = bounds[2 * i + 1];
		if (begin >= end)
			continue;
		cleanup_free char *text = xstrndup(line + begin, end - begin);
		struct number number = { pattern->names.items[i - 1], "", unit_at(line + end), 0 };
		if (number_parse(text, &number.value))
			sink(context, &number);
	}
	return count > 0		      ? PATTERN_MATCHES
	       : count == PCRE2_ERROR_NOMATCH ? PATTERN_DIFFERS
					      : PATTERN_GAVE_UP;
}

void pattern_free(struct pattern *pattern)
{
	pcre2_code_free(pattern->code);
	pcre2_match_data_free(pattern->match);
	pcre2_match_context_free(pattern->limits);
	strings_clear(&pattern->names);
	free(pattern);
}
