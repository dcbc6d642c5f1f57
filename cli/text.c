// Text from applications and hosts, made fit for a terminal or for JSON.
#include "cli/text.h"

#include <limits.h>
#include <locale.h>
#include <wchar.h>

#include "base/buffer.h"

enum {
	LAST_CHARACTER = 0x10ffff
};

struct character {
	size_t size; // 0 for a byte that is no UTF-8
	int width;   // -1 for a control character
};

// Views are made in other threads too.
static locale_t utf8(void)
{
	static _Atomic(locale_t) locale;
	if (!locale)
		locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
	return locale;
}

static struct character next_character(const char *text)
{
	if (*text >= ' ' && *text <= '~')
		return (struct character){ 1, 1 };
	locale_t before = uselocale(utf8());
	wchar_t wide = 0;
	size_t size = mbrtowc(&wide, text, strnlen(text, MB_LEN_MAX), &(mbstate_t){ 0 });
	struct character character = { size > MB_LEN_MAX || wide > LAST_CHARACTER ? 0 : size,
				       wcwidth(wide) };
	uselocale(before);
	return character;
}

static char *escape(const char *text, bool keep_controls, bool keep_newlines)
{
	struct buffer fit = { 0 };
	while (*text) {
		struct character character = next_character(text);
		if (character.size &&
		    (character.width >= 0 || keep_controls || (keep_newlines && *text == '\n'))) {
			buffer_append(&fit, text, character.size);
			text += character.size;
		} else {
			buffer_printf(&fit, "\\x%02x", (unsigned char)*text++);
		}
	}
	return buffer_take(&fit);
}

char *text_for_terminal(const char *text, bool keep_newlines)
{
	return escape(text, false, keep_newlines);
}

json_t *text_to_json(const char *text)
{
	cleanup_free char *valid = text ? escape(text, true, true) : NULL;
	return valid ? json_string(valid) : json_null();
}

json_t *texts_to_json(const struct strings *texts)
{
	json_t *array = json_array();
	array_each(text, texts->items, texts->count)
		json_array_append_new(array, text_to_json(*text));
	return array;
}

static size_t measure(const char *text, size_t most_columns, size_t *bytes)
{
	size_t columns = 0;
	for (*bytes = 0; text[*bytes];) {
		struct character character = next_character(text + *bytes);
		size_t width = character.size && character.width >= 0 ? (size_t)character.width : 1;
		if (columns + width > most_columns)
			break;
		columns += width;
		*bytes += character.size ?: 1;
	}
	return columns;
}

size_t text_width(const char *text)
{
	return measure(text, SIZE_MAX, &(size_t){ 0 });
}

size_t text_fit(const char *text, size_t columns)
{
	size_t bytes;
	measure(text, columns, &bytes);
	return bytes;
}
