// Finds a process's CPython interpreter, and how its structs are laid out.
#pragma once

#include "hostd/runtime/python.h"
#include "hostd/symbols/space.h"
#include "protocol/frame.h"

struct code_range {
	uint64_t begin, end;
};

struct python {
	struct python_layout layout; // zeroed unless an interpreter is known
	const struct object *object;
	uint64_t bias;
	struct code_range *loop; // the parts of the function that runs bytecode, as in the file
	size_t loop_parts;
	struct known_code *codes; // of names.c
	uint64_t seen_changes;	  // of the space
	int64_t review_at;	  // while there are several interpreters, and none has a thread
};

// Returns NULL unless the process has an interpreter that can be read. One that cannot is warned
// of.
struct python *python_of(struct space *space);
// Returns the layout, as the tracer takes it; or no bytes.
ProtobufCBinaryData python_layout_bytes(struct space *space);
bool python_is_in_loop(const struct python *python, uint64_t address);
// Whether a thread that waits on the futex at this address waits for the GIL.
bool python_is_gil(const struct python *python, uint64_t futex);
