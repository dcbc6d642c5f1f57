// The named numbers in a program's output.
#include "base/numbers.h"

#include <ctype.h>
#include <fnmatch.h>
#include <math.h>

#include "base/buffer.h"

#define BLANKS " \t\r"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_:"
enum {
	DIGITS_OF_TIMESTAMP = 13 // Prometheus's are milliseconds since 1970
};

// Parses a finite decimal number. Returns what follows the number and its blanks, or NULL.
static const char *take_number(const char *text, double *ret)
{
	text += strspn(text, BLANKS);
	char *end;
	*ret = strtod(text, &end);
	size_t length = end - text;
	bool is_decimal = strspn(text, "+-.0123456789eE") >= length;
	if (length == 0 || !is_decimal || !isfinite(*ret))
		return NULL;
	return end + strspn(end, BLANKS);
}

bool number_parse(const char *text, double *ret)
{
	const char *rest = take_number(text, ret);
	return rest && !*rest;
}

static char *join(const char *outer, const char *inner)
{
	return xasprintf("%s%s%s", outer, *outer && *inner ? "." : "", inner);
}

// True and false count as 1 and 0, and a string counts if it holds a number.
static bool json_as_number(const json_t *value, double *ret)
{
	if (json_is_string(value))
		return number_parse(json_string_value(value), ret);
	if (json_is_boolean(value)) {
		*ret = json_is_true(value) ? 1 : 0;
		return true;
	}
	*ret = json_number_value(value);
	return json_is_number(value);
}

// Nested names are joined with dots, and an array's indices become the instance.
static void walk(const json_t *value, const char *name, const char *instance, number_sink *sink,
		 void *context)
{
	struct number number = { .name = *name ? name : "value", .instance = instance, .unit = "" };
	if (json_as_number(value, &number.value))
		sink(context, &number);
	for (size_t i = 0; i < json_array_size(value); i++) {
		cleanup_free char *index = xasprintf("%zu", i);
		cleanup_free char *inner = join(instance, index);
		walk(json_array_get(value, i), name, inner, sink, context);
	}
	const char *key;
	json_t *member;
	json_object_foreach((json_t *)value, key, member) {
		// MongoDB wraps its numbers: {"$numberLong": "5"}.
		cleanup_free char *inner = join(name, starts_with(key, "$number") ? "" : key);
		walk(member, inner, instance, sink, context);
	}
}

static char *trim(char *text)
{
	text += strspn(text, BLANKS);
	size_t length = strlen(text);
	while (length && strchr(BLANKS, text[length - 1]))
		length--;
	text[length] = '\0';
	return text;
}

// A letter that could be a multiplier, as in 1.5M, is no unit.
static bool is_unit(const char *word)
{
	if (strlen(word) == 1 && strchr("kKMGTP", *word))
		return false;
	for (; *word; word++)
		if (!isalpha((unsigned char)*word) && !strchr("%/", *word))
			return false;
	return true;
}

// Takes a number, perhaps with a unit after it. Returns false if the text is anything else.
static bool take_value(const char *name, const char *instance, const char *text, number_sink *sink,
		       void *context)
{
	struct number number = { .name = name, .instance = instance };
	number.unit = take_number(text, &number.value);
	if (!*name || !number.unit || !is_unit(number.unit))
		return false;
	sink(context, &number);
	return true;
}

// Returns the brace that closes Prometheus's labels, whose quoted values may hold braces; or NULL.
static char *find_labels_end(char *labels)
{
	bool is_quoted = false;
	for (char *next = labels; *next; next++) {
		if (*next == '}' && !is_quoted)
			return next;
		if (*next == '"')
			is_quoted = !is_quoted;
		else if (*next == '\\' && next[1])
			next++;
	}
	return NULL;
}

// Takes the value from what follows a name in Prometheus's text: VALUE [TIMESTAMP] [# EXEMPLAR].
// Returns false if the text is not of that form. NaN and infinities are of it, but give no number.
static bool take_sample(const char *name, const char *labels, const char *text, number_sink *sink,
			void *context)
{
	char *end;
	double value = strtod(text, &end);
	if (end == text || !*name || (*end && !strchr(BLANKS, *end)))
		return false;
	const char *rest = end + strspn(end, BLANKS "-.0123456789");
	if (*rest && *rest != '#')
		return false;
	if (isfinite(value))
		sink(context, &(struct number){ name, labels, "", value });
	return true;
}

// Without labels, a line of Prometheus's could also be "worker 3 17" or "used:5 10". It is taken
// for Prometheus's if the text has that format's comments, or the line itself leaves no doubt.
static bool is_bare_sample(const char *line, size_t name_length, bool is_declared)
{
	if (!name_length || !line[name_length] || !strchr(BLANKS, line[name_length]) ||
	    line[name_length - 1] == ':')
		return false;
	if (is_declared)
		return true;
	const char *value = line + name_length + strspn(line + name_length, BLANKS);
	const char *timestamp = value + strcspn(value, BLANKS);
	timestamp += strspn(timestamp, BLANKS);
	if (*timestamp)
		return strspn(timestamp, "0123456789") == DIGITS_OF_TIMESTAMP;
	const char *colon = memchr(line, ':', name_length); // as in job:requests:rate5m
	return colon && isalpha((unsigned char)colon[1]);
}

static void take_line(char *line, bool is_prometheus, number_sink *sink, void *context)
{
	size_t name_length = strspn(line, NAME_CHARACTERS);
	if (is_bare_sample(line, name_length, is_prometheus)) {
		cleanup_free char *name = xstrndup(line, name_length);
		if (take_sample(name, "", line + name_length, sink, context))
			return;
	}
	char *labels = strchr(line, '{');
	char *after = labels ? find_labels_end(labels) : NULL;
	if (after) {
		*labels = '\0';
		*after = '\0';
		const char *name = trim(line);
		if (!take_sample(name, labels + 1, after + 1, sink, context))
			take_value(name, labels + 1, after + 1, sink, context);
		return;
	}
	char *middle = strpbrk(line, ":=|\t") ?: strrchr(line, ' ');
	if (!middle)
		return;
	*middle = '\0';
	const char *name = trim(line);
	char *rest = middle + 1;
	if (take_value(name, "", rest, sink, context))
		return;
	// Redis has several numbers in a line: db0:keys=1,expires=0
	while (rest) {
		char *value = strsep(&rest, ",");
		const char *key = trim(strsep(&value, "="));
		cleanup_free char *inner = join(name, key);
		if (value)
			take_value(inner, "", value, sink, context);
	}
}

static void take_lines(const char *text, number_sink *sink, void *context)
{
	bool is_prometheus = strstr(text, "# TYPE ") || strstr(text, "# HELP ");
	cleanup_free char *lines = xstrdup(text);
	for (char *rest = lines; rest;) {
		char *line = trim(strsep(&rest, "\n"));
		if (*line != '#')
			take_line(line, is_prometheus, sink, context);
	}
}

struct error *numbers_in_text(const char *text, number_sink *sink, void *context)
{
	text += strspn(text, BLANKS "\n");
	json_error_t fault;
	json_t *json = json_loads(text, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL,
				  &fault);
	if (json) {
		walk(json, "", "", sink, context);
		json_decref(json);
		return NULL;
	}
	if (*text == '{')
		return error_new("its JSON is faulty in line %d: %s", fault.line, fault.text);
	take_lines(text, sink, context);
	return NULL;
}

static bool item_means(const char *item, const char *name)
{
	if (!strcmp(item, name) || !fnmatch(item, name, FNM_CASEFOLD))
		return true;
	cleanup_free char *below = xasprintf("%s%s*", item, ends_with(item, ".") ? "" : ".");
	return !fnmatch(below, name, FNM_CASEFOLD);
}

size_t number_is_among(const char *list, const char *name)
{
	cleanup_free char *items = xstrdup(list);
	char *rest = items;
	for (size_t place = 1; rest; place++)
		if (item_means(trim(strsep(&rest, ",")), name))
			return place;
	return 0;
}

static bool means_any(const char *item, const struct strings *names)
{
	array_each(name, names->items, names->count)
		if (number_is_among(item, *name))
			return true;
	return false;
}

char *number_widen_to_prefixes(const char *list, const struct strings *names)
{
	struct buffer widened = { 0 };
	cleanup_free char *items = xstrdup(list);
	for (char *rest = items; rest;) {
		const char *item = trim(strsep(&rest, ","));
		bool is_prefix = *item && !strpbrk(item, "*?") && !means_any(item, names);
		buffer_printf(&widened, "%s%s", item, is_prefix ? "*" : "");
		if (rest)
			buffer_printf(&widened, ",");
	}
	return buffer_take(&widened);
}
