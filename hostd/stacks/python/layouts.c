// The layouts of CPython's structs. From 3.13 on the interpreter publishes them. For earlier
// versions there are tables, which are taken only if the sizes of two types agree.
#include "hostd/stacks/python/layouts.h"

#include "hostd/kernel/memory.h"

#define SUPPORTED "expsh reads CPython 3.8 to 3.14"
#define COOKIE "xdebugpy"

enum {
	TYPE_SIZE_AT = 32, // tp_basicsize
	PUBLISHED_WORDS = 96,
	PUBLISHED_VERSION = 1,
	PUBLISHED_FREE_THREADING = 2,
};

#define TEXTS_UP_TO_3_11                                                                           \
	.text_length = 16, .text_flags = 32, .text_kind_bit = 2, .ascii_header = 48,               \
	.text_header = 72, .object_size = 16, .bytes_header = 32

// `interpreters` is here the offset within _PyRuntime. 3.8 is laid out as 3.9 is.
static const struct table {
	uint64_t code_size, frame_size;
	struct python_layout layout;
} tables[] = {
	// clang-format off
	{ 176, 368, { .minor = 9, .interpreters = 32, .interpreter_threads = 8,
		      .thread_next = 8, .thread_interpreter = 16, .thread_frame = 24, .thread_id = 176,
		      .frame_previous = 24, .frame_code = 32, .frame_instruction = 104,
		      .code_first_line = 40, .code_file = 104, .code_name = 112, .code_lines = 120,
		      TEXTS_UP_TO_3_11 } },
	{ 176, 360, { .minor = 10, .interpreters = 32, .interpreter_threads = 8,
		      .thread_next = 8, .thread_interpreter = 16, .thread_frame = 24, .thread_id = 176,
		      .frame_previous = 24, .frame_code = 32, .frame_instruction = 96,
		      .code_first_line = 40, .code_file = 104, .code_name = 112, .code_lines = 120,
		      TEXTS_UP_TO_3_11 } },
	{ 184, 120, { .minor = 11, .interpreters = 40, .interpreter_threads = 16,
		      .thread_next = 8, .thread_interpreter = 16, .thread_frame = 56, .thread_id = 152,
		      .cframe_frame = 8,
		      .frame_code = 32, .frame_previous = 48, .frame_instruction = 56, .frame_entry = 68,
		      .code_first_line = 72, .code_file = 112, .code_name = 128, .code_lines = 136,
		      .code_instructions = 184,
		      TEXTS_UP_TO_3_11 } },
	{ 192, 120, { .minor = 12, .interpreters = 40, .interpreter_threads = 72,
		      .thread_next = 8, .thread_interpreter = 16, .thread_frame = 56, .thread_id = 136,
		      .frame_previous = 8, .frame_instruction = 56, .frame_entry = 70,
		      .code_first_line = 68, .code_file = 112, .code_name = 128, .code_lines = 136,
		      .code_instructions = 192,
		      .text_length = 16, .text_flags = 32, .text_kind_bit = 2, .ascii_header = 40,
		      .text_header = 56, .object_size = 16, .bytes_header = 32 } },
	// clang-format on
};

// Which word of _Py_DebugOffsets has each field, in 3.13 and in 3.14.
#define PUBLISHED(field, ...)                                                                      \
	{                                                                                          \
		offsetof(struct python_layout, field),                                             \
		{                                                                                  \
			__VA_ARGS__                                                                \
		}                                                                                  \
	}
static const struct published_field {
	size_t offset;
	uint8_t words[2];
} published_fields[] = {
	PUBLISHED(interpreter_next, 8, 8),     PUBLISHED(interpreter_threads, 9, 9),
	PUBLISHED(thread_previous, 20, 23),    PUBLISHED(thread_next, 21, 24),
	PUBLISHED(thread_interpreter, 22, 25), PUBLISHED(thread_frame, 23, 26),
	PUBLISHED(thread_id, 24, 27),	       PUBLISHED(frame_previous, 29, 32),
	PUBLISHED(frame_code, 30, 33),	       PUBLISHED(frame_instruction, 31, 34),
	PUBLISHED(frame_entry, 33, 36),	       PUBLISHED(code_file, 35, 40),
	PUBLISHED(code_name, 37, 42),	       PUBLISHED(code_lines, 38, 43),
	PUBLISHED(code_first_line, 39, 44),    PUBLISHED(code_instructions, 43, 48),
	PUBLISHED(object_size, 65, 75),	       PUBLISHED(bytes_header, 66, 76),
	PUBLISHED(text_flags, 68, 78),	       PUBLISHED(text_length, 69, 79),
	PUBLISHED(ascii_header, 70, 80),
};

enum {
	PUBLISHED_INTERPRETERS = 5,
	PUBLISHED_FRAME_COPY = 38,
	PUBLISHED_CODE_COPIES = 49,
	TEXT_HEADER_BEYOND_ASCII = 16,
};

// A version is as in PY_VERSION_HEX.
static unsigned minor_of(uint64_t version)
{
	return version >> 16 & 0xff;
}

// Reading a struct ends with its last field that is needed, which these layouts agree on.
static bool is_plausible(const struct python_layout *layout)
{
	return layout->thread_frame < layout->thread_id &&
	       layout->thread_id < PYTHON_LARGEST_STRUCT &&
	       layout->frame_instruction < layout->frame_entry &&
	       layout->frame_entry < PYTHON_LARGEST_STRUCT &&
	       layout->code_file < layout->code_name && layout->code_name < layout->code_lines &&
	       layout->code_lines < layout->code_instructions &&
	       layout->code_instructions < PYTHON_LARGEST_STRUCT &&
	       layout->text_length < layout->text_flags &&
	       layout->text_flags < layout->ascii_header;
}

static struct error *take_published(const uint64_t words[PUBLISHED_WORDS],
				    struct python_layout *ret)
{
	unsigned minor = minor_of(words[PUBLISHED_VERSION]);
	if (minor != 13 && minor != 14)
		return error_new("it is Python 3.%u, and " SUPPORTED, minor);
	*ret = (struct python_layout){ .minor = minor,
				       .interpreters = words[PUBLISHED_INTERPRETERS],
				       .text_kind_bit = 2 };
	array_each(field, published_fields, LENGTH(published_fields)) {
		uint16_t offset = words[field->words[minor - 13]];
		memcpy((char *)ret + field->offset, &offset, sizeof(offset));
	}
	ret->text_header = ret->ascii_header + TEXT_HEADER_BEYOND_ASCII;
	if (minor == 14 && words[PUBLISHED_FREE_THREADING]) {
		ret->frame_copy = words[PUBLISHED_FRAME_COPY];
		ret->code_copies = words[PUBLISHED_CODE_COPIES];
		ret->text_kind_bit = 8;
	}
	if (!is_plausible(ret))
		return error_new("this build of Python 3.%u publishes an unknown layout", minor);
	return NULL;
}

static uint64_t read_word(pid_t tid, const struct region *region, uint64_t symbol, uint64_t offset)
{
	uint64_t word = 0;
	if (symbol)
		memory_read(tid, region->bias + symbol + offset, &word, sizeof(word));
	return word;
}

static struct error *take_table(pid_t tid, const struct region *region, struct python_layout *ret)
{
	const struct cpython_symbols *symbols = &region->object->cpython;
	unsigned minor = minor_of(read_word(tid, region, symbols->version, 0)); // 0 before 3.11
	uint64_t code_size = read_word(tid, region, symbols->code_type, TYPE_SIZE_AT);
	uint64_t frame_size = read_word(tid, region, symbols->frame_type, TYPE_SIZE_AT);
	array_each(table, tables, LENGTH(tables)) {
		bool is_of_version =
			minor ? minor == table->layout.minor : table->layout.minor < 11;
		if (is_of_version && table->code_size == code_size &&
		    table->frame_size == frame_size) {
			*ret = table->layout;
			return NULL;
		}
	}
	if (minor)
		return error_new("this build of Python 3.%u has an unknown layout", minor);
	return error_new("it is a Python before 3.8, or an unusual build, and " SUPPORTED);
}

struct error *python_layout_find(pid_t tid, const struct region *region, struct python_layout *ret)
{
	const struct cpython_symbols *symbols = &region->object->cpython;
	if (!symbols->runtime || !symbols->loop)
		return error_new("it is a Python before 3.8, or its symbols are stripped");
	uint64_t words[PUBLISHED_WORDS] = { 0 };
	memory_read(tid, region->bias + symbols->runtime, words, sizeof(words));
	if (!memcmp(words, COOKIE, strlen(COOKIE)))
		TRY(take_published(words, ret));
	else
		TRY(take_table(tid, region, ret));
	ret->interpreters += region->bias + symbols->runtime;
	return NULL;
}
