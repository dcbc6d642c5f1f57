// Finds a file's format, and the order of its days, months and years, and reads it.
#include "cli/import/formats.h"

#include "base/clock.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define DAY (24 * 3600 * SECOND)
enum {
	// A format is recognised by this many bytes at the start of the file.
	SAMPLE_SIZE = 256 << 10
};

// In the order in which they are tried.
static const struct import_format *const formats[] = { &import_backtraces, &import_iostat,
						       &import_jsonl,	   &import_csv,
						       &import_folded,	   &import_log };

// Copies the whole lines within the file's first `most` bytes, without a byte order mark, and with
// \n for every kind of line end.
static char *copy_text(const struct import *import, size_t most)
{
	const char *start = import->text;
	if (starts_with(start, BYTE_ORDER_MARK))
		start += strlen(BYTE_ORDER_MARK);
	char *text = xstrndup(start, most);
	char *to = text;
	for (const char *from = text; *from; from++) {
		if (*from != '\r')
			*to++ = *from;
		else if (from[1] != '\n')
			*to++ = '\n';
	}
	*to = '\0';
	char *cut = import->size > most ? strrchr(text, '\n') : NULL;
	if (cut)
		*cut = '\0';
	return text;
}

static bool has_format(const struct import *import, const struct import_format *format)
{
	if (import->format_name)
		return !strcasecmp(import->format_name, format->name);
	if (import->options.match)
		return format == &import_log;
	cleanup_free char *text = copy_text(import, SAMPLE_SIZE);
	cleanup_parsed_file struct parsed_file parsed_file;
	parsed_file_begin(&parsed_file, &import->options, text);
	return format->recognises(&parsed_file);
}

static struct error *choose_format(struct import *import)
{
	cleanup_strings struct strings names = { 0 };
	array_each(format, formats, LENGTH(formats)) {
		import->format = *format;
		if (has_format(import, *format))
			return NULL;
		strings_add(&names, (*format)->name);
	}
	cleanup_free char *all = strings_join(&names, ", ");
	if (import->format_name)
		return error_new("there is no format '%s'\n  There are: %s.", import->format_name,
				 all);
	return error_new("it has neither times nor stacks that expsh can tell\n  Name its format "
			 "with -F: %s. For a table, name its column of times with time=NAME.",
			 all);
}

static struct error *read_in_order(const struct import *import, enum date_order order,
				   struct parsed_file *ret)
{
	cleanup_free char *text = copy_text(import, import->size);
	parsed_file_begin(ret, &import->options, text);
	ret->options.dates.order = order;
	TRY(import->format->read(ret));
	if (*import->options.cancelled)
		return error_new("interrupted");
	if (!ret->count)
		return error_new("as %s, it has no data", import->format->name);
	return NULL;
}

static void replace_parsed_file(struct parsed_file *parsed_file, struct parsed_file *other)
{
	parsed_file_clear(parsed_file);
	*parsed_file = *other;
	*other = (struct parsed_file){ 0 };
}

// The file has been read with the month first, with *err as the result. Reads it with the day first
// too, and keeps the reading that works, or that gets further. Returns false if both work.
static bool settle_day_and_month(struct import *import, struct error **err)
{
	cleanup_parsed_file struct parsed_file other = { 0 };
	cleanup_error struct error *other_err = read_in_order(import, ORDER_DAY_FIRST, &other);
	if (!*err && !other_err)
		return false;
	if (!other_err || (*err && other.line > import->parsed_file.line)) {
		replace_parsed_file(&import->parsed_file, &other);
		error_free(*err);
		*err = take_ptr(other_err);
	}
	return true;
}

// Of two readings of dates such as 25-03-18, the wrong one makes a year of each day. Within one
// day, only the time at which the file was written can tell.
static bool is_year_first_likelier(const struct parsed_file *year_first,
				   const struct parsed_file *year_last)
{
	int64_t span = year_first->last - year_first->first;
	int64_t other_span = year_last->last - year_last->first;
	if (llabs(span - other_span) > DAY)
		return span < other_span;
	int64_t written = year_first->options.dates.written;
	if (year_first->last == year_last->last || year_first->last > written + DAY)
		return false;
	return year_last->last > written + DAY || year_first->last > written - 7 * DAY;
}

// The file has been read with its two-digit years last, with *err as the result. Reads it with the
// year first too, and keeps the likelier reading.
static void settle_year(struct import *import, struct error **err)
{
	cleanup_parsed_file struct parsed_file other = { 0 };
	cleanup_error struct error *other_err = read_in_order(import, ORDER_YEAR_FIRST, &other);
	if (other_err && !(*err && other.line > import->parsed_file.line))
		return;
	if (!*err && !is_year_first_likelier(&other, &import->parsed_file)) {
		strings_add(&import->parsed_file.remarks,
			    "its dates have two-digit years, which are taken "
			    "to come last; dates=ymd says otherwise");
		return;
	}
	replace_parsed_file(&import->parsed_file, &other);
	strings_add(&import->parsed_file.remarks,
		    "its dates have two-digit years, which are taken to come "
		    "first; dates=dmy or dates=mdy says otherwise");
	error_free(*err);
	*err = take_ptr(other_err);
}

struct error *import_read(struct import *import)
{
	if (strlen(import->text) != import->size)
		return error_new("it is not text in UTF-8: it has zero bytes\n  Unpack it, or save "
				 "it as UTF-8.");
	TRY(choose_format(import));
	struct error *err =
		read_in_order(import, import->options.dates.order, &import->parsed_file);
	if (import->knows_order)
		return err;
	const struct dates *dates = &import->parsed_file.options.dates;
	if (dates->used_order && !settle_day_and_month(import, &err))
		return error_new("its dates could have the day first, or the month\n  Say which, "
				 "with dates=dmy or dates=mdy%s.",
				 dates->used_short_year ? "; or dates=ymd if the year is first"
							: "");
	if (dates->used_short_year)
		settle_year(import, &err);
	return err;
}
