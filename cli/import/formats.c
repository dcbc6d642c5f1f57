// Finds a file's format, and the order of its days and months, and reads it.
#include "cli/import/formats.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
enum {
	GLANCE = 256 << 10
};

// In the order in which they are tried.
static const struct import_format *const formats[] = { &import_backtraces, &import_iostat,
						       &import_jsonl,	   &import_csv,
						       &import_folded,	   &import_log };

static char *copy_text(const struct import *import, size_t most)
{
	const char *from =
		import->text +
		(starts_with(import->text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
	char *text = xstrndup(from, most), *to = text;
	for (from = text; *from; from++)
		if (*from != '\r' || from[1] != '\n')
			*to++ = (char)(*from == '\r' ? '\n' : *from);
	*to = '\0';
	char *cut = import->size > most ? strrchr(text, '\n') : NULL;
	if (cut)
		*cut = '\0';
	return text;
}

static bool is_meant(const struct import *import, const struct import_format *format)
{
	if (import->format_name || import->options.match)
		return !strcasecmp(import->format_name ?: import_log.name, format->name);
	cleanup_free char *text = copy_text(import, GLANCE);
	cleanup_haul struct haul haul;
	haul_begin(&haul, &import->options, text);
	return format->recognises(&haul);
}

static struct error *choose_format(struct import *import)
{
	cleanup_strings struct strings names = { 0 };
	array_each(format, formats, LENGTH(formats)) {
		if (is_meant(import, import->format = *format))
			return NULL;
		strings_add(&names, (*format)->name);
	}
	cleanup_free char *all = strings_join(&names, ", ");
	return import->format_name ? error_new("there is no format '%s'\n  There are: %s.",
					       import->format_name, all)
				   : error_new("it has neither times nor stacks that expsh can "
					       "tell\n  Name its format with -F: %s. For a table, "
					       "name its column of times with time=NAME.",
					       all);
}

static struct error *read_in_order(const struct import *import, enum date_order order,
				   struct haul *ret)
{
	cleanup_free char *text = copy_text(import, import->size);
	haul_begin(ret, &import->options, text);
	ret->options.dates.order = order;
	TRY(import->format->read(ret));
	if (*import->options.cancelled)
		return error_new("interrupted");
	return ret->count ? NULL : error_new("as %s, it has no data", import->format->name);
}

struct error *import_read(struct import *import)
{
	if (strlen(import->text) != import->size)
		return error_new("it is not text in UTF-8: it has zero bytes\n  Unpack it, or save "
				 "it as UTF-8.");
	TRY(choose_format(import));
	struct haul *haul = &import->haul;
	cleanup_error struct error *err = read_in_order(import, import->options.dates.order, haul);
	if (import->knows_order || !haul->options.dates.used_order)
		return take_ptr(err);

	cleanup_haul struct haul other = { 0 };
	cleanup_error struct error *other_err = read_in_order(import, ORDER_DAY_FIRST, &other);
	if (!err && !other_err)
		return error_new("its dates could have the day first, or the month\n  Say which, "
				 "with dates=dmy or dates=mdy.");
	if (!other_err || (err && other.line > haul->line)) {
		haul_clear(haul);
		*haul = other;
		other = (struct haul){ 0 };
		return take_ptr(other_err);
	}
	return take_ptr(err);
}
