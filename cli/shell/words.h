// Splits a line into words, as a shell would. Each byte remembers whether it was quoted, since
// only unquoted ones can be a comma, a dash or an equals sign to the parser.
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/strings.h"

enum {
	LINE_LIMIT = 1 << 20
};

enum word_kind {
	WORD_PLAIN,
	WORD_WRITE,	 // >
	WORD_APPEND,	 // >>
	WORD_BACKGROUND, // &
	WORD_SEMICOLON,
	WORD_REST, // all that follows `if` or `where`
};

struct word {
	enum word_kind kind;
	char *text;
	char *quoted; // nonzero for each byte that was, and for the NUL if any part was
	size_t offset;
};

struct words {
	struct word *items;
	size_t count;
};

struct syntax {
	const struct strings
		*arguments; // $0, $1 and so on. With NULL, $ is no more than a character.
	// The word after which the command with this name takes the rest of the line, or NULL.
	const char *(*rest_keyword)(const char *command);
	bool plain; // nothing but blanks, quotes and backslashes is special
};

struct error *words_split(const char *line, const struct syntax *syntax, struct words *ret);
// A word that is already whole, as from the launch line.
void words_add(struct words *words, const char *text, bool quoted);
void words_clear(struct words *words);
// A text as one word, quoted if need be.
char *words_quote(const char *text);

#define cleanup_words __attribute__((cleanup(words_clear)))

// A line that a script splits into the same words. The keyword is that before the rest of the line.
char *words_join(const struct words *words, const char *keyword);

// A program with its arguments.
struct error *words_split_program(const char *line, struct strings *ret);

// How far a command of several lines has been scanned, so that each line is scanned only once.
struct continuation {
	size_t scanned;
	char quote; // that is open there, or 0
};

// Whether the command goes on in the next line. If so, its closing backslash is removed; append
// that line and ask again. The state is zero at the command's first line.
bool words_continued(struct buffer *command, struct continuation *state);
