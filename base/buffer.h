// A run of bytes that grows at its end and is consumed from its start. Always NUL-terminated.
#pragma once

#include "base/alloc.h"

struct buffer {
	char *memory;
	size_t start, size, capacity;
};

// Room for more bytes at the end, to be followed by buffer_commit.
char *buffer_reserve(struct buffer *buffer, size_t size);
void buffer_commit(struct buffer *buffer, size_t size);
void buffer_append(struct buffer *buffer, const void *bytes, size_t size);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF(2, 3);
// Appends the separator first, unless the buffer is empty.
void buffer_join(struct buffer *buffer, const char *separator, const char *text);
// One read(2) into the buffer, with its result.
ssize_t buffer_read(struct buffer *buffer, int fd);
void buffer_consume(struct buffer *buffer, size_t size);
// The bytes as a string that the caller owns. The buffer is left empty.
char *buffer_take(struct buffer *buffer) NONNULL_RESULT;
void buffer_clear(struct buffer *buffer);

static inline const char *buffer_text(const struct buffer *buffer)
{
	return buffer->memory ? buffer->memory + buffer->start : "";
}

#define cleanup_buffer __attribute__((cleanup(buffer_clear)))
