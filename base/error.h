// Errors as values. A function that can fail returns NULL or an error that its caller owns.
// A message names the place and the cause; further lines, indented, give the way out.
#pragma once

#include <errno.h>

#include "base/alloc.h"

struct error {
	char *message;
	int code;   // an errno value, or 0
	int column; // where in the parsed text the fault lies, from 1; or 0
};

struct error *error_new(const char *format, ...) PRINTF(1, 2) NONNULL_RESULT;
struct error *error_os(int code, const char *format, ...) PRINTF(2, 3) NONNULL_RESULT;
// Puts a place in front of the message. NULL passes through.
struct error *error_wrap(struct error *err, const char *format, ...) PRINTF(2, 3);
// Notes the offset of the fault, unless the error has one. NULL passes through.
struct error *error_at(struct error *err, size_t offset);
// Keeps the first of two errors, either of which may be NULL.
struct error *error_first(struct error *first, struct error *second);
void error_free(struct error *err);

DEFINE_CLEANUP(struct error *, error_free)
#define cleanup_error CLEANUP(error_free)

// Returns from the calling function if the call fails.
#define TRY(call)                                                                                  \
	do {                                                                                       \
		struct error *tried_ = (call);                                                     \
		if (tried_)                                                                        \
			return tried_;                                                             \
	} while (0)
