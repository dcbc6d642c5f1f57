// Scripts.
#include "cli/shell/script.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct reader {
	struct shell *shell;
	int fd; // or -1 once all is in the buffer
	struct watch *watch;
	struct buffer unread;
	size_t line;
};

// Waits for more. A driver may take its time over the next command, and hosts are served meanwhile.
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

// Appends the next line, if there is one.
static struct error *read_line(struct reader *reader, struct buffer *line, bool *found)
{
	struct buffer *unread = &reader->unread;
	const char *end;
	while (!(end = memchr(buffer_text(unread), '\n', unread->size)) && reader->fd >= 0 &&
	       unread->size <= LINE_LIMIT)
		TRY(fill(reader));
	const char *start = buffer_text(unread);
	size_t length = end ? (size_t)(end - start) : unread->size;
	if (!(*found = unread->size))
		return NULL;
	size_t skipped = !reader->line++ && starts_with(start, BYTE_ORDER_MARK)
				 ? strlen(BYTE_ORDER_MARK)
				 : 0;
	if (line->size + length > LINE_LIMIT)
		return error_new("the line is longer than the limit of %d bytes", LINE_LIMIT);
	if (memchr(start, '\0', length))
		return error_new("this is no UTF-8 text: it holds a NUL byte");
	buffer_append(line, start + skipped,
		      length - skipped - (length > skipped && start[length - 1] == '\r'));
	buffer_consume(unread, length + (end != NULL));
	return NULL;
}

// *ret is NULL at the end.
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
		struct origin origin = { arguments->items[0], reader->line + 1, NULL, true };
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
	size_t failures = shell->failures;
	shell->depth++;
	run(&reader, arguments);
	shell->depth--;
	*text = reader.unread;
	failures = shell->failures - failures;
	if (shell->nested_failure)
		shell->nested_failure->column = 0;
	return take_ptr(shell->nested_failure) ?: loop_check(&shell->loop) ?: failures ? error_new("%s: %zu command%s failed", arguments->items[0], failures, plural(failures)) : NULL;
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
