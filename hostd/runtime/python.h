// Copies a thread's Python frames, which lie on the heap and not in its stack. The thread must
// stand still meanwhile: it is in a hook, or the tracer has stopped it, or it waits in the kernel.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum {
	PYTHON_MOST_FRAMES = 1024,
	PYTHON_SCRATCH_BYTES = 384,
	PYTHON_LARGEST_STRUCT = 256, // as far as it is read
};

// Where an interpreter keeps things. All but the first two are offsets within its structs.
struct python_layout {
	uint64_t interpreters; // the address of the pointer to the first; 0 if there is no Python
	uint16_t minor;	       // of the version
	uint16_t interpreter_next, interpreter_threads;
	uint16_t thread_previous, thread_next, thread_interpreter, thread_id;
	uint16_t thread_frame, cframe_frame; // 3.11 and 3.12 point to the frame by way of a cframe
	uint16_t frame_previous, frame_code, frame_instruction;
	uint16_t frame_entry; // 3.11's flag is_entry, and the owner in later versions
	uint16_t code_name, code_file, code_lines, code_first_line, code_instructions;
	uint16_t frame_copy, code_copies; // with free threading, threads run copies of the bytecode
	uint16_t text_length, text_flags, ascii_header, text_header;
	uint16_t text_kind_bit; // among the flags
	uint16_t object_size, bytes_header;
};

// A copy has these from the innermost outward, and ends with one whose `code` is 0.
struct python_frame {
	uint64_t code;
	uint64_t fingerprint; // tells the code object from a later one at its address
	int32_t position;     // in its bytecode, in bytes; in the last one, an enum python_ending
	uint32_t is_entry;    // a call of the interpreter's loop has begun with this frame
};

enum python_ending {
	PYTHON_WHOLE,
	PYTHON_CUT,  // there are more frames than the limit
	PYTHON_TORN, // the frames did not fit together, and none is given
};

// Kept for a thread from one copy to the next. It begins zeroed.
struct python_memo {
	uint64_t thread_state;
	uint8_t scratch[PYTHON_SCRATCH_BYTES];
};

struct python_reader {
	const struct python_layout *layout;
	size_t (*read)(pid_t tid, uint64_t address, void *bytes, size_t size);
	pid_t tid;
	struct python_memo *memo;
};

// `descriptor` is any address in the thread's pthread struct, such as its thread pointer. `ret`
// needs room for PYTHON_COPY_BYTES. Returns how many bytes it has got.
size_t python_copy_frames(const struct python_reader *reader, uint64_t descriptor, void *ret);
#define PYTHON_COPY_BYTES ((PYTHON_MOST_FRAMES + 1) * sizeof(struct python_frame))

struct python_code {
	uint64_t address;
	uint64_t name, file, lines; // objects
	uint64_t copies;
	int32_t first_line;
	uint64_t file_hash, fingerprint;
};

// *code must be zeroed, or be the result of the call before while the thread has stood still.
bool python_read_code(const struct python_reader *reader, uint64_t address,
		      struct python_code *code);

struct python_text {
	uint64_t characters; // their address
	uint64_t length;
	unsigned width; // of a character, in bytes
};

// Returns false if the address is not that of a plain str.
bool python_open_text(const struct python_reader *reader, uint64_t address,
		      struct python_text *ret);
