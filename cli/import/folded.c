// Folded stacks: main;solve;step 12
#include "cli/import/formats.h"

enum {
	DEEPEST = 4096
};

// Ends the stack within the line.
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
	return *line;
}

static bool is_data(const char *line)
{
	return *line && *line != '#';
}

static bool recognises(struct haul *haul)
{
	size_t stacks = 0, others = 0;
	bool has_calls = false;
	for (char *line; (line = haul_line(haul));) {
		has_calls |= strchr(line, ';') != NULL;
		if (is_data(line))
			++*(take_count(line, &(int64_t){ 0 }) && (*line < '0' || *line > '9')
				    ? &stacks
				    : &others);
	}
	return has_calls && stacks > others;
}

static struct error *read_folded(struct haul *haul)
{
	for (char *line; (line = haul_line(haul));) {
		int64_t count;
		if (!is_data(line))
			continue;
		if (!take_count(line, &count))
			return haul_fault(
				haul, error_new("it does not end in a whole number of samples"));
		uint32_t frame = 0, depth = 0;
		line += strspn(line, " \t");
		for (char *function; (function = strsep(&line, ";"));) {
			if (++depth > DEEPEST)
				return haul_fault(
					haul, error_new("its stack is deeper than the limit of %d",
							DEEPEST));
			frame = haul_frame(haul, frame,
					   &(struct place_in_code){
						   *function ? function : "[unknown]", "", "", 0 });
		}
		haul_sample(haul, 0, 0, "", haul->options.start, frame, count);
	}
	if (!haul->options.has_start)
		strings_add(&haul->remarks, "it has no times, so all is put at the experiment's "
					    "creation; start=TIME says otherwise");
	return NULL;
}

const struct import_format import_folded = { "folded", YIELDS_STACKS, recognises, read_folded };
