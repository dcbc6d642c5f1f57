// Allocation that cannot fail.
#include "base/alloc.h"

static void *checked(void *memory)
{
	if (!memory) {
		fputs("expsh: out of memory\n", stderr);
		abort();
	}
	return memory;
}

void *xcalloc(size_t count, size_t size)
{
	return checked(calloc(count ?: 1, size ?: 1));
}

void *xrealloc(void *memory, size_t size)
{
	return checked(realloc(memory, size ?: 1));
}

void *xmemdup(const void *memory, size_t size)
{
	void *copy = xrealloc(NULL, size);
	if (size)
		memcpy(copy, memory, size);
	return copy;
}

char *xstrdup(const char *text)
{
	return checked(strdup(text));
}

char *xstrndup(const char *text, size_t length)
{
	return checked(strndup(text, length));
}

char *xvasprintf(const char *format, va_list args)
{
	char *text;
	if (vasprintf(&text, format, args) < 0)
		text = NULL;
	return checked(text);
}

char *xasprintf(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	char *text = xvasprintf(format, args);
	va_end(args);
	return text;
}

void *array_make_room(void *items, size_t count, size_t item_size)
{
	// An array is full when its count is 0 or a power of two.
	bool is_full = (count & (count - 1)) == 0;
	if (!is_full)
		return items;
	return xrealloc(items, MAX(2 * count, 1) * item_size);
}

void array_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
	if (count > 1)
		qsort(items, count, size, compare);
}
