// JSON Lines: an object on each line. Objects over several lines, or in one array, do as well.
#include "cli/common/text.h"
#include "cli/import/formats.h"
#include "cli/import/sheet.h"

#define BLANKS " \t\n"

struct reader {
	struct sheet sheet;
	json_t *columns; // their places, by name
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

static void flatten(struct reader *reader, struct sheet_row *row, const char *name,
		    const json_t *value)
{
	const char *key;
	json_t *member;
	json_object_foreach((json_t *)value, key, member) {
		// MongoDB wraps its values: {"$date": "..."}.
		cleanup_free char *inner = xasprintf(
			"%s%s%s", name, *name && *key != '$' ? "." : "", *key == '$' ? "" : key);
		flatten(reader, row, inner, member);
	}
	for (size_t i = 0; i < json_array_size(value); i++) {
		cleanup_free char *inner = xasprintf("%s.%zu", name, i);
		flatten(reader, row, inner, json_array_get(value, i));
	}
	if (json_is_object(value) || json_is_array(value) || json_is_null(value))
		return;
	if (!json_object_get(reader->columns, name)) {
		json_object_set_new(reader->columns, name,
				    json_integer((json_int_t)reader->sheet.names.count));
		strings_add(&reader->sheet.names, name);
	}
	// A real has more than three decimals or an exponent, and so leaves no doubt about its
	// point.
	cleanup_free char *text =
		json_is_string(value) ? xstrdup(json_string_value(value))
		: json_is_real(value)
			? xasprintf(json_real_value(value) >= 1e9 && json_real_value(value) < 1e19
					    ? "%.6f"
					    : "%.17e",
				    json_real_value(value))
			: xasprintf("%" JSON_INTEGER_FORMAT,
				    json_integer_value(value) + json_is_true(value));
	sheet_add_cell(&reader->sheet, row,
		       json_integer_value(json_object_get(reader->columns, name)), text);
}

static struct error *take_objects(struct reader *reader, struct parsed_file *parsed_file)
{
	const char *text = parsed_file->rest, *end = strchr(text, '\0'), *counted = text;
	parsed_file->line = 1;
	for (json_error_t fault;
	     *(text = jsonl_find_object(text)) && !*parsed_file->options.cancelled;
	     text += fault.position) {
		for (; counted < text; counted++)
			parsed_file->line += *counted == '\n';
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
	}
	return NULL;
}

static struct error *read_jsonl(struct parsed_file *parsed_file)
{
	struct reader reader = { .columns = json_object() };
	sheet_init(&reader.sheet);
	struct error *err =
		take_objects(&reader, parsed_file) ?: sheet_read(&reader.sheet, parsed_file);
	sheet_clear(&reader.sheet);
	json_decref(reader.columns);
	return err;
}

const struct import_format import_jsonl = { "jsonl", YIELDS_METRICS, recognises, read_jsonl };
