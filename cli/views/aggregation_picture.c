// An aggregation for the terminal: a table with a line for each key, or, for stacks and
// histograms, a block for each.
#include "cli/views/aggregation_picture.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "cli/common/text.h"
#include "cli/views/thread_set.h"

// A probe's numbers have no type. Those in this range are taken for pointers: it holds stacks,
// libraries, and the heaps of Go and of position-independent programs, but no likely size.
#define LOWEST_POINTER (INT64_C(1) << 39)
#define HIGHEST_POINTER (INT64_C(1) << 47)

enum {
	BAR = 40,
	LONGEST_EMPTY_RUN = 64,
	WIDEST_COLUMN = 60, // a longer text pushes the rest of its own line aside
	MOST_LINES_NAMED = 4,
	STACK_INDENT = 14
};

struct key_column {
	char *heading;
	size_t width;
	bool is_hexadecimal;
};

struct picture {
	const struct query *query;
	struct key_column owner, keys[PROBE_MOST_KEYS], value;
	struct buffer *out;
};

static struct key_column make_column(const char *heading)
{
	char *safe = text_for_terminal(heading, false);
	return (struct key_column){ .heading = safe, .width = text_width(safe) };
}

// NULL if the program has no such aggregation, as after expSetParam has replaced it.
static const struct aggregation *find_source(const struct program *program,
					     const struct aggregation_entry *entry)
{
	if (!program)
		return NULL;
	array_each(aggregation, program->aggregations, program->aggregation_count)
		if (!strcmp(aggregation->name, entry->name) &&
		    !strcmp(aggregation->kind.types, entry->kind.types) &&
		    aggregation->kind.buckets.aggregator == entry->kind.buckets.aggregator)
			return aggregation;
	return NULL;
}

static void name_columns(struct picture *picture, const struct aggregation *source)
{
	static const char *const owners[] = {
		[WHO_NONE] = "",	   [WHO_STEP] = "step", [WHO_HOST] = "host",
		[WHO_PROCESS] = "process", [WHO_RANK] = "rank", [WHO_THREAD] = "thread"
	};
	picture->owner = make_column(owners[picture->query->grouping.who]);
	for (size_t i = 0; i < PROBE_MOST_KEYS; i++)
		picture->keys[i] =
			make_column(source && source->key_texts[i] ? source->key_texts[i] : "key");
	picture->value = make_column(source ? source->function_text : "value");
}

static void look_for_pointer(struct key_column *column, const json_t *item)
{
	json_int_t number = json_integer_value(item);
	if (number >= LOWEST_POINTER && number < HIGHEST_POINTER &&
	    !strstr(column->heading, "timestamp"))
		column->is_hexadecimal = true;
}

static void choose_bases(struct picture *picture, const struct aggregation_entry *entry)
{
	cleanup_json json_t *key = aggregation_entry_key(picture->query, entry);
	for (size_t i = 0; i < json_array_size(key); i++)
		look_for_pointer(&picture->keys[i], json_array_get(key, i));
	enum aggregator aggregator = entry->kind.buckets.aggregator;
	if (aggregator == MINIMUM || aggregator == MAXIMUM) {
		cleanup_json json_t *number = aggregation_entry_number(entry);
		look_for_pointer(&picture->value, number);
	}
}

static char *format_item(const struct key_column *column, const json_t *item)
{
	if (json_is_string(item))
		return text_for_terminal(json_string_value(item), false);
	if (json_is_real(item))
		return json_dumps(item, JSON_ENCODE_ANY | TEXT_JSON_FLAGS);
	if (column->is_hexadecimal)
		return xasprintf("0x%jx", (uintmax_t)json_integer_value(item));
	return xasprintf("%jd", (intmax_t)json_integer_value(item));
}

static int compare_lines(const void *first, const void *second)
{
	const struct code *a = *(const struct code *const *)first;
	const struct code *b = *(const struct code *const *)second;
	return strcmp(a->file, b->file) ?: COMPARE(a->line, b->line);
}

// Returns a function's name with the different lines of its frames: "solve at cg.c:12, 40".
static char *name_with_lines(const char *function, const struct code *const *frames, size_t count)
{
	cleanup_free const struct code **known = NULL;
	size_t known_count = 0;
	array_each(frame, frames, count)
		if (*frame && (*frame)->line)
			array_push(known, known_count, *frame);
	array_sort(known, known_count, sizeof(*known), compare_lines);

	cleanup_buffer struct buffer text = { 0 };
	buffer_printf(&text, "%s", function);
	size_t lines = 0;
	for (size_t i = 0; i < known_count; i++) {
		if (i && !compare_lines(&known[i - 1], &known[i]))
			continue;
		lines++;
		if (lines > MOST_LINES_NAMED)
			continue;
		buffer_printf(&text, i ? ", " : " at ");
		if (!i || strcmp(known[i - 1]->file, known[i]->file) != 0)
			buffer_printf(&text, "%s:", path_base(known[i]->file));
		buffer_printf(&text, "%jd", known[i]->line);
	}
	if (lines > MOST_LINES_NAMED)
		buffer_printf(&text, " and %zu more", lines - MOST_LINES_NAMED);
	return text_for_terminal(buffer_text(&text), false);
}

static char *format_caller(const struct aggregation_entry *entry, const char *function)
{
	cleanup_free const struct code **callers = xcalloc(entry->group_count, sizeof(*callers));
	for (size_t i = 0; i < entry->group_count; i++) {
		const struct code *caller = code_physical(entry->groups[i]->key.code)->caller;
		callers[i] = caller ? code_physical(caller) : NULL;
	}
	return name_with_lines(function, callers, entry->group_count);
}

// Returns a key that is no stack, fit for the terminal.
static char *format_key(const struct picture *picture, const struct aggregation_entry *entry,
			const json_t *key, size_t index)
{
	const json_t *item = json_array_get(key, index);
	if (entry->kind.types[index] == KEY_CALLER)
		return format_caller(entry, json_string_value(item));
	return format_item(&picture->keys[index], item);
}

static char *format_owner(const struct picture *picture, const struct aggregation_entry *entry)
{
	cleanup_free char *name =
		thread_set_name_group(entry->groups[0], picture->query->grouping.who);
	return text_for_terminal(name, false);
}

static char *format_value(const struct picture *picture, const struct aggregation_entry *entry)
{
	cleanup_json json_t *number = aggregation_entry_number(entry);
	return format_item(&picture->value, number);
}

static char *label_bucket(const struct aggregation_entry *entry, int64_t from)
{
	int64_t above = buckets_step(&entry->kind.buckets, from, true);
	if (from == UNDERFLOW)
		return xasprintf("< %jd", above);
	return xasprintf("%s%jd", above == from ? ">= " : "", from);
}

static void draw_bucket(struct buffer *out, const struct aggregation_entry *entry, int64_t from,
			int64_t count)
{
	cleanup_free char *label = label_bucket(entry, from);
	long length = lround(BAR * (double)count / (double)aggregation_entry_count(entry));
	buffer_printf(out, "%16s |", label);
	for (long i = 0; i < BAR; i++)
		buffer_printf(out, i < length ? "@" : " ");
	buffer_printf(out, " %jd\n", count);
}

// Lists a histogram's buckets, with the empty ones between, and one at each end.
static size_t list_shown_buckets(const struct aggregation_entry *entry, struct bucket_count **ret)
{
	struct bucket_count *shown = NULL;
	size_t shown_count = 0;
	const struct buckets *scale = &entry->kind.buckets;
	cleanup_free struct bucket_count *buckets = NULL;
	size_t count = aggregation_entry_buckets(entry, &buckets);
	int64_t below = buckets_step(scale, buckets->from, false);
	if (below != buckets->from)
		array_push(shown, shown_count, { below, 0 });
	array_each(bucket, buckets, count) {
		array_push(shown, shown_count, *bucket);
		bool is_last = bucket + 1 == buckets + count;
		int64_t at = bucket->from, next = buckets_step(scale, at, true);
		for (int left = is_last ? 1 : LONGEST_EMPTY_RUN;
		     left && next > at && (is_last || next < bucket[1].from); left--) {
			at = next;
			array_push(shown, shown_count, { at, 0 });
			next = buckets_step(scale, at, true);
		}
	}
	*ret = shown;
	return shown_count;
}

static void draw_histogram(struct buffer *out, const struct aggregation_entry *entry)
{
	cleanup_free struct bucket_count *buckets = NULL;
	size_t count = list_shown_buckets(entry, &buckets);
	buffer_printf(out, "%16s  ------------- Distribution ------------- count\n", "value");
	array_each(bucket, buckets, count)
		draw_bucket(out, entry, bucket->from, bucket->count);
}

// Innermost first. The entry's groups have the same functions, and may differ in their lines.
static void draw_stack(struct buffer *out, const struct aggregation_entry *entry,
		       const json_t *stack)
{
	cleanup_free const struct code **frames = xcalloc(entry->group_count, sizeof(*frames));
	for (size_t i = 0; i < entry->group_count; i++)
		frames[i] = entry->groups[i]->key.code;
	for (size_t level = json_array_size(stack); level--;) {
		const char *function = json_string_value(json_array_get(stack, level));
		cleanup_free char *name = name_with_lines(function, frames, entry->group_count);
		buffer_printf(out, "%*s%s\n", STACK_INDENT, "", name);
		array_each(frame, frames, entry->group_count)
			*frame = *frame ? (*frame)->caller : NULL;
	}
}

static void draw_block(const struct picture *picture, const struct aggregation_entry *entry)
{
	struct buffer *out = picture->out;
	cleanup_json json_t *key = aggregation_entry_key(picture->query, entry);
	size_t size_before = out->size;
	if (picture->query->grouping.who) {
		cleanup_free char *owner = format_owner(picture, entry);
		buffer_printf(out, "  %s", owner);
	}
	for (size_t i = 0; i < json_array_size(key); i++) {
		if (entry->kind.types[i] == KEY_STACK)
			continue;
		cleanup_free char *text = format_key(picture, entry, key, i);
		buffer_printf(out, "  %s = %s", picture->keys[i].heading, text);
	}
	if (out->size > size_before)
		buffer_printf(out, "\n");

	for (size_t i = 0; i < json_array_size(key); i++)
		if (entry->kind.types[i] == KEY_STACK)
			draw_stack(out, entry, json_array_get(key, i));

	if (aggregation_entry_is_histogram(entry)) {
		draw_histogram(out, entry);
	} else {
		cleanup_free char *value = format_value(picture, entry);
		buffer_printf(out, "%*s%s = %s\n", STACK_INDENT, "", picture->value.heading, value);
	}
	buffer_printf(out, "\n");
}

static void widen(struct key_column *column, const char *text)
{
	size_t width = MIN(text_width(text), WIDEST_COLUMN);
	column->width = MAX(column->width, width);
}

static void measure_line(struct picture *picture, const struct aggregation_entry *entry)
{
	if (picture->query->grouping.who) {
		cleanup_free char *owner = format_owner(picture, entry);
		widen(&picture->owner, owner);
	}
	cleanup_json json_t *key = aggregation_entry_key(picture->query, entry);
	for (size_t i = 0; i < json_array_size(key); i++) {
		cleanup_free char *text = format_key(picture, entry, key, i);
		widen(&picture->keys[i], text);
	}
	cleanup_free char *value = format_value(picture, entry);
	widen(&picture->value, value);
}

static void draw_cell(struct buffer *out, const struct key_column *column, const char *text,
		      bool is_number)
{
	size_t width = text_width(text);
	int padding = width < column->width ? (int)(column->width - width) : 0;
	if (is_number)
		buffer_printf(out, "  %*s%s", padding, "", text);
	else
		buffer_printf(out, "  %s%*s", text, padding, "");
}

static void draw_headings(const struct picture *picture, const char *types)
{
	struct buffer *out = picture->out;
	buffer_printf(out, "\033[2m");
	if (picture->query->grouping.who)
		draw_cell(out, &picture->owner, picture->owner.heading, false);
	for (size_t i = 0; types[i]; i++)
		draw_cell(out, &picture->keys[i], picture->keys[i].heading, types[i] == KEY_INT);
	draw_cell(out, &picture->value, picture->value.heading, true);
	buffer_printf(out, "\033[0m\n");
}

static void draw_line(const struct picture *picture, const struct aggregation_entry *entry)
{
	struct buffer *out = picture->out;
	if (picture->query->grouping.who) {
		cleanup_free char *owner = format_owner(picture, entry);
		draw_cell(out, &picture->owner, owner, false);
	}
	cleanup_json json_t *key = aggregation_entry_key(picture->query, entry);
	for (size_t i = 0; i < json_array_size(key); i++) {
		cleanup_free char *text = format_key(picture, entry, key, i);
		draw_cell(out, &picture->keys[i], text, entry->kind.types[i] == KEY_INT);
	}
	cleanup_free char *value = format_value(picture, entry);
	draw_cell(out, &picture->value, value, true);
	buffer_printf(out, "\n");
}

static bool needs_block(const struct aggregation_entry *entry)
{
	return aggregation_entry_is_histogram(entry) || strchr(entry->kind.types, KEY_STACK);
}

// Names the columns, and chooses which are hexadecimal. Returns the aggregation's heading.
static char *begin_picture(struct picture *picture, const struct program *program,
			   struct aggregation_entry *const *entries, size_t count)
{
	const struct aggregation_entry *first = entries[0];
	const struct aggregation *source = find_source(program, first);
	name_columns(picture, source);
	array_each(entry, entries, count)
		choose_bases(picture, *entry);
	cleanup_free char *name = text_for_terminal(first->name, false);
	const char *function =
		source ? picture->value.heading : aggregator_names[first->kind.buckets.aggregator];
	return xasprintf("probe #%u: %s = %s", collector_probe_id(picture->query->collector), name,
			 function);
}

static void picture_clear(struct picture *picture)
{
	free(picture->owner.heading);
	array_each(column, picture->keys, LENGTH(picture->keys))
		free(column->heading);
	free(picture->value.heading);
}

// Returns all of an entry's keys as one line. A stack begins with its innermost function.
static char *label_entry(const struct picture *picture, const struct aggregation_entry *entry)
{
	cleanup_json json_t *key = aggregation_entry_key(picture->query, entry);
	struct buffer label = { 0 };
	for (size_t i = 0; i < json_array_size(key); i++) {
		buffer_printf(&label, "%s", i ? ", " : "");
		if (entry->kind.types[i] != KEY_STACK) {
			cleanup_free char *text = format_key(picture, entry, key, i);
			buffer_printf(&label, "%s", text);
			continue;
		}
		const json_t *stack = json_array_get(key, i);
		for (size_t level = json_array_size(stack); level--;)
			buffer_printf(&label, "%s%s",
				      json_string_value(json_array_get(stack, level)),
				      level ? " ‹ " : "");
	}
	return buffer_take(&label);
}

size_t aggregation_search(const struct query *query, const struct program *program,
			  const char *text, struct aggregation_entry **entries, size_t count)
{
	struct picture picture = { .query = query };
	free(begin_picture(&picture, program, entries, count));
	size_t found = 0;
	array_each(entry, entries, count) {
		cleanup_free char *label = label_entry(&picture, *entry);
		if (!strcasestr(label, text))
			continue;
		struct aggregation_entry *displaced = entries[found];
		entries[found++] = *entry;
		*entry = displaced;
	}
	picture_clear(&picture);
	return found;
}

static json_t *label_buckets(const struct aggregation_entry *entry)
{
	cleanup_free struct bucket_count *buckets = NULL;
	size_t count = list_shown_buckets(entry, &buckets);
	json_t *all = json_array();
	array_each(bucket, buckets, count) {
		cleanup_free char *label = label_bucket(entry, bucket->from);
		json_array_append_new(all, json_pack("{ss sI}", "label", label, "count",
						     (json_int_t)bucket->count));
	}
	return all;
}

void aggregation_add_labelled_rows(const struct query *query, const struct program *program,
				   struct aggregation_entry *const *entries, size_t count,
				   struct table *table)
{
	struct picture picture = { .query = query };
	cleanup_free char *heading = begin_picture(&picture, program, entries, count);
	array_each(entry, entries, count) {
		json_t *row = aggregation_entry_row(query, *entry);
		cleanup_free char *label = label_entry(&picture, *entry);
		cleanup_free char *value = format_value(&picture, *entry);
		row_set_text(row, "heading", heading);
		row_set_text(row, "label", label);
		row_show(row, "value", "%s", value);
		if (aggregation_entry_is_histogram(*entry))
			json_object_set_new(row, "value", label_buckets(*entry));
		table_add_row(table, row);
	}
	picture_clear(&picture);
}

void aggregation_draw(const struct query *query, const struct program *program,
		      struct aggregation_entry *const *entries, size_t count, struct buffer *out)
{
	const struct aggregation_entry *first = entries[0];
	struct picture picture = { .query = query, .out = out };
	cleanup_free char *heading = begin_picture(&picture, program, entries, count);
	array_each(entry, entries, count)
		if (!needs_block(*entry))
			measure_line(&picture, *entry);

	buffer_printf(out, "\033[2m%s\033[0m\n", heading);
	if (!needs_block(first))
		draw_headings(&picture, first->kind.types);
	array_each(entry, entries, count) {
		if (needs_block(*entry))
			draw_block(&picture, *entry);
		else
			draw_line(&picture, *entry);
	}
	picture_clear(&picture);
}
