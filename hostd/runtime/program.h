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
	VALUE_IS_NESTED,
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
	OP_TO_INT, // of left, as C's cast

	// A jump skips `extra` operations. Only OP_REPEAT goes back, so every program ends.
	OP_JUMP,
	OP_JUMP_IF,	// left
	OP_JUMP_UNLESS, // left
	OP_REPEAT,	// goes back `extra` operations, a limited number of times for each hit

	OP_TIME,
	OP_THREAD_NUMBER,
	OP_FUNCTION,  // the address of the one that is hooked
	OP_IS_CHOSEN, // whether the user wants this thread
	OP_REGISTER,  // whose number is in left
	OP_VECTOR,    // likewise, for half of a vector register
	OP_THREAD_POINTER,
	OP_REAL,	  // the enum real_operation in `extra`
	OP_READ,	  // right bytes from the address in left; jumps if they cannot be read
	OP_ARGUMENT,	  // number `extra`, of those after the first ARCH_ARGUMENTS
	OP_LOAD,	  // `extra` bytes from the address in left; 0 if they cannot be read
	OP_LOAD_INT,	  // the same for 4 bytes with a sign
	OP_BUCKET,	  // of left, by the struct buckets at `extra` in the heap
	OP_COUNT,	  // adds left to the counter at `extra` in the heap, and gives the sum
	OP_COUNT_ARRIVAL, // the same for 1, and the thread keeps the sum

	// These two take `result` keys, from the index `left` on, and the value in right. `extra`
	// is the number of the collector's step. OP_ADD_UP also sums the value at the index in the
	// upper half of `extra`, unless that is 0.
	OP_ADD_UP,
	OP_REPORT,
	// Takes the weight in left from the countdown in right. Jumps unless the hit is sampled, as
	// one in about `constant` units of weight is. The result is the weight that it stands for.
	OP_SAMPLE,
	OP_REMEMBER, // right under the address in left, giving the value before; jumps without room
	OP_RECALL,   // forgets the address in left, and gives its value; jumps if there is none
	OP_LOOK_UP,  // the same, without forgetting
	// Makes the struct function_call at `constant` in the heap, with arguments from the index
	// `left` on. Jumps if it cannot.
	OP_CALL,
	OP_LOSS, // counts the enum loss in `extra`
	OP_STOP, // asks for the WAIT_AT_ bits in `extra`
};

struct bytecode {
	uint8_t opcode;
	uint8_t result, left, right;
	uint32_t extra;
	int64_t constant;
};

enum {
	MOST_KEYS = 9, // a collector's eight, and a bucket
	STEP_BITS = 16,
	// A jump beyond the heap, which ends the program. Only a filter has it: a first operation
	// that is OP_SAMPLE or OP_RECALL of an argument, and on which all the rest depends. The
	// runtime tries a filter before it sets up the interpreter.
	FILTER_JUMP = 1 << 20,
};

struct function_call {
	uint32_t address_at; // where in the heap the agent keeps the function's address, or 0
	uint8_t count;	     // of its arguments
	uint8_t pointers;    // a bit for each argument that is the index of a variable to point to
};
