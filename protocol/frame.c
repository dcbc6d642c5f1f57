// Packs messages into bytes and unpacks them, and copies, compares and frees them.
#include "protocol/frame.h"

#include <endian.h>

static size_t append_packed(struct buffer *out, const void *message)
{
	char *room = buffer_reserve(out, protobuf_c_message_get_packed_size(message));
	size_t size = protobuf_c_message_pack(message, (uint8_t *)room);
	buffer_commit(out, size);
	return size;
}

void frame_pack(struct buffer *out, const Wire__Message *message)
{
	uint32_t length = htole32(wire__message__get_packed_size(message));
	buffer_append(out, &length, sizeof(length));
	append_packed(out, message);
}

size_t frame_size(const void *header)
{
	uint32_t length;
	memcpy(&length, header, sizeof(length));
	return FRAME_HEADER + (size_t)le32toh(length);
}

struct error *frame_unpack(struct buffer *in, Wire__Message **ret)
{
	*ret = NULL;
	if (in->size < FRAME_HEADER)
		return NULL;
	size_t length = frame_size(buffer_text(in)) - FRAME_HEADER;
	if (length > FRAME_LIMIT)
		return error_new("a message of %zu bytes is over the limit of %d", length,
				 FRAME_LIMIT);
	if (in->size < FRAME_HEADER + length)
		return NULL;
	*ret = wire__message__unpack(NULL, length, (const uint8_t *)buffer_text(in) + FRAME_HEADER);
	buffer_consume(in, FRAME_HEADER + length);
	if (!*ret)
		return error_new("a message is malformed");
	return NULL;
}

void *message_copy(const void *message)
{
	cleanup_buffer struct buffer bytes = { 0 };
	size_t size = append_packed(&bytes, message);
	return protobuf_c_message_unpack(((const ProtobufCMessage *)message)->descriptor, NULL,
					 size, (const uint8_t *)buffer_text(&bytes));
}

bool message_equal(const void *a, const void *b)
{
	if (!a || !b)
		return a == b;
	cleanup_buffer struct buffer first = { 0 };
	cleanup_buffer struct buffer second = { 0 };
	append_packed(&first, a);
	append_packed(&second, b);
	if (first.size != second.size)
		return false;
	return !memcmp(buffer_text(&first), buffer_text(&second), first.size);
}

void message_free(void *message)
{
	protobuf_c_message_free_unpacked(message, NULL);
}

void batch_add_reading(Wire__Batch *batch, uint32_t metric, int64_t time, int64_t span,
		       double value)
{
	array_push(batch->readings, batch->n_readings, metric);
	array_push(batch->readings, batch->n_readings, time);
	array_push(batch->readings, batch->n_readings, span);
	array_push(batch->values, batch->n_values, value);
}
