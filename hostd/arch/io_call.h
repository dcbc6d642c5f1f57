// What a file, pipe or socket call works on. The tracer and the BPF program both go by this.
#pragma once

enum {
	IO_CALL_NUMBERS = 512,
	IO_MOST_MESSAGES = 1024
};

enum io_kind {
	IO_NONE,
	IO_GLOBAL,	   // no file in particular
	IO_USES,	   // the descriptor in an argument
	IO_MOVES,	   // the same, and the result counts bytes
	IO_MOVES_MESSAGES, // the same, but it counts the mmsghdrs in the second argument
	IO_CONNECTS,	   // the descriptor, as it is afterwards
	IO_ACCEPTS,	   // the descriptor that results, or else that in the argument
	IO_OPENS,	   // the descriptor that results, or else the path in the argument
};

struct io_call {
	unsigned char kind, argument;
};

// A call that ends this way is restarted, or made again by the program, and is counted then.
static inline int io_was_interrupted(long result)
{
	return result == -4 || (result <= -512 && result >= -516);
}
