// Messages as bytes: a 32-bit little-endian length, then the protobuf. No I/O happens here.
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "protocol/wire.pb-c.h"

// The end of each warning about a software breakpoint, whether the user or a collector has set it.
#define SOFTWARE_RISK                                                                              \
	"\n  It patches the code. If expsh's tracer there is killed while a thread is at it, the " \
	"process dies of SIGTRAP.\n  expCreate -v nopatch refuses such breakpoints."

enum {
	FRAME_HEADER = 4,
	FRAME_LIMIT = 64 << 20
};

// Marks the id of a process that an agent has adopted, and the shell has yet to number.
#define ADOPTED_PROCESS (UINT32_C(1) << 31)

void frame_pack(struct buffer *out, const Wire__Message *message);
// Returns the size of the packed message that begins with this header, the header included.
size_t frame_size(const void *header);
// Takes the next whole message out of the buffer. *ret is NULL if more bytes are needed.
struct error *frame_unpack(struct buffer *in, Wire__Message **ret);

// A Wire__Message that carries `body`, as in MESSAGE(PING, ping, &ping). It lives until the end of
// the enclosing block.
#define MESSAGE(CASE, field, body, ...)                                                            \
	(&(Wire__Message){ .base = PROTOBUF_C_MESSAGE_INIT(&wire__message__descriptor),            \
			   .body_case = WIRE__MESSAGE__BODY_##CASE,                                \
			   .field = (body),                                                        \
			   __VA_ARGS__ })

// A message of the named type, as in BODY(Ping, ping, .sent = now). It lives until the end of the
// enclosing block. Strings that are left out are NULL here, and arrive as empty ones.
#define BODY(Type, type, ...)                                                                      \
	(&(Wire__##Type){ .base = PROTOBUF_C_MESSAGE_INIT(&wire__##type##__descriptor),            \
			  __VA_ARGS__ })
#define EMPTY BODY(Empty, empty)

// Like BODY, but on the heap. message_free also frees all that the message points to, so that must
// be on the heap too.
#define NEW_BODY(Type, ...) ((Wire__##Type *)xmemdup(BODY(Type, __VA_ARGS__), sizeof(Wire__##Type)))

// These take a message of any type. message_equal and message_free also take NULL.
void *message_copy(const void *message);
bool message_equal(const void *a, const void *b);
void message_free(void *message);

static inline void message_free_at_exit(void *variable)
{
	message_free(*(void **)variable);
}

#define cleanup_message CLEANUP(message_free)

// Appends one reading of a metric, which covers the `span` nanoseconds before `time`.
void batch_add_reading(Wire__Batch *batch, uint32_t metric, int64_t time, int64_t span,
		       double value);
