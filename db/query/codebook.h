// The names and frames that a query has come across, each read from the file once.
#pragma once

#include "base/frames.h"
#include "base/strings.h"
#include "db/model.h"
#include "db/sql.h"

#define NOWHERE "[no code recorded]" // frame 0 of a collector that does not sample

// How far places in the code are told apart.
enum code_level {
	CODE_NONE,
	CODE_FUNCTION,
	CODE_STATEMENT,
	CODE_OBJECT,
	CODE_FILE,
	CODE_STACK, // of functions
	CODE_FRAME, // a stack with its lines
};

// A frame with its callers. Within a codebook, equal frames are the same pointer, and so are equal
// texts. What a level leaves out is "" or 0.
struct code {
	const struct code *caller;
	const char *function, *file;
	const char *object; // its name alone, since hosts may keep one program in different folders
	int64_t line;
	int64_t inlined;     // into its caller
	const char *path;    // of the object, on one of the hosts
	const char *program; // NULL, or the name of the link by which the object was started
};

struct codebook {
	struct known_text *texts, *names, *programs;
	struct known_frame *frames;
	struct known_code *codes;
	bool is_sampled;
};

const char *codebook_text(struct codebook *book, struct sql *sql, int64_t id);
// Frame 0 is UNSAMPLED or NOWHERE.
const struct code *codebook_frame(struct codebook *book, struct sql *sql, int64_t id);
// Adds a frame that is not from the file. Its caller must be in the book. Its object is taken from
// its path.
const struct code *codebook_add(struct codebook *book, const struct code *code);
// Returns a frame of the book's under another caller, which may be NULL.
const struct code *codebook_call(struct codebook *book, const struct code *caller,
				 const struct code *code);
// Returns the frame with only the detail that the level keeps.
const struct code *codebook_reduce(struct codebook *book, const struct code *code,
				   enum code_level level);
void codebook_clear(struct codebook *book);

// The function that the compiler made, which an inlined one is part of.
static inline const struct code *code_physical(const struct code *code)
{
	while (code->inlined && code->caller)
		code = code->caller;
	return code;
}

// Whether the frame's function matches any of the patterns: globs, bare names, or the exact form
// OBJECT:FUNCTION. With none, every one does.
bool code_is_named(const struct code *code, const struct strings *patterns);
