// All that the shell prints.
#include "cli/shell/console.h"

#include <sys/ioctl.h>

#include "cli/shell/prompt.h"

#define RED "\033[1;31m"
#define YELLOW "\033[33m"
#define PLAIN "\033[0m"
#define CLEAR_LINE "\r\033[K"
#define PROGRESS_DELAY (500 * MILLISECOND)
#define PROGRESS_INTERVAL (100 * MILLISECOND)

enum {
	DIGITS = 12,
	LONGEST_ECHO = 400
};

static struct style style_of(FILE *stream)
{
	struct winsize size = { 0 };
	if (!isatty(fileno(stream)))
		return (struct style){ 0 };
	ioctl(fileno(stream), TIOCGWINSZ, &size);
	return (struct style){ size.ws_col ?: 80,
			       !*(getenv("NO_COLOR") ?: "") &&
				       strcmp(getenv("TERM") ?: "dumb", "dumb") != 0 };
}

void console_end_progress(struct console *console)
{
	if (console->progress_at)
		fputs(CLEAR_LINE, stderr);
	console->progress_at = 0;
}

// Without our colours.
static void put_in_log(FILE *log, const char *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		const char *end = bytes[i] == '\033'
					  ? memchr(bytes + i, 'm', MIN(size - i, strlen(RED)))
					  : NULL;
		if (end)
			i = end - bytes;
		else
			fputc(bytes[i], log);
	}
	fflush(log);
}

void console_log_command(struct console *console, const char *command)
{
	if (console->log) {
		fprintf(console->log, "expsh> %s\n", command);
		fflush(console->log);
	}
}

static void put(struct console *console, FILE *stream, const char *bytes, size_t size)
{
	if (!size)
		return;
	if (console->log)
		put_in_log(console->log, bytes, size);
	console_end_progress(console);
	if (console->prompt)
		prompt_hide(console->prompt);
	fwrite(bytes, 1, size, stream);
	console->mid_line = bytes[size - 1] != '\n';
	if (console->prompt && console->mid_line) {
		fputc('\n', stream);
		console->mid_line = false;
	}
	fflush(stream);
	if (console->prompt)
		prompt_show(console->prompt);
}

static void put_line(struct console *console, FILE *stream, const char *label, const char *colour,
		     const char *text)
{
	cleanup_free char *safe = text_for_terminal(text, true);
	bool coloured = *colour && style_of(stream).colour;
	cleanup_free char *line =
		xasprintf("%s%s%s%s\n", coloured ? colour : "", label, coloured ? PLAIN : "", safe);
	put(console, stream, line, strlen(line));
}

static void put_json(struct console *console, const json_t *object)
{
	cleanup_free char *text = json_dumps(object, JSON_COMPACT | JSON_REAL_PRECISION(DIGITS));
	cleanup_free char *line = xasprintf("%s\n", text);
	put(console, stdout, line, strlen(line));
}

static json_t *to_array(const struct strings *texts)
{
	json_t *array = json_array();
	array_each(text, texts->items, texts->count)
		json_array_append_new(array, text_to_json(*text));
	return array;
}

static void put_warnings(struct console *console, const struct strings *warnings)
{
	array_each(warning, warnings->items, warnings->count)
		put_line(console, stderr, "warning: ", YELLOW, *warning);
}

static void put_reply(struct console *console, json_t *reply)
{
	const struct origin *origin = console->nested;
	if (origin)
		json_object_update_new(reply, json_pack("{ss so sI so}", "event", "reply", "file",
							text_to_json(origin->file), "line",
							(json_int_t)origin->line, "command",
							text_to_json(origin->text)));
	put_json(console, reply);
}

void console_text(struct console *console, const struct invocation *call)
{
	cleanup_buffer struct buffer text = { 0 };
	struct style style = console->diverted ? (struct style){ 0 } : style_of(stdout);
	table_render(&call->table, &style, console->diverted ?: &text);
	put(console, stdout, buffer_text(&text), text.size);
	array_each(message, call->messages.items, call->messages.count) {
		cleanup_free char *safe = text_for_terminal(*message, true);
		if (console->diverted)
			buffer_printf(console->diverted, "%s\n", safe);
		else
			put_line(console, console->chatter_aside ? stderr : stdout, "", "",
				 *message);
	}
}

void console_reply(struct console *console, const struct invocation *call,
		   const struct strings *warnings)
{
	if ((!console->json || console->diverted) && !call->output_path)
		console_text(console, call);
	if (!console->json) {
		put_warnings(console, warnings);
		return;
	}
	cleanup_json json_t *reply =
		json_pack("{sb so so}", "ok", true, "rows", table_to_json(&call->table), "warnings",
			  to_array(warnings));
	if (call->messages.count)
		json_object_set_new(reply, "messages", to_array(&call->messages));
	put_reply(console, reply);
}

static void point_at(struct console *console, const char *line, int column)
{
	cleanup_free char *before = xstrndup(line, column - 1);
	cleanup_free char *safe_before = text_for_terminal(before, false);
	cleanup_free char *text = xasprintf("    %s\n    %*s^ column %d", line,
					    (int)text_width(safe_before), "", column);
	if (strlen(line) > LONGEST_ECHO)
		console_note(console, "  at column %d", column);
	else
		console_note(console, "%s", text);
}

void console_error(struct console *console, const struct origin *origin, const struct error *err,
		   const struct strings *warnings)
{
	bool has_column = err->column && origin->text;
	if (console->json) {
		cleanup_json json_t *reply =
			json_pack("{sb so}", "ok", false, "error", text_to_json(err->message));
		if (origin->file)
			json_object_set_new(reply, "line", json_integer((json_int_t)origin->line));
		if (has_column)
			json_object_set_new(reply, "column", json_integer(err->column));
		json_object_set_new(reply, "warnings", to_array(warnings));
		put_reply(console, reply);
		if (!origin->stops)
			return;
	} else {
		put_warnings(console, warnings);
	}
	cleanup_free char *file = text_for_terminal(origin->file ?: "", false);
	cleanup_free char *place =
		origin->file ? xasprintf("%s:%zu: ", file, origin->line) : xstrdup("error: ");
	put_line(console, stderr, place, RED, err->message);
	if (has_column)
		point_at(console, origin->text, err->column);
}

void console_note(struct console *console, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	cleanup_free char *text = xvasprintf(format, args);
	va_end(args);
	put_line(console, stderr, "", "", text);
}

void console_on_event(void *context, const json_t *event, const char *text, bool is_warning)
{
	struct console *console = context;
	if (console->json)
		put_json(console, event);
	else if (text && is_warning)
		put_line(console, stderr, "warning: ", YELLOW, text);
	else if (text)
		put_line(console, console->chatter_aside ? stderr : stdout, "", "", text);
}

void console_on_output(void *context, bool is_error, const void *bytes, size_t size)
{
	struct console *console = context;
	put(console, is_error || console->json ? stderr : stdout, bytes, size);
}

void console_on_progress(void *context, const char *text)
{
	struct console *console = context;
	int64_t now = clock_now();
	if (!console->busy_since || console->mid_line || *console->terminal_taken ||
	    now - console->busy_since < PROGRESS_DELAY ||
	    now - console->progress_at < PROGRESS_INTERVAL)
		return;
	size_t width = style_of(stderr).width;
	if (!width || !strcmp(getenv("TERM") ?: "dumb", "dumb"))
		return;
	cleanup_free char *line =
		xasprintf("%s (%jds)", text, (now - console->busy_since) / SECOND);
	cleanup_free char *safe = text_for_terminal(line, false);
	fprintf(stderr, CLEAR_LINE "%.*s", (int)text_fit(safe, width - 1), safe);
	console->progress_at = now;
}
