// Errors as values.
#include "base/error.h"

struct error *error_new(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	struct error *err = NEW(struct error, .message = xvasprintf(format, args));
	va_end(args);
	return err;
}

struct error *error_os(int code, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	cleanup_free char *what = xvasprintf(format, args);
	va_end(args);
	struct error *err = error_new("%s: %s", what, strerror(code));
	err->code = code;
	return err;
}

struct error *error_wrap(struct error *err, const char *format, ...)
{
	if (!err)
		return NULL;
	va_list args;
	va_start(args, format);
	cleanup_free char *place = xvasprintf(format, args);
	va_end(args);
	cleanup_free char *cause = err->message;
	err->message = xasprintf("%s: %s", place, cause);
	return err;
}

struct error *error_at(struct error *err, size_t offset)
{
	if (err && !err->column)
		err->column = (int)offset + 1;
	return err;
}

struct error *error_first(struct error *first, struct error *second)
{
	if (!first)
		return second;
	error_free(second);
	return first;
}

void error_free(struct error *err)
{
	if (err)
		free(err->message);
	free(err);
}
