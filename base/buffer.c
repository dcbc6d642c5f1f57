// A run of bytes that grows at its end and is consumed from its start.
#include "base/buffer.h"

#include <errno.h>

enum {
	READ_SIZE = 65536
};

char *buffer_reserve(struct buffer *buffer, size_t size)
{
	if (buffer->start + buffer->size + size >= buffer->capacity) {
		if (buffer->start)
			memmove(buffer->memory, buffer->memory + buffer->start, buffer->size);
		buffer->start = 0;
		buffer->capacity = MAX(buffer->capacity, 2 * buffer->size + size + 1);
		buffer->memory = xrealloc(buffer->memory, buffer->capacity);
	}
	return buffer->memory + buffer->start + buffer->size;
}

void buffer_commit(struct buffer *buffer, size_t size)
{
	buffer->size += size;
	buffer->memory[buffer->start + buffer->size] = '\0';
}

void buffer_append(struct buffer *buffer, const void *bytes, size_t size)
{
	if (!size)
		return;
	memcpy(buffer_reserve(buffer, size), bytes, size);
	buffer_commit(buffer, size);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	cleanup_free char *text = xvasprintf(format, args);
	va_end(args);
	buffer_append(buffer, text, strlen(text));
}

void buffer_join(struct buffer *buffer, const char *separator, const char *text)
{
	buffer_printf(buffer, "%s%s", buffer->size ? separator : "", text);
}

ssize_t buffer_read(struct buffer *buffer, int fd)
{
	ssize_t got = TEMP_FAILURE_RETRY(read(fd, buffer_reserve(buffer, READ_SIZE), READ_SIZE));
	buffer_commit(buffer, got > 0 ? (size_t)got : 0);
	return got;
}

void buffer_consume(struct buffer *buffer, size_t size)
{
	buffer->start += size;
	buffer->size -= size;
}

char *buffer_take(struct buffer *buffer)
{
	char *text = xmemdup(buffer_text(buffer), buffer->size + 1);
	buffer_clear(buffer);
	return text;
}

void buffer_clear(struct buffer *buffer)
{
	free(buffer->memory);
	*buffer = (struct buffer){ 0 };
}
