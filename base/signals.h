// The names of signals, and what they do by default.
#pragma once

#include "base/alloc.h"

#include <stdint.h>

enum {
	LAST_SIGNAL = 64
};

// A set of signals has bit 0 for signal 1.
static inline uint64_t signal_bit(int signal)
{
	return UINT64_C(1) << (signal - 1);
}

// Returns a name such as SIGSEGV or SIGRTMIN+2.
char *signal_name(int signal);
// Takes a name, with or without SIG and in either case, or a number. Returns 0 for anything else.
int signal_parse(const char *text);
bool signal_ends_by_default(int signal);
// Whether the signal says that the program has gone wrong, and not that someone wants it to end.
bool signal_is_fault(int signal);
