// Imports the output of a loop that runs date and then gdb, pstack or eu-stack. Each thread's stack
// is one sample.
#include <ctype.h>
#include <limits.h>

#include "cli/import/formats.h"

#define DIGITS "0123456789"
#define BLANKS " \t"
enum {
	DEEPEST = 4096
};

struct stack {
	int32_t tid;
	const char *name;
	struct place_in_code *frames; // innermost first
	size_t count;
	long next_number; // of the frame that would continue it, or -1 if none can
	bool has_heading; // a line above it names its thread
};

struct reader {
	struct parsed_file *parsed_file;
	int64_t time;
	int32_t pid;
	struct stack *stacks; // of the present snapshot: one run of the debugger on one process
	size_t count;
	size_t left_out;  // stacks without a heading, in snapshots where others have one
	size_t shortened; // stacks whose outer frames were not printed
};

static bool is_frame(const char *line)
{
	return *line == '#' && isdigit((unsigned char)line[1]) &&
	       strchr(BLANKS, line[1 + strspn(line + 1, DIGITS)]);
}

static bool recognises(struct parsed_file *parsed_file)
{
	for (char *line = parsed_file_line(parsed_file); line; line = parsed_file_line(parsed_file))
		if (starts_with(line, "#0 ") && (strstr(line, " 0x") || strstr(line, " (")))
			return true;
	return false;
}

static char *find_last(char *text, const char *wanted)
{
	char *last = NULL;
	for (char *found = strstr(text, wanted); found; found = strstr(found + 1, wanted))
		last = found;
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
		else if (*text == '<' || *text == '(')
			depth++;
		else if (*text == '>' || *text == ')')
			depth--;
	}
	return text;
}

// Takes FILE:LINE, or eu-stack's FILE:LINE:COLUMN, as the place's source.
static void take_source(char *text, struct place_in_code *place)
{
	for (int numbers = 0; numbers < 2; numbers++) {
		char *colon = strrchr(text, ':');
		if (!colon || !colon[1] || colon[1 + strspn(colon + 1, DIGITS)])
			return;
		*colon = '\0';
		place->file = text;
		place->line = strtoul(colon + 1, NULL, 10);
	}
}

static char *skip_word(char *text)
{
	text += strcspn(text, BLANKS);
	return text + strspn(text, BLANKS);
}

// gdb:      #1  0x00007f in poll (fds=0x55) at ../poll.c:29, or from /lib/libc.so.6
// eu-stack: #1  0x00007f - 1 poll@@GLIBC_2.2.5 - /lib/libc.so.6, where -a adds the "- 1" and -m the
//           library
static struct place_in_code parse_frame(char *line)
{
	struct place_in_code place = { .function = "[unknown]", .object = "", .file = "" };
	line = skip_word(line);
	if (starts_with(line, "0x")) {
		line = skip_word(line);
		if (starts_with(line, "in "))
			line = skip_word(line);
		else if (starts_with(line, "- 1 ") || !strcmp(line, "- 1"))
			line = skip_word(skip_word(line));
	}
	char *end = find_arguments(line);
	char *file = find_last(end, ") at ");
	char *object = find_last(end, ") from ");
	*end = '\0';
	if (file)
		take_source(file + strlen(") at "), &place);
	if (object)
		place.object = object + strlen(") from ");

	char *module = starts_with(line, "- ") ? line : find_last(line, " - ");
	if (module && !file && !object && module[strspn(module, " -")] != '\0') {
		place.object = module + strspn(module, " -");
		*module = '\0';
	}
	char *version = strstr(line, "@@") ?: strstr(line, "@GLIBC");
	if (version)
		*version = '\0';
	if (*line && strcmp(line, "??") != 0)
		place.function = line;
	return place;
}

// Orders stacks by thread, and each thread's deepest first.
static int compare_stacks(const void *first, const void *second)
{
	const struct stack *a = first, *b = second;
	return COMPARE(a->tid, b->tid) ?: COMPARE(b->count, a->count);
}

static void add_sample(struct reader *reader, int32_t pid, const struct stack *stack)
{
	uint32_t frame = 0;
	for (size_t i = stack->count; i--;)
		frame = parsed_file_frame(reader->parsed_file, frame, &stack->frames[i]);
	parsed_file_sample(reader->parsed_file, pid, stack->tid ?: pid, stack->name, reader->time,
			   frame, 1);
}

// Turns the snapshot's stacks into samples.
//
// gdb also prints single frames: on attaching, and for frame, up and thread. They are no samples.
// Nor is a plain bt beside the stacks of all threads, as it repeats one of them.
static void end_snapshot(struct reader *reader)
{
	bool has_headings = false;
	array_each(stack, reader->stacks, reader->count)
		has_headings |= stack->has_heading;
	array_sort(reader->stacks, reader->count, sizeof(*reader->stacks), compare_stacks);
	int32_t pid = reader->pid;
	const struct stack *deepest = reader->stacks; // of the same thread
	array_each(stack, reader->stacks, reader->count) {
		if (stack->tid != deepest->tid)
			deepest = stack;
		bool is_single_frame = stack->count == 1 && deepest->count > 1;
		if (!pid)
			pid = stack->tid;
		if (stack->has_heading != has_headings) {
			if (stack->count > 1)
				reader->left_out++;
		} else if (stack->count && !is_single_frame) {
			add_sample(reader, pid, stack);
		}
		free(stack->frames);
	}
	reader->count = 0;
	reader->pid = 0;
}

static struct stack *last_stack(const struct reader *reader)
{
	return reader->count ? &reader->stacks[reader->count - 1] : NULL;
}

// Thread 2 (Thread 0x7f (LWP 124) "worker"):, or TID 124:
static void begin_thread(struct reader *reader, char *line)
{
	const char *label = strstr(line, "LWP "); // the word before the tid
	if (!label)
		label = strstr(line, "process ");
	if (!label)
		label = line;
	int32_t tid = (int32_t)strtol(strchr(label, ' '), NULL, 10);
	char *name = strchr(line, '"');
	if (name) {
		name++;
		*strchrnul(name, '"') = '\0';
	}
	array_push(reader->stacks, reader->count,
		   { .tid = tid, .name = name ?: "", .has_heading = true });
}

static struct error *take_frame(struct reader *reader, char *line)
{
	if (!reader->time)
		return error_new("no date comes before this backtrace\n  Let the loop print one, "
				 "or give start=TIME.");
	long number = strtol(line + 1, NULL, 10);
	struct stack *stack = last_stack(reader);
	if (!stack || (stack->count && number != stack->next_number))
		stack = array_push(reader->stacks, reader->count, { .name = "" });
	if (stack->count == DEEPEST)
		return error_new("its stack is deeper than the limit of %d", DEEPEST);
	array_push(stack->frames, stack->count, parse_frame(line));
	stack->next_number = number < LONG_MAX ? number + 1 : -1;
	return NULL;
}

// An indented line may have the source of the frame above it: from eu-stack -s, or where gdb has
// wrapped a long line. The variables of bt full are indented too, and have " = ".
static void take_frame_detail(struct place_in_code *frame, char *line)
{
	line += strspn(line, BLANKS);
	char *after_arguments = find_last(line, ") at ");
	if (*frame->file || strstr(line, " = "))
		return;
	if (after_arguments)
		take_source(after_arguments + strlen(") at "), frame);
	else if (starts_with(line, "at "))
		take_source(skip_word(line), frame);
	else if (starts_with(line, "from "))
		frame->object = skip_word(line);
	else
		take_source(line, frame);
}

static struct error *take_line(struct reader *reader, char *line)
{
	parsed_file_make_plain(line);
	if (is_frame(line))
		return take_frame(reader, line);
	if ((starts_with(line, "Thread ") || starts_with(line, "TID ")) && ends_with(line, ":")) {
		begin_thread(reader, line);
		return NULL;
	}
	struct stack *stack = last_stack(reader);
	if (stack && starts_with(line, "[Switching to "))
		stack->next_number = -1;
	if (starts_with(line, "(More stack frames follow") ||
	    strstr(line, "shown max number of frames"))
		reader->shortened++;
	// A loop may visit several processes after one date.
	if (starts_with(line, "PID ")) {
		end_snapshot(reader);
		reader->pid = (int32_t)strtol(skip_word(line), NULL, 10);
		return NULL;
	}
	if (starts_with(line, "[Inferior ") && strstr(line, "process ")) {
		reader->pid = (int32_t)strtol(skip_word(strstr(line, "process ")), NULL, 10);
		end_snapshot(reader);
		return NULL;
	}
	// A date may have a mark or a word in front: === 12:00 ===, or TS 1798267589.
	const char *date = line + strspn(line, "=-#*[> \t");
	if (starts_with(date, "TS "))
		date += strlen("TS ");
	const char *end = date;
	int64_t time;
	if (!dates_take_epoch(&end, &time))
		TRY(dates_take(&reader->parsed_file->options.dates, &end, true, &time));
	if (end > date) {
		end_snapshot(reader);
		reader->time = time;
	} else if (stack && stack->count && isblank((unsigned char)*line)) {
		take_frame_detail(&stack->frames[stack->count - 1], line);
	}
	return NULL;
}

static struct error *take_lines(struct reader *reader)
{
	struct parsed_file *parsed_file = reader->parsed_file;
	for (char *line = parsed_file_line(parsed_file); line; line = parsed_file_line(parsed_file))
		TRY(parsed_file_fault(parsed_file, take_line(reader, line)));
	return NULL;
}

static struct error *read_backtraces(struct parsed_file *parsed_file)
{
	struct reader reader = { .parsed_file = parsed_file };
	if (parsed_file->options.has_start)
		reader.time = parsed_file->options.start;
	struct error *err = take_lines(&reader);
	end_snapshot(&reader);
	free(reader.stacks);
	if (reader.left_out)
		strings_addf(&parsed_file->remarks,
			     "stacks that name no thread are left out beside those that do: %zu",
			     reader.left_out);
	if (reader.shortened)
		strings_addf(&parsed_file->gaps, "%zu of the file's stacks lack their outer frames",
			     reader.shortened);
	return err;
}

const struct import_format import_backtraces = { .name = "backtraces",
						 .yield = YIELDS_STACKS,
						 .recognises = recognises,
						 .read = read_backtraces };
