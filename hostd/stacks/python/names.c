// The function, file and line of a Python frame. Each code object is read once.
#include "hostd/stacks/python/names.h"

#include "base/buffer.h"
#include "hostd/kernel/memory.h"
#include "hostd/stacks/python/line_table.h"

enum {
	MOST_CODES = 50000,
	LONGEST_TEXT = 4096, // in characters
	LARGEST_LINE_TABLE = 16 << 20,
};

struct known_code {
	struct code_key {
		uint64_t address, fingerprint;
	} key;
	struct python_place start;
	size_t lines_size;
	UT_hash_handle hh;
	uint8_t lines[];
};

// A lone surrogate is how Python keeps a byte of a file's name that is no UTF-8.
static void append_character(struct buffer *text, uint32_t character)
{
	bool is_raw_byte = character >= 0xdc80 && character <= 0xdcff;
	if (character < 0x80 || is_raw_byte) {
		buffer_printf(text, "%c", (char)character);
		return;
	}
	int more = 1 + (character >= 0x800) + (character >= 0x10000);
	buffer_printf(text, "%c", (char)(0xff80 >> more | character >> 6 * more));
	while (more--)
		buffer_printf(text, "%c", (char)(0x80 | (character >> 6 * more & 0x3f)));
}

// Returns NULL if the address is not that of a str.
static char *read_text(const struct python_reader *reader, uint64_t address)
{
	struct python_text text;
	if (!python_open_text(reader, address, &text))
		return NULL;
	size_t size = MIN(text.length, LONGEST_TEXT) * text.width;
	uint8_t bytes[LONGEST_TEXT * sizeof(uint32_t)];
	if (memory_read(reader->tid, text.characters, bytes, size) != size)
		return NULL;
	struct buffer utf8 = { 0 };
	for (size_t at = 0; at < size; at += text.width) {
		uint32_t character = 0;
		memcpy(&character, bytes + at, text.width);
		append_character(&utf8, character);
	}
	return buffer_take(&utf8);
}

static bool is_still_there(const struct python_reader *reader, const struct code_key *key,
			   struct python_code *ret)
{
	*ret = (struct python_code){ 0 };
	return python_read_code(reader, key->address, ret) && ret->fingerprint == key->fingerprint;
}

static struct known_code *read_code(struct space *space, pid_t tid, const struct code_key *key)
{
	const struct python_layout *layout = &space->python->layout;
	struct python_reader reader = { layout, memory_read, tid, &(struct python_memo){ 0 } };
	struct python_code code;
	if (!is_still_there(&reader, key, &code))
		return NULL;
	cleanup_free char *function = read_text(&reader, code.name);
	cleanup_free char *file = read_text(&reader, code.file);
	uint64_t size = 0;
	memory_read(tid, code.lines + layout->object_size, &size, sizeof(size));
	if (!function || !file || size > LARGEST_LINE_TABLE)
		return NULL;
	cleanup_free struct known_code *known = xcalloc(1, sizeof(*known) + size);
	known->lines_size = memory_read(tid, code.lines + layout->bytes_header, known->lines, size);
	if (!is_still_there(&reader, key, &code))
		return NULL;
	struct object *names = objects_python(space->objects);
	known->key = *key;
	known->start = (struct python_place){ object_keep_name(names, function),
					      object_keep_name(names, file), code.first_line };
	return take_ptr(known);
}

bool python_name_frame(struct space *space, pid_t tid, const struct python_frame *frame,
		       struct python_place *ret)
{
	struct python *python = space->python;
	struct code_key key = { frame->code, frame->fingerprint };
	struct known_code *known;
	HASH_FIND(hh, python->codes, &key, sizeof(key), known);
	if (!known) {
		known = read_code(space, tid, &key);
		if (!known)
			return false;
		if (HASH_COUNT(python->codes) == MOST_CODES)
			python_forget_names(python);
		HASH_ADD(hh, python->codes, key, sizeof(key), known);
	}
	*ret = known->start;
	int64_t offset = python_line_offset(python->layout.minor, known->lines, known->lines_size,
					    frame->position);
	ret->line = (int32_t)MAX(ret->line + offset, 0);
	return true;
}

void python_forget_names(struct python *python)
{
	hash_free(python->codes, free);
}
