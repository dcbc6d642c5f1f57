// Reads spools back, a piece at a time.
#include "hostd/spool/reader.h"

#include "base/hash.h"
#include "hostd/spool/folder.h"

enum {
	PIECE_SIZE = 2 << 20
};

struct read_place {
	uint64_t stream;
	uint64_t wanted_after; // the position that the shell has asked for
	uint64_t sequence;     // of the message that ends at the offset
	off_t offset;
	UT_hash_handle hh;
};

static struct read_place *get_place(struct spool_reader *reader, uint64_t stream)
{
	struct read_place *place;
	HASH_FIND(hh, reader->places, &stream, sizeof(stream), place);
	if (!place) {
		place = NEW(struct read_place, .stream = stream);
		HASH_ADD(hh, reader->places, stream, sizeof(stream), place);
	}
	return place;
}

// Reads one packed message, and returns its sequence number. Returns 0 at the end of the file, and
// for bytes that are no whole message of the stream.
static uint64_t read_message(FILE *file, uint64_t stream, struct buffer *packed)
{
	char header[FRAME_HEADER];
	if (!fread(header, sizeof(header), 1, file))
		return 0;
	size_t size = frame_size(header) - sizeof(header);
	if (!size || size > FRAME_LIMIT)
		return 0;
	buffer_append(packed, header, sizeof(header));
	uint8_t *body = (uint8_t *)buffer_reserve(packed, size);
	if (!fread(body, size, 1, file))
		return 0;
	buffer_commit(packed, size);
	cleanup_message Wire__Message *message = wire__message__unpack(NULL, size, body);
	return message && message->stream == stream ? message->sequence : 0;
}

// A file is emptied when the shell has stored all of it, so the last offset may have become void.
static bool continues_at(FILE *file, const struct read_place *place)
{
	cleanup_buffer struct buffer packed = { 0 };
	if (place->sequence > place->wanted_after || fseeko(file, 0, SEEK_END))
		return false;
	if (ftello(file) == place->offset)
		return true;
	fseeko(file, place->offset, SEEK_SET);
	return read_message(file, place->stream, &packed) == place->sequence + 1;
}

static void read_file(const char *path, struct read_place *place, struct buffer *piece)
{
	cleanup_fclose FILE *file = fopen(path, "re");
	if (!file)
		return;
	if (!continues_at(file, place)) {
		place->offset = 0;
		place->sequence = 0;
	}
	fseeko(file, place->offset, SEEK_SET);
	while (piece->size < PIECE_SIZE) {
		cleanup_buffer struct buffer packed = { 0 };
		uint64_t sequence = read_message(file, place->stream, &packed);
		if (!sequence)
			return;
		// The shell can use nothing that comes after a gap.
		if (sequence > place->wanted_after + 1)
			return;
		place->sequence = sequence;
		place->offset += (off_t)packed.size;
		if (sequence > place->wanted_after) {
			buffer_append(piece, buffer_text(&packed), packed.size);
			place->wanted_after = sequence;
		}
	}
}

bool spool_read(struct spool_reader *reader, const char *folder, const char *node,
		const Wire__Fetch *request, struct buffer *out)
{
	hash_each(place, reader->places)
		place->wanted_after = 0;
	array_each(position, request->positions, request->n_positions)
		get_place(reader, (*position)->stream)->wanted_after = (*position)->sequence;

	cleanup_buffer struct buffer piece = { 0 };
	cleanup_strings struct strings paths = spool_folder_list(folder, node);
	for (size_t i = 0; i < paths.count && piece.size < PIECE_SIZE; i++) {
		const char *path = paths.items[i];
		read_file(path, get_place(reader, spool_folder_stream_of(path)), &piece);
	}
	buffer_append(out, buffer_text(&piece), piece.size);
	return piece.size >= PIECE_SIZE;
}

void spool_reader_clear(struct spool_reader *reader)
{
	hash_free(reader->places, free);
}
