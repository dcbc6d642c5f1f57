// Packs a node's bytes into lines of text, and unpacks them.
#include "protocol/relay_lines.h"

// A byte that cannot stand in a line becomes ESCAPE, and then itself with the bit FLIP inverted.
enum {
	ESCAPE = 0xfd,
	FLIP = 0x40
};

// Returns how many of the bytes have fitted into `room`.
static size_t escape(struct buffer *out, size_t room, const char *bytes, size_t size)
{
	room = MIN(room, 2 * size);
	uint8_t *escaped = (uint8_t *)buffer_reserve(out, room);
	size_t taken = 0;
	size_t length = 0;
	while (taken < size && length + 2 <= room) {
		uint8_t byte = bytes[taken++];
		if (byte == '\n' || byte == '\0' || byte == ESCAPE) {
			escaped[length++] = ESCAPE;
			byte ^= FLIP;
		}
		escaped[length++] = byte;
	}
	buffer_commit(out, length);
	return taken;
}

void relay_lines_pack(struct buffer *out, size_t limit, const char *node, enum relay_kind kind,
		      const char *bytes, size_t size)
{
	size_t room = limit - strlen(node) - strlen(" K\n");
	size_t done = 0;
	do {
		buffer_printf(out, "%s %c", node, kind);
		done += escape(out, room, bytes + done, size - done);
		buffer_append(out, "\n", 1);
	} while (done < size);
}

bool relay_lines_take(struct buffer *in, struct relay_line *ret)
{
	while (in->size) {
		char *start = in->memory + in->start;
		const char *end = memchr(start, '\n', in->size);
		if (!end)
			return false;
		buffer_consume(in, end + 1 - start);
		char *blank = memchr(start, ' ', end - start);
		if (!blank || blank + 1 == end)
			continue;
		*blank = '\0';
		*ret = (struct relay_line){ .node = start,
					    .kind = blank[1],
					    .escaped = blank + 2,
					    .escaped_size = end - (blank + 2) };
		return true;
	}
	return false;
}

void relay_lines_unescape(const struct relay_line *line, struct buffer *out)
{
	uint8_t *bytes = (uint8_t *)buffer_reserve(out, line->escaped_size);
	size_t size = 0;
	uint8_t flip = 0;
	for (size_t i = 0; i < line->escaped_size; i++) {
		uint8_t byte = line->escaped[i];
		if (byte == ESCAPE) {
			flip = FLIP;
		} else {
			bytes[size++] = byte ^ flip;
			flip = 0;
		}
	}
	buffer_commit(out, size);
}
