// Text from applications and hosts, made fit for a terminal or for JSON.
#include "cli/common/text.h"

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
	wchar_t code;
};

enum escaping {
	ESCAPE_INVALID,	 // bytes that are no UTF-8
	ESCAPE_CONTROLS, // those, and control characters
	ESCAPE_INVISIBLE // those, and invisible characters
};

// The variable is atomic because worker threads also format text.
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
		return (struct character){ 1, 1, *text };
	locale_t before = uselocale(utf8());
	wchar_t wide = 0;
	size_t size = mbrtowc(&wide, text, strnlen(text, MB_LEN_MAX), &(mbstate_t){ 0 });
	struct character character = { .size = size, .width = wcwidth(wide), .code = wide };
	if (size > MB_LEN_MAX || wide > LAST_CHARACTER)
		character.size = 0;
	uselocale(before);
	return character;
}

// Whether the character changes the order of what follows it, or has no glyph. The joiners and
// variation selectors are left out, as scripts and emoji need them.
static bool is_invisible(wchar_t code)
{
	static const struct range {
		wchar_t first, last;
	} ranges[] = {
		{ 0x061c, 0x061c },   // Arabic letter mark
		{ 0x180e, 0x180e },   // Mongolian vowel separator
		{ 0x200b, 0x200b },   // zero width space
		{ 0x200e, 0x200f },   // marks of direction
		{ 0x2028, 0x202e },   // line and paragraph separators, embeddings and overrides
		{ 0x2060, 0x206f },   // word joiner, invisible operators and isolates
		{ 0xfeff, 0xfeff },   // byte order mark
		{ 0xfff9, 0xfffb },   // interlinear annotation
		{ 0xe0000, 0xe007f }, // tags
	};
	array_each(range, ranges, LENGTH(ranges))
		if (code >= range->first && code <= range->last)
			return true;
	return false;
}

static char *escape(const char *text, enum escaping escaping, bool keep_newlines)
{
	struct buffer fit = { 0 };
	while (*text) {
		struct character character = next_character(text);
		bool is_control = character.width < 0 && !(keep_newlines && *text == '\n');
		if (character.size > 1 && escaping == ESCAPE_INVISIBLE &&
		    is_invisible(character.code)) {
			buffer_printf(&fit, character.code > 0xffff ? "\\U%08x" : "\\u%04x",
				      (unsigned)character.code);
			text += character.size;
		} else if (character.size && (!is_control || escaping == ESCAPE_INVALID)) {
			buffer_append(&fit, text, character.size);
			text += character.size;
		} else {
			buffer_printf(&fit, "\\x%02x", (unsigned char)*text++);
		}
	}
	return buffer_take(&fit);
}

char *text_for_file(const char *text, bool keep_newlines)
{
	return escape(text, ESCAPE_CONTROLS, keep_newlines);
}

char *text_for_terminal(const char *text, bool keep_newlines)
{
	return escape(text, ESCAPE_INVISIBLE, keep_newlines);
}

json_t *text_to_json(const char *text)
{
	if (!text)
		return json_null();
	cleanup_free char *valid = escape(text, ESCAPE_INVALID, true);
	return json_string(valid);
}

json_t *texts_to_json(const struct strings *texts)
{
	json_t *array = json_array();
	array_each(text, texts->items, texts->count)
		json_array_append_new(array, text_to_json(*text));
	return array;
}

// Returns the width of the longest start of the text that fits, and gives that start's size.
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

json_t *text_parse_json(const char *text)
{
	return json_loads(text, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL) ?: json_null();
}
