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
	IO_NAMES,	   // the path in the argument; if that is empty, the descriptor before it
};

// Where a call that moves data finds its position in the file. Higher values are an argument's
// index.
enum {
	IO_NO_POSITION,
	IO_FILE_POSITION
};

struct io_call {
	unsigned char kind, argument;
	unsigned char position;
	unsigned char is_metadata;   // it is recorded only on request
	unsigned char has_directory; // a descriptor comes before its path
};

enum io_access {
	IO_ACCESS_UNKNOWN,
	IO_ACCESS_SEQUENTIAL,
	IO_ACCESS_RANDOM
};

enum {
	IO_UNKNOWN_OFFSET = -1
};

// An access is sequential if it begins where the thread's last one on that descriptor ended, or is
// the first. *next_offset keeps that end, and begins as IO_UNKNOWN_OFFSET.
static inline enum io_access io_note_access(long *next_offset, long offset, long bytes)
{
	int goes_on = *next_offset == IO_UNKNOWN_OFFSET || *next_offset == offset;
	*next_offset = offset + bytes;
	return goes_on ? IO_ACCESS_SEQUENTIAL : IO_ACCESS_RANDOM;
}

static inline int io_has_path(struct io_call call)
{
	return call.kind == IO_OPENS || call.kind == IO_NAMES;
}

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
	return call.kind == IO_CONNECTS || call.kind == IO_NAMES || io_returns_descriptor(call);
}

// Whether the result is EINTR, or one of the kernel's codes from ERESTARTSYS to
// ERESTART_RESTARTBLOCK. The kernel or the program makes such a call again, and it is counted then.
static inline int io_was_interrupted(long result)
{
	return result == -4 || (result <= -512 && result >= -516);
}
