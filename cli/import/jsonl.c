// JSON Lines: an object on each line. Objects over several lines, or in one array, do as well.
#include "cli/common/text.h"
#include "cli/import/formats.h"
#include "cli/import/sheet.h"

#define BLANKS " \t\n"

struct reader {
	struct sheet sheet;
	json_t *columns; // maps each column's name to its index
};

const char *jsonl_find_object(const char *text)
{
	for (;;) {
		text += strspn(text, BLANKS "[,]");
		if (!*text || !strchr("#/`", *text))
			return text;
		text = strchrnul(text, '\n');
	}
}

static bool recognises(struct parsed_file *parsed_file)
{
	return *jsonl_find_object(parsed_file->rest) == '{';
}

// Returns the index of the column with this name, which is added if it is new.
static size_t get_column(struct reader *reader, const char *name)
{
	const json_t *known = json_object_get(reader->columns, name);
	if (known)
		return json_integer_value(known);
	size_t index = reader->sheet.names.count;
	json_object_set_new(reader->columns, name, json_integer((json_int_t)index));
	strings_add(&reader->sheet.names, name);
	return index;
}

// Writes a text, number or boolean as a cell. A real number gets more than three decimals, which
// proves that its point is a decimal mark.
static char *format_cell(const json_t *value)
{
	if (json_is_string(value))
		return xstrdup(json_string_value(value));
	if (json_is_boolean(value))
		return xstrdup(json_is_true(value) ? "1" : "0");
	if (json_is_integer(value))
		return xasprintf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
	double real = json_real_value(value);
	if (real >= 1e9 && real < 1e19) // it may be a time since 1970, which has no exponent
		return xasprintf("%.6f", real);
	return xasprintf("%.17e", real);
}

static char *name_member(const char *object, const char *key)
{
	if (*key == '$') // MongoDB wraps its values: {"$date": "..."}
		return xstrdup(object);
	if (!*object)
		return xstrdup(key);
	return xasprintf("%s.%s", object, key);
}

// Adds a cell for each text, number and boolean within the value, under names such as "a.b.0".
static void flatten(struct reader *reader, struct sheet_row *row, const char *name, json_t *value)
{
	if (json_is_object(value)) {
		const char *key;
		json_t *member;
		json_object_foreach(value, key, member) {
			cleanup_free char *inner = name_member(name, key);
			flatten(reader, row, inner, member);
		}
	} else if (json_is_array(value)) {
		for (size_t i = 0; i < json_array_size(value); i++) {
			cleanup_free char *inner = xasprintf("%s.%zu", name, i);
			flatten(reader, row, inner, json_array_get(value, i));
		}
	} else if (!json_is_null(value)) {
		cleanup_free char *text = format_cell(value);
		sheet_add_cell(&reader->sheet, row, get_column(reader, name), text);
	}
}

static struct error *take_objects(struct reader *reader, struct parsed_file *parsed_file)
{
	const char *counted = parsed_file->rest; // how far the lines have been counted
	const char *end = strchr(counted, '\0');
	const char *text = jsonl_find_object(parsed_file->rest);
	parsed_file->line = 1;
	while (*text && !*parsed_file->options.cancelled) {
		for (; counted < text; counted++)
			if (*counted == '\n')
				parsed_file->line++;
		json_error_t fault;
		cleanup_json json_t *object = json_loadb(
			text, end - text, JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES, &fault);
		if (!json_is_object(object))
			return error_new("line %zu: its JSON is faulty: %s", parsed_file->line,
					 fault.text);
		struct sheet_row row = { .line = parsed_file->line };
		flatten(reader, &row, "", object);
		sheet_add_row(&reader->sheet, &row);
		if (reader->sheet.names.count > SHEET_MOST_COLUMNS)
			return parsed_file_fault(
				parsed_file, error_new("there are more than the limit of %d keys",
						       SHEET_MOST_COLUMNS));
		text = jsonl_find_object(text + fault.position);
	}
	return NULL;
}

static struct error *read_jsonl(struct parsed_file *parsed_file)
{
	struct reader reader = { .columns = json_object() };
	sheet_init(&reader.sheet);
	struct error *err = take_objects(&reader, parsed_file);
	if (!err)
		err = sheet_read(&reader.sheet, parsed_file);
	sheet_clear(&reader.sheet);
	json_decref(reader.columns);
	return err;
}

const struct import_format import_jsonl = {
	.name = "jsonl", .yield = YIELDS_METRICS, .recognises = recognises, .read = read_jsonl
};
