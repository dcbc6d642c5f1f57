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
	IO_MOVES,	   // as IO_USES, and the result counts bytes
	IO_MOVES_MESSAGES, // as IO_USES, and the result counts the second argument's mmsghdrs
	IO_CONNECTS,	   // the descriptor, as it is afterwards
	IO_ACCEPTS,	   // the descriptor that results, or else that in the argument
	IO_OPENS,	   // the descriptor that results, or else the path in the argument
};

struct io_call {
	unsigned char kind, argument;
};

static inline int io_moves_data(struct io_call call)
{
	return call.kind == IO_MOVES || call.kind == IO_MOVES_MESSAGES;
}

// Whether the call's file is known when the call begins.
static inline int io_is_named_at_entry(struct io_call call)
{
	return call.kind == IO_USES || io_moves_data(call);
}

// Whether the call, if it succeeds, returns a new descriptor.
static inline int io_returns_descriptor(struct io_call call)
{
	return call.kind == IO_ACCEPTS || call.kind == IO_OPENS;
}

// Whether the call's file is known only when the call ends.
static inline int io_is_named_at_exit(struct io_call call)
{
	return call.kind == IO_CONNECTS || io_returns_descriptor(call);
}

// Whether the result is EINTR, or one of the kernel's codes from ERESTARTSYS to
// ERESTART_RESTARTBLOCK. The kernel or the program makes such a call again, and it is counted then.
static inline int io_was_interrupted(long result)
{
	return result == -4 || (result <= -512 && result >= -516);
}
