// How numbers and texts are written.
#include "hostd/inspect/spelling.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

json_t *spelling_integer(int64_t number, bool is_signed, struct buffer *text)
{
	char digits[24];
	snprintf(digits, sizeof(digits), is_signed ? "%" PRId64 : "%" PRIu64, number);
	buffer_printf(text, "%s", digits);
	return is_signed || number >= 0 ? json_integer(number) : json_string(digits);
}

json_t *spelling_real(double number, bool is_float, struct buffer *text)
{
	if (!isfinite(number)) {
		const char *word = number > 0 ? "inf" : "-inf";
		if (isnan(number))
			word = "nan";
		buffer_printf(text, "%s", word);
		return json_string(word);
	}
	char digits[32];
	for (int count = is_float ? FLT_DIG : DBL_DIG; count <= DBL_DECIMAL_DIG; count++) {
		snprintf(digits, sizeof(digits), "%.*g", count, number);
		if (is_float ? strtof(digits, NULL) == (float)number
			     : strtod(digits, NULL) == number)
			break;
	}
	buffer_printf(text, "%s", digits);
	return json_real(strtod(digits, NULL));
}

static void escape(const char *characters, size_t length, bool is_utf8, struct buffer *text)
{
	for (size_t i = 0; i < length; i++) {
		unsigned char byte = characters[i];
		if (byte == '"' || byte == '\\')
			buffer_printf(text, "\\%c", byte);
		else if (byte == '\n')
			buffer_printf(text, "\\n");
		else if (byte == '\t')
			buffer_printf(text, "\\t");
		else if (byte < ' ' || byte == 0x7f || (byte > 0x7f && !is_utf8))
			buffer_printf(text, "\\%03o", byte);
		else
			buffer_append(text, &byte, 1);
	}
}

void spelling_quote(const char *characters, size_t length, struct buffer *text)
{
	json_t *as_utf8 = json_stringn(characters, length);
	buffer_printf(text, "\"");
	escape(characters, length, as_utf8 != NULL, text);
	buffer_printf(text, "\"");
	json_decref(as_utf8);
}

json_t *spelling_json_text(const char *characters, size_t length)
{
	json_t *json = json_stringn(characters, length);
	if (json)
		return json;
	cleanup_buffer struct buffer escaped = { 0 };
	escape(characters, length, false, &escaped);
	return json_string(buffer_text(&escaped));
}
