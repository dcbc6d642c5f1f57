// The programs that hooks run. The agent compiles them, and the runtime interprets them. They are
// data, so a new probe needs no new code in the process.
#pragma once

#include <stdint.h>

// An operation works on a thread's row of 256 numbers. These are their indexes.
enum {
	VALUE_ARG0,
	VALUE_RESULT = 6,
	VALUE_CALLER,
	VALUE_DURATION,
	VALUE_TID,
	VALUE_CONSTANT, // stands for the `constant` of the operation itself
	VALUE_FIRST_TEMPORARY,
	VALUE_FIRST_VARIABLE = 112, // these keep their values from one hit to the next
	VALUES = 256
};

enum opcode {
	OP_END,
	// result = left OP right
	OP_MOVE,
	OP_ADD,
	OP_SUBTRACT,
	OP_MULTIPLY,
	OP_DIVIDE,    // by 0, it jumps
	OP_REMAINDER, // likewise
	OP_AND,
	OP_OR,
	OP_XOR,
	OP_SHIFT_LEFT,
	OP_SHIFT_RIGHT,
	OP_SHIFT_RIGHT_UNSIGNED,
	OP_EQUAL,
	OP_UNEQUAL,
	OP_LESS,
	OP_AT_MOST,

	// A jump skips `extra` operations, so every program ends.
	OP_JUMP,
	OP_JUMP_IF,	// left
	OP_JUMP_UNLESS, // left

	OP_TIME,
	OP_THREAD_NUMBER,
	OP_REGISTER,	  // number `extra`
	OP_LOAD,	  // `extra` bytes from the address in left; 0 if they cannot be read
	OP_BUCKET,	  // of left, by the struct buckets at `extra` in the heap
	OP_COUNT_ARRIVAL, // adds 1 to the counter at `extra` in the heap, and gives the sum

	// These two take `result` keys, from the index `left` on, and the value in right. `extra`
	// is the number of the collector's step.
	OP_ADD_UP,
	OP_REPORT,
	// Takes the weight in left from the countdown in right. Jumps unless the hit is sampled, as
	// one in about `constant` units of weight is. The result is the weight that it stands for.
	OP_SAMPLE,
	OP_REMEMBER, // right, under the address in left
	OP_RECALL,   // forgets the address in left, and gives its value; jumps if there is none
	OP_LOSS,     // counts the enum loss in `extra`
	OP_STOP,     // asks for the WAIT_AT_ bits in `extra`
};

struct bytecode {
	uint8_t opcode;
	uint8_t result, left, right;
	uint32_t extra;
	int64_t constant;
};

enum {
	MOST_KEYS = 9 // a collector's eight, and a bucket
};
