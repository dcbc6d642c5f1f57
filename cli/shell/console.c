// All that the shell prints.
#include "cli/shell/console.h"

#include <sys/ioctl.h>

#include "cli/shell/local.h"
#include "cli/shell/prompt.h"
#include "cli/shell/shell.h"
#include "cli/views/tables/csv.h"

#define RED "\033[1;31m"
#define YELLOW "\033[33m"
#define PLAIN "\033[0m"
#define CLEAR_LINE "\r\033[K"
#define NO_WRAP "\033[?7l"
#define WRAP "\033[?7h"
#define PROGRESS_DELAY (500 * MILLISECOND)
#define PROGRESS_INTERVAL (100 * MILLISECOND)

enum {
	LONGEST_ECHO = 400,
	WARNINGS_REMEMBERED = 256,
	MOST_HELD = 16 << 20,
	MOST_ROWS_ON_LOOP = 5000
};

static bool is_dumb_terminal(void)
{
	const char *type = getenv("TERM");
	return !type || !strcmp(type, "dumb");
}

struct style console_style(FILE *stream)
{
	if (!isatty(fileno(stream)))
		return (struct style){ 0 };
	struct winsize size = { 0 };
	ioctl(fileno(stream), TIOCGWINSZ, &size);
	const char *no_color = getenv("NO_COLOR");
	bool refuses_colour = no_color && *no_color;
	return (struct style){
		.width = size.ws_col ?: 80,
		.height = size.ws_row ?: 24,
		.colour = !refuses_colour && !is_dumb_terminal(),
	};
}

void console_end_progress(struct console *console)
{
	if (console->progress_at)
		fputs(CLEAR_LINE, stderr);
	console->progress_at = 0;
	if (console->frame_lines) {
		printf("\033[%zuA\033[J", console->frame_lines);
		fflush(stdout);
	}
	console->frame_lines = 0;
}

// Leaves out the escape sequences of colours.
static void put_in_log(FILE *log, const char *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		const char *end = NULL;
		if (bytes[i] == '\033')
			end = memchr(bytes + i, 'm', MIN(size - i, strlen(RED)));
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
	if (console->held && console->held->size < MOST_HELD && isatty(fileno(stream))) {
		buffer_append(console->held, bytes, size);
		return;
	}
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
	cleanup_free char *line = NULL;
	if (*colour && console_style(stream).colour)
		line = xasprintf("%s%s" PLAIN "%s\n", colour, label, safe);
	else
		line = xasprintf("%s%s\n", label, safe);
	put(console, stream, line, strlen(line));
}

static void put_json(struct console *console, const json_t *object)
{
	cleanup_free char *text = json_dumps(object, JSON_COMPACT);
	cleanup_free char *line = xasprintf("%s\n", text);
	put(console, stdout, line, strlen(line));
}

void console_forget_warnings(struct console *console)
{
	strings_clear(&console->recent_warnings);
}

static void put_warning(struct console *console, const char *text)
{
	if (strings_contain(&console->recent_warnings, text))
		return;
	if (console->recent_warnings.count == WARNINGS_REMEMBERED)
		console_forget_warnings(console);
	strings_add(&console->recent_warnings, text);
	put_line(console, stderr, "warning: ", YELLOW, text);
}

static void put_warnings(struct console *console, const struct strings *warnings)
{
	array_each(warning, warnings->items, warnings->count)
		put_warning(console, *warning);
}

// Says which line of a played-back script the reply belongs to.
static void add_origin(const struct console *console, json_t *reply)
{
	const struct origin *origin = console->nested;
	if (origin)
		json_object_update_new(reply, json_pack("{ss so sI so}", "event", "reply", "file",
							text_to_json(origin->file), "line",
							(json_int_t)origin->line, "command",
							text_to_json(origin->text)));
}

// Whatever happens meanwhile is printed when the pager has ended.
static void page(struct console *console, struct shell *shell, const struct buffer *text)
{
	cleanup_buffer struct buffer held = { 0 };
	console->held = &held;
	bool was_shown = local_page(shell, text);
	console->held = NULL;
	fwrite(buffer_text(&held), 1, held.size, stdout);
	fflush(stdout);
	if (!was_shown)
		put(console, stdout, buffer_text(text), text->size);
	else if (console->log)
		put_in_log(console->log, buffer_text(text), text->size);
}

static size_t count_lines(const struct buffer *text)
{
	size_t lines = 0;
	for (const char *next = buffer_text(text); *next; next++)
		if (*next == '\n')
			lines++;
	return lines;
}

// Long lines are cut by the terminal, so that the frame's height is known.
void console_frame(struct console *console, const struct table *table,
		   const struct strings *warnings)
{
	struct style style = console_style(stdout);
	cleanup_buffer struct buffer text = { 0 };
	array_each(warning, warnings->items, warnings->count) {
		cleanup_free char *safe = text_for_terminal(*warning, true);
		buffer_printf(&text, "warning: %s\n", safe);
	}
	layout_table(table, &style, &text);
	size_t before = console->frame_lines;
	console->frame_lines = 0;
	console_end_progress(console);
	if (before)
		printf("\033[%zuA", before);
	fputs(NO_WRAP, stdout);
	for (const char *line = buffer_text(&text);
	     *line && console->frame_lines + 1 < style.height; console->frame_lines++) {
		int length = (int)strcspn(line, "\n");
		printf(CLEAR_LINE "%.*s\n", length, line);
		line += length + 1;
	}
	fputs(WRAP "\033[J", stdout);
	fflush(stdout);
}

// A large table takes seconds to render or to free, during which the loop must go on storing data.
static void work_on_table(const struct invocation *call, struct error *(*work)(void *),
			  void *argument)
{
	if (json_array_size(call->table.rows) > MOST_ROWS_ON_LOOP)
		error_free(loop_work(&call->shell->loop, "formatting", work, argument));
	else
		error_free(work(argument));
}

struct text_job {
	const struct table *table;
	const struct style *style;
	struct buffer *text;
};

static struct error *render_text(void *argument)
{
	const struct text_job *job = argument;
	if (job->table->as_csv)
		csv_table(job->table, job->text);
	else
		layout_table(job->table, job->style, job->text);
	return NULL;
}

struct json_job {
	const struct table *table;
	json_t *trailer; // the members that follow the rows
	char *line;
};

static struct error *render_json(void *argument)
{
	struct json_job *job = argument;
	cleanup_json json_t *reply = json_pack("{sb}", "ok", true);
	table_to_json(job->table, reply);
	json_object_update(reply, job->trailer);
	cleanup_free char *text =
		json_dumps(reply, job->table->has_exact_numbers ? JSON_COMPACT : TEXT_JSON_FLAGS);
	job->line = xasprintf("%s\n", text);
	return NULL;
}

static struct error *clear_table(void *table)
{
	table_clear(table);
	return NULL;
}

void console_clear_reply(struct invocation *call)
{
	work_on_table(call, clear_table, &call->table);
}

void console_text(struct console *console, const struct invocation *call)
{
	cleanup_buffer struct buffer text = { 0 };
	struct style style = console->diverted ? (struct style){ 0 } : console_style(stdout);
	struct text_job job = { .table = &call->table,
				.style = &style,
				.text = console->diverted ?: &text };
	work_on_table(call, render_text, &job);
	if (call->table.pages && style.height && shell_is_interactive(call->shell) &&
	    count_lines(&text) >= style.height)
		page(console, call->shell, &text);
	else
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
	cleanup_json json_t *trailer = json_pack("{so}", "warnings", texts_to_json(warnings));
	if (call->messages.count)
		json_object_set_new(trailer, "messages", texts_to_json(&call->messages));
	add_origin(console, trailer);
	struct json_job job = { .table = &call->table, .trailer = trailer };
	work_on_table(call, render_json, &job);
	put(console, stdout, job.line, strlen(job.line));
	free(job.line);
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
		json_object_set_new(reply, "warnings", texts_to_json(warnings));
		add_origin(console, reply);
		put_json(console, reply);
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
	if (console->json) {
		if (event)
			put_json(console, event);
		return;
	}
	if (text && is_warning)
		put_warning(console, text);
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
	if (!console->busy_since || console->mid_line || console->frame_lines ||
	    *console->terminal_taken || now - console->busy_since < PROGRESS_DELAY ||
	    now - console->progress_at < PROGRESS_INTERVAL)
		return;
	size_t width = console_style(stderr).width;
	if (!width || is_dumb_terminal())
		return;
	cleanup_free char *line =
		xasprintf("%s (%jds)", text, (now - console->busy_since) / SECOND);
	cleanup_free char *safe = text_for_terminal(line, false);
	fprintf(stderr, CLEAR_LINE "%.*s", (int)text_fit(safe, width - 1), safe);
	console->progress_at = now;
}
