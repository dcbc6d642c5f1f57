// Imports a log whose lines have their times near their beginning.
#include <ctype.h>

#include "base/pattern.h"
#include "cli/import/formats.h"

enum {
	BEGINNING = 80,
	BEGINNING_WITH_COLOURS = 512,
	MOST_NUMBERS = 32
};

// Finds a line's time, and leaves *ret alone if the line has none. A number counts as a time since
// 1970 only at the very beginning.
static struct error *find_time(struct dates *dates, const char *whole, int64_t *ret)
{
	cleanup_free char *line = xstrndup(whole, BEGINNING_WITH_COLOURS);
	parsed_file_make_plain(line);
	const char *start = *line == '[' ? line + 1 : line;
	if (dates_take_epoch(&start, ret))
		return NULL;
	for (const char *next = line; *next && next < line + BEGINNING; next++) {
		const char *end = next;
		if (next == line || !isalnum((unsigned char)next[-1]))
			TRY(dates_take(dates, &end, true, ret));
		if (end > next)
			break;
	}
	return NULL;
}

static bool recognises(struct parsed_file *parsed_file)
{
	for (char *line = parsed_file_line(parsed_file); line;
	     line = parsed_file_line(parsed_file)) {
		int64_t time = 0;
		cleanup_error struct error *err =
			find_time(&parsed_file->options.dates, line, &time);
		if (time || err)
			return true;
	}
	return false;
}

struct captured {
	struct number numbers[MOST_NUMBERS];
	size_t count;
};

static void capture(void *context, const struct number *number)
{
	struct captured *captured = context;
	captured->numbers[captured->count++] = *number;
}

// Counts the lines longer than PATTERN_LONGEST_LINE that were cut, or whose match took too long.
struct long_lines {
	size_t cut, given_up;
};

static struct error *take_line(struct parsed_file *parsed_file, struct pattern *pattern,
			       const char *line, int64_t time, struct long_lines *long_lines)
{
	struct captured captured = { 0 };
	enum verdict verdict = pattern_match(pattern, line, capture, &captured);
	bool is_long = strlen(line) > PATTERN_LONGEST_LINE;
	if (verdict == PATTERN_GAVE_UP && !is_long)
		return error_new("the match takes too long on it");
	if (verdict == PATTERN_GAVE_UP)
		long_lines->given_up++;
	if (verdict != PATTERN_MATCHES)
		return NULL;
	if (is_long)
		long_lines->cut++;
	cleanup_free char *shortened = pattern_shorten_line(line);
	time = parsed_file_log_line(parsed_file, time, shortened);
	array_each(number, captured.numbers, captured.count)
		TRY(parsed_file_reading(parsed_file, NULL, time, 0, number));
	return NULL;
}

static struct error *read_log(struct parsed_file *parsed_file)
{
	cleanup_pattern struct pattern *pattern = NULL;
	TRY(pattern_new(parsed_file->options.match ?: "", &pattern));
	int64_t time = 0;
	size_t untimed = 0, continued = 0;
	struct long_lines long_lines = { 0 };
	for (char *line = parsed_file_line(parsed_file); line;
	     line = parsed_file_line(parsed_file)) {
		if (!*line)
			continue;
		int64_t own_time = 0;
		TRY(parsed_file_fault(parsed_file,
				      find_time(&parsed_file->options.dates, line, &own_time)));
		if (own_time) {
			time = own_time;
		} else if (time) {
			continued++;
		} else {
			untimed++;
			continue;
		}
		TRY(parsed_file_fault(parsed_file,
				      take_line(parsed_file, pattern, line, time, &long_lines)));
	}
	if (untimed)
		strings_addf(&parsed_file->gaps,
			     "%zu line%s before the first time had none, and %s left out", untimed,
			     plural(untimed), untimed == 1 ? "is" : "are");
	if (long_lines.cut)
		strings_addf(&parsed_file->gaps, "%zu lines were cut to 4,096 bytes",
			     long_lines.cut);
	if (long_lines.given_up)
		strings_addf(&parsed_file->gaps,
			     "%zu lines were left out, as the match took too long on them",
			     long_lines.given_up);
	if (continued)
		strings_addf(&parsed_file->remarks,
			     "%zu line%s without a time got that of the line before", continued,
			     plural(continued));
	if (long_lines.given_up && !parsed_file->count)
		return error_new(
			"the match takes too long on its longest lines, and no other matches");
	if (!time)
		return error_new(
			"none of its lines has a date and a time within its first %d bytes",
			BEGINNING);
	if (!parsed_file->count)
		return error_new("none of its lines matches");
	return NULL;
}

const struct import_format import_log = {
	.name = "log", .yield = YIELDS_LINES, .recognises = recognises, .read = read_log
};
