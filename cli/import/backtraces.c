// What a loop of date and gdb, pstack or eu-stack leaves behind. Each thread's stack is one sample.
#include <ctype.h>

#include "cli/import/formats.h"

enum {
	DEEPEST = 4096
};

struct stack {
	int32_t tid;
	const char *name;
	struct place_in_code *frames; // innermost first
	size_t count;
	bool has_heading;
};

struct reader {
	struct haul *haul;
	int64_t time;
	int32_t pid;
	struct stack *stacks; // of one visit
	size_t count;
};

static bool is_frame(const char *line)
{
	return *line == '#' && isdigit((unsigned char)line[1]) &&
	       strchr(" \t", line[1 + strspn(line + 1, "0123456789")]);
}

static bool recognises(struct haul *haul)
{
	for (const char *line; (line = haul_line(haul));)
		if (starts_with(line, "#0 ") && (strstr(line, " 0x") || strstr(line, " (")))
			return true;
	return false;
}

static char *find_last(char *text, const char *wanted)
{
	char *last = NULL;
	for (; (text = strstr(text, wanted)); text++)
		last = text;
	return last;
}

// gdb's arguments begin at the first " (" that is not within a name's own brackets.
static char *find_arguments(char *text)
{
	for (int depth = 0; *text; text++) {
		if (depth <= 0 && starts_with(text, " ("))
			break;
		if (starts_with(text, "operator"))
			text += strlen("operator") - 1 + strspn(text + strlen("operator"), "<>-=");
		else
			depth += (*text == '<' || *text == '(') - (*text == '>' || *text == ')');
	}
	return text;
}

// #1  0x00007f in poll (fds=0x55) at ../poll.c:29, or from /lib/libc.so.6; or #1  0x00007f poll
static struct place_in_code parse_frame(char *line)
{
	line += strcspn(line, " \t");
	line += strspn(line, " \t");
	if (starts_with(line, "0x")) {
		line += strcspn(line, " ");
		line += strspn(line, " ");
		line += starts_with(line, "in ") ? strlen("in ") : 0;
	}
	char *end = find_arguments(line), *file = find_last(end, ") at "),
	     *object = find_last(end, ") from "), *colon = file ? strrchr(file, ':') : NULL;
	*end = '\0';
	if (colon)
		*colon = '\0';
	return (struct place_in_code){ *line && strcmp(line, "??") != 0 ? line : "[unknown]",
				       object ? object + strlen(") from ") : "",
				       colon ? file + strlen(") at ") : "",
				       colon ? strtoul(colon + 1, NULL, 10) : 0 };
}

static int compare_stacks(const void *a, const void *b)
{
	return COMPARE(((const struct stack *)a)->tid, ((const struct stack *)b)->tid);
}

// On attaching, gdb shows a frame of its own, before the threads.
static void end_visit(struct reader *reader)
{
	bool has_headings = reader->count && reader->stacks[reader->count - 1].has_heading;
	array_sort(reader->stacks, reader->count, sizeof(*reader->stacks), compare_stacks);
	int32_t pid = reader->pid;
	array_each(stack, reader->stacks, reader->count) {
		uint32_t frame = 0;
		for (size_t i = stack->count; i-- && stack->has_heading == has_headings;)
			frame = haul_frame(reader->haul, frame, &stack->frames[i]);
		pid = pid ?: stack->tid;
		if (frame)
			haul_sample(reader->haul, pid, stack->tid ?: pid, stack->name, reader->time,
				    frame, 1);
		free(stack->frames);
	}
	reader->count = reader->pid = 0;
}

// Thread 2 (Thread 0x7f (LWP 124) "worker"):, or TID 124:
static void begin_thread(struct reader *reader, char *line)
{
	char *number = strstr(line, "LWP ") ?: strstr(line, "process ") ?: line, *name = strchr(line, '"');
	int32_t tid = (int32_t)strtol(strchr(number, ' '), NULL, 10);
	if (name)
		*strchrnul(++name, '"') = '\0';
	array_push(reader->stacks, reader->count, { tid, name ?: "", .has_heading = true });
}

static struct error *take_frame(struct reader *reader, char *line)
{
	if (!reader->time)
		return error_new("no date comes before this backtrace\n  Let the loop print one, "
				 "or give start=TIME.");
	struct stack *stack = reader->count ? &reader->stacks[reader->count - 1] : NULL;
	if (!stack || (stack->count && !strtol(line + 1, NULL, 10)))
		stack = array_push(reader->stacks, reader->count, { .name = "" });
	if (stack->count == DEEPEST)
		return error_new("its stack is deeper than the limit of %d", DEEPEST);
	array_push(stack->frames, stack->count, parse_frame(line));
	return NULL;
}

static struct error *take_line(struct reader *reader, char *line)
{
	if (is_frame(line))
		return take_frame(reader, line);
	if ((starts_with(line, "Thread ") || starts_with(line, "TID ")) && ends_with(line, ":")) {
		begin_thread(reader, line);
		return NULL;
	}
	const char *pid = starts_with(line, "PID ")	    ? line
			  : starts_with(line, "[Inferior ") ? strstr(line, "process ")
							    : NULL;
	if (pid)
		reader->pid = (int32_t)strtol(strchr(pid, ' '), NULL, 10);
	// A date may have a mark or a word in front: === 12:00 ===, or TS 1798267589.
	const char *date = line + strspn(line, "=-#*[> \t");
	date += starts_with(date, "TS ") ? strlen("TS ") : 0;
	const char *end = date;
	int64_t time;
	if (!dates_take_epoch(&end, &time))
		TRY(dates_take(&reader->haul->options.dates, &end, true, &time));
	if (end > date) {
		end_visit(reader);
		reader->time = time;
	}
	return NULL;
}

static struct error *read_backtraces(struct haul *haul)
{
	struct reader reader = { haul, .time = haul->options.has_start ? haul->options.start : 0 };
	struct error *err = NULL;
	for (char *line; !err && (line = haul_line(haul));)
		err = haul_fault(haul, take_line(&reader, line));
	end_visit(&reader);
	free(reader.stacks);
	return err;
}

const struct import_format import_backtraces = { "backtraces", YIELDS_STACKS, recognises,
						 read_backtraces };
