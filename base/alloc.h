// Allocation that cannot fail, and arrays that grow. Running out of memory ends the program, which
// the application and the stored data both survive.
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>

#include "base/cleanup.h"

#define PRINTF(text, first) __attribute__((format(printf, text, first)))
#define NONNULL_RESULT __attribute__((returns_nonnull))
#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

void *xcalloc(size_t count, size_t size) NONNULL_RESULT;
void *xrealloc(void *memory, size_t size) NONNULL_RESULT;
void *xmemdup(const void *memory, size_t size) NONNULL_RESULT;
char *xstrdup(const char *text) NONNULL_RESULT;
char *xstrndup(const char *text, size_t length) NONNULL_RESULT;
char *xasprintf(const char *format, ...) PRINTF(1, 2) NONNULL_RESULT;
char *xvasprintf(const char *format, va_list args) PRINTF(1, 0) NONNULL_RESULT;

// A heap copy of a compound literal: NEW(struct point, .x = 1).
#define NEW(type, ...) ((type *)xmemdup(&(type){ __VA_ARGS__ }, sizeof(type)))

// An array is a pointer and a count; its capacity is the next power of two.
void *array_make_room(void *items, size_t count, size_t item_size) NONNULL_RESULT;

// Appends a value, and gives a pointer to the new item.
#define array_push(items, count, ...)                                                              \
	({                                                                                         \
		typeof(*(items)) pushed_ = __VA_ARGS__;                                            \
		(items) = array_make_room(items, count, sizeof(pushed_));                          \
		(items)[count] = pushed_;                                                          \
		&(items)[(count)++];                                                               \
	})

// Removes the item at an index, keeping the order of the others.
#define array_remove(items, count, index)                                                          \
	((count)--,                                                                                \
	 memmove(&(items)[index], &(items)[(index) + 1], ((count) - (index)) * sizeof(*(items))))

#define array_each(item, items, count)                                                             \
	for (__auto_type item = (items); (item) && (item) < (items) + (count); (item)++)

void array_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *));

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
