// Imports folded stacks, whose lines look like this: main;solve;step 12
#include <ctype.h>

#include "cli/import/formats.h"

enum {
	DEEPEST = 4096
};

// Reads the number at the end of a line, and cuts the number off. Returns false if there is no
// number, or nothing before it.
static bool take_count(char *line, int64_t *ret)
{
	char *number = strchr(line, '\0');
	while (number > line && number[-1] >= '0' && number[-1] <= '9')
		number--;
	if (number <= line + 1 || !*number || strlen(number) > 15 || !strchr(" \t", number[-1]))
		return false;
	*ret = strtoll(number, NULL, 10);
	while (number > line && strchr(" \t", number[-1]))
		*--number = '\0';
	return *line != '\0';
}

static bool is_data(const char *line)
{
	return *line && *line != '#';
}

static bool recognises(struct parsed_file *parsed_file)
{
	size_t stacks = 0, others = 0;
	bool has_calls = false;
	for (char *line = parsed_file_line(parsed_file); line;
	     line = parsed_file_line(parsed_file)) {
		if (strchr(line, ';'))
			has_calls = true;
		if (!is_data(line))
			continue;
		int64_t count;
		if (take_count(line, &count) && !isdigit((unsigned char)*line))
			stacks++;
		else
			others++;
	}
	return has_calls && stacks > others;
}

// Whether every stack has two counts, before and after, as difffolded.pl writes them.
static bool is_differential(const struct parsed_file *parsed_file)
{
	cleanup_free char *text = xstrdup(parsed_file->rest);
	cleanup_parsed_file struct parsed_file copy;
	parsed_file_begin(&copy, &parsed_file->options, text);
	for (char *line = parsed_file_line(&copy); line; line = parsed_file_line(&copy)) {
		int64_t before, after;
		if (is_data(line) && !(take_count(line, &after) && take_count(line, &before)))
			return false;
	}
	return true;
}

static struct error *take_line(struct parsed_file *parsed_file, char *line, enum folded_side side)
{
	int64_t count, before = 0;
	if (!take_count(line, &count))
		return error_new("it does not end in a whole number of samples");
	if (side != SIDE_NONE && !take_count(line, &before))
		return error_new("it has one count, and side= is for lines with two");
	if (side == SIDE_BEFORE)
		count = before;
	if (!count)
		return NULL;
	uint32_t frame = 0;
	line += strspn(line, " \t");
	for (int depth = 0; line; depth++) {
		if (depth == DEEPEST)
			return error_new("its stack is deeper than the limit of %d", DEEPEST);
		const char *function = strsep(&line, ";");
		struct place_in_code place = { .function = *function ? function : "[unknown]",
					       .object = "",
					       .file = "" };
		frame = parsed_file_frame(parsed_file, frame, &place);
	}
	parsed_file_sample(parsed_file, 0, 0, "", parsed_file->options.start, frame, count);
	return NULL;
}

static struct error *read_folded(struct parsed_file *parsed_file)
{
	enum folded_side side = parsed_file->options.side;
	if (side == SIDE_UNSAID)
		side = is_differential(parsed_file) ? SIDE_AFTER : SIDE_NONE;
	if (side == SIDE_AFTER && parsed_file->options.side == SIDE_UNSAID)
		strings_add(
			&parsed_file->remarks,
			"its lines have two counts, as difffolded.pl writes, and the second is "
			"taken; side=before takes the first, and side=none leaves it in the name");
	for (char *line = parsed_file_line(parsed_file); line; line = parsed_file_line(parsed_file))
		if (is_data(line))
			TRY(parsed_file_fault(parsed_file, take_line(parsed_file, line, side)));
	if (!parsed_file->options.has_start)
		strings_add(&parsed_file->remarks,
			    "it has no times, so all is put at the experiment's "
			    "creation; start=TIME says otherwise");
	return NULL;
}

const struct import_format import_folded = {
	.name = "folded", .yield = YIELDS_STACKS, .recognises = recognises, .read = read_folded
};
