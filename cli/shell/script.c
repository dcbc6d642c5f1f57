// Reads and runs scripts, a command at a time.
#include "cli/shell/script.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct reader {
	struct shell *shell;
	int fd; // or -1 once all is in the buffer
	struct watch *watch;
	struct buffer unread;
	size_t line;
};

// Waits for more input. A program at the other end of a pipe may take its time, so the hosts are
// served meanwhile.
static struct error *fill(struct reader *reader)
{
	struct loop *loop = &reader->shell->loop;
	while (!watch_turn(reader->watch) && !loop->terminated)
		continue;
	loop->cancelled = loop->terminated; // there was no command for Ctrl-C to cancel
	ssize_t got = loop->terminated ? 0 : buffer_read(&reader->unread, reader->fd);
	if (got < 0 && errno == EAGAIN)
		return NULL;
	if (got <= 0)
		reader->fd = -1;
	return got < 0 ? error_os(errno, "cannot read the script") : NULL;
}

static const char *find_newline(const struct buffer *text)
{
	return memchr(buffer_text(text), '\n', text->size);
}

// Appends the next line without its ending. *found is false at the end of the script.
static struct error *read_line(struct reader *reader, struct buffer *line, bool *found)
{
	struct buffer *unread = &reader->unread;
	while (!find_newline(unread) && reader->fd >= 0 && unread->size <= LINE_LIMIT)
		TRY(fill(reader));
	*found = unread->size > 0;
	if (!*found)
		return NULL;

	reader->line++;
	const char *start = buffer_text(unread);
	const char *newline = find_newline(unread);
	size_t length = newline ? (size_t)(newline - start) : unread->size;
	size_t consumed = newline ? length + 1 : length;
	if (line->size + length > LINE_LIMIT)
		return error_new("the line is longer than the limit of %d bytes", LINE_LIMIT);
	if (memchr(start, '\0', length))
		return error_new("this is no UTF-8 text: it holds a NUL byte");

	if (reader->line == 1 && starts_with(start, BYTE_ORDER_MARK)) {
		start += strlen(BYTE_ORDER_MARK);
		length -= strlen(BYTE_ORDER_MARK);
	}
	if (length && start[length - 1] == '\r')
		length--;
	buffer_append(line, start, length);
	buffer_consume(unread, consumed);
	return NULL;
}

// Reads a command, joining continued lines. Leaves *ret alone at the end of the script.
static struct error *read_command(struct reader *reader, char **ret)
{
	cleanup_buffer struct buffer line = { 0 };
	bool found;
	TRY(read_line(reader, &line, &found));
	if (!found)
		return NULL;
	struct continuation continuation = { 0 };
	while (found && words_continued(&line, &continuation))
		TRY(read_line(reader, &line, &found));
	*ret = buffer_take(&line);
	return NULL;
}

static bool run(struct reader *reader, const struct strings *arguments)
{
	struct shell *shell = reader->shell;
	while (!shell->exiting && !shell->loop.terminated &&
	       !(shell->depth && shell->loop.cancelled)) {
		struct origin origin = { .file = arguments->items[0],
					 .line = reader->line + 1,
					 .stops = true };
		cleanup_free char *command = NULL;
		struct error *err = read_command(reader, &command);
		if (err && shell->depth)
			shell->nested_failure = error_wrap(err, "%s:%zu", origin.file, origin.line);
		if (shell->nested_failure || !shell_report(shell, &origin, err))
			return false;
		if (!command || shell->loop.terminated)
			break;
		origin.text = command;
		origin.stops = !shell->keep_going;
		if (!shell_run_line(shell, &origin, arguments) && origin.stops)
			return false;
	}
	return true;
}

bool script_run(struct shell *shell, int fd, const struct strings *arguments)
{
	struct reader reader = { .shell = shell, .fd = fd, .watch = watch_start(&shell->loop, fd) };
	bool ok = run(&reader, arguments);
	watch_stop(reader.watch);
	buffer_clear(&reader.unread);
	return ok;
}

struct error *script_play(struct shell *shell, struct buffer *text, const struct strings *arguments)
{
	if (shell->depth == SCRIPT_MAX_DEPTH)
		return error_new("scripts nest deeper than the limit of %d", SCRIPT_MAX_DEPTH);
	struct reader reader = { .shell = shell, .fd = -1, .unread = *text };
	size_t failures_before = shell->failures;
	shell->depth++;
	run(&reader, arguments);
	shell->depth--;
	*text = reader.unread;
	if (shell->nested_failure) {
		shell->nested_failure->column = 0;
		return take_ptr(shell->nested_failure);
	}
	TRY(loop_check(&shell->loop));
	size_t failures = shell->failures - failures_before;
	if (failures)
		return error_new("%s: %zu command%s failed", arguments->items[0], failures,
				 plural(failures));
	return NULL;
}

bool script_run_texts(struct shell *shell, const struct strings *texts)
{
	struct reader reader = { .shell = shell, .fd = -1 };
	array_each(text, texts->items, texts->count)
		buffer_printf(&reader.unread, "%s\n", *text);
	bool ok = run(&reader, &(struct strings){ (char *[]){ "-e" }, 1 });
	buffer_clear(&reader.unread);
	return ok;
}
