// A regular expression that chooses lines of a log.
#include "base/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <ctype.h>
#include <pcre2.h>

#include "base/strings.h"

enum {
	MOST_STEPS = 200000,
	MOST_GROUPS = 32,
	// PCRE2 counts steps afresh at each place where a match could begin, so a search could take
	// time quadratic in a line's length. On long lines all work is counted, in bytes passed.
	WORK_OF_A_STEP = 16,
	WORK_FOR_A_LINE = 16 << 20,
	WORK_FOR_A_BYTE = 256,
	MOST_HEAP_KIB = 16 << 10
};

struct pattern {
	pcre2_code *code;
	pcre2_match_data *match;
	pcre2_match_context *limits;
	struct strings names; // of the groups

	// For lines beyond PATTERN_LONGEST_LINE: the same pattern, calling count_work at each step.
	pcre2_code *counting_code;
	pcre2_match_context *counting_limits;
	int64_t work_left;
	size_t position;
};

static int count_work(pcre2_callout_block *step, void *context)
{
	struct pattern *pattern = context;
	int64_t moved = (int64_t)step->current_position - (int64_t)pattern->position;
	pattern->position = step->current_position;
	pattern->work_left -= WORK_OF_A_STEP + llabs(moved);
	return pattern->work_left < 0 ? PCRE2_ERROR_CALLOUT : 0;
}

static void name_groups(struct pattern *pattern, uint32_t groups)
{
	strings_add(&pattern->names, "value");
	for (uint32_t i = 2; i <= groups; i++)
		strings_addf(&pattern->names, "value%u", i);

	uint32_t count, size;
	PCRE2_SPTR entry;
	pcre2_pattern_info(pattern->code, PCRE2_INFO_NAMECOUNT, &count);
	pcre2_pattern_info(pattern->code, PCRE2_INFO_NAMEENTRYSIZE, &size);
	pcre2_pattern_info(pattern->code, PCRE2_INFO_NAMETABLE, &entry);
	// Each entry has the group's number in two bytes, and then its name.
	for (uint32_t i = 0; i < count; i++, entry += size) {
		size_t group = entry[0] << 8 | entry[1];
		string_set(&pattern->names.items[group - 1], (const char *)entry + 2);
	}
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
		NEW(struct pattern, .code = code,
		    .match = pcre2_match_data_create_from_pattern(code, NULL),
		    .limits = pcre2_match_context_create(NULL));
	pcre2_set_match_limit(pattern->limits, MOST_STEPS);
	pattern->counting_code = pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED,
					       PCRE2_AUTO_CALLOUT, &fault, &offset, NULL);
	pattern->counting_limits = pcre2_match_context_create(NULL);
	pcre2_set_callout(pattern->counting_limits, count_work, pattern);
	pcre2_set_heap_limit(pattern->counting_limits, MOST_HEAP_KIB);
	uint32_t groups;
	pcre2_pattern_info(code, PCRE2_INFO_CAPTURECOUNT, &groups);
	if (groups > MOST_GROUPS)
		return error_new("match has more than the limit of %d groups", MOST_GROUPS);
	name_groups(pattern, groups);
	*ret = take_ptr(pattern);
	return NULL;
}

// Returns the unit with which the text after a number begins, or "".
static const char *unit_at(const char *text)
{
	static const char *const units[] = { "ns", "us", "µs", "ms", "s",  "%",
					     "B",  "kB", "KB", "MB", "GB", "bytes" };
	if (*text == ' ')
		text++;
	array_each(unit, units, LENGTH(units))
		if (starts_with(text, *unit) && !isalnum((unsigned char)text[strlen(*unit)]))
			return *unit;
	return "";
}

// Returns what pcre2_match does.
static int search(struct pattern *pattern, const char *line)
{
	size_t length = strlen(line);
	if (length <= PATTERN_LONGEST_LINE)
		return pcre2_match(pattern->code, (PCRE2_SPTR)line, length, 0, 0, pattern->match,
				   pattern->limits);
	pattern->work_left = WORK_FOR_A_LINE + WORK_FOR_A_BYTE * (int64_t)length;
	pattern->position = 0;
	return pcre2_match(pattern->counting_code, (PCRE2_SPTR)line, length, 0, 0, pattern->match,
			   pattern->counting_limits);
}

enum verdict pattern_match(struct pattern *pattern, const char *line, number_sink *sink,
			   void *context)
{
	int count = search(pattern, line);
	const size_t *bounds = pcre2_get_ovector_pointer(pattern->match);
	for (int i = 1; i < count; i++) {
		size_t begin = bounds[2 * i];
		size_t end = bounds[2 * i + 1];
		if (begin >= end)
			continue;
		cleanup_free char *text = xstrndup(line + begin, end - begin);
		struct number number = { .name = pattern->names.items[i - 1],
					 .instance = "",
					 .unit = unit_at(line + end) };
		if (number_parse(text, &number.value))
			sink(context, &number);
	}
	if (count > 0)
		return PATTERN_MATCHES;
	if (count == PCRE2_ERROR_NOMATCH)
		return PATTERN_DIFFERS;
	return PATTERN_GAVE_UP;
}

char *pattern_shorten_line(const char *line)
{
	size_t length = strnlen(line, PATTERN_LONGEST_LINE);
	// Up to three bytes of the form 10xxxxxx continue a character in UTF-8.
	for (int i = 0; i < 3 && (line[length] & 0xc0) == 0x80; i++)
		length--;
	return xstrndup(line, length);
}

void pattern_free(struct pattern *pattern)
{
	pcre2_code_free(pattern->counting_code);
	pcre2_match_context_free(pattern->counting_limits);
	pcre2_code_free(pattern->code);
	pcre2_match_data_free(pattern->match);
	pcre2_match_context_free(pattern->limits);
	strings_clear(&pattern->names);
	free(pattern);
}
