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
	WORD_REST,	  // all that follows `if` or `where`
	WORD_EXPRESSIONS, // as they were typed, with their blanks, commas and quotes
};

struct word {
	enum word_kind kind;
	char *text;
	char *quoted; // a flag for each byte of the text; the one for its NUL says if any part was
		      // quoted
	size_t offset;
};

struct words {
	struct word *items;
	size_t count;
};

struct command;

struct syntax {
	// The values of $0, $1 and so on. If this is NULL, $ is an ordinary character.
	const struct strings *arguments;
	// If given, the keyword of the line's command makes the rest of the line one word.
	const struct command *const *commands;
	bool plain; // nothing but blanks, quotes and backslashes is special
};

struct error *words_split(const char *line, const struct syntax *syntax, struct words *ret);
// Whether the words so far are those of a command whose next word begins an expression.
bool words_expect_expression(const struct command *command, const struct words *words);
// Returns the length of the first of the expressions in the text of a WORD_EXPRESSIONS.
size_t words_expression_length(const char *text);
// Removes the blanks at the end of the text, and then one pair of quotes around all of it. Returns
// whether it had such a pair.
bool words_unquote(char *text);
// Adds a word that needs no splitting, such as one from the launch line.
void words_add(struct words *words, const char *text, bool quoted);
void words_clear(struct words *words);
// Returns the text as one word, quoted if need be.
char *words_quote(const char *text);

#define cleanup_words __attribute__((cleanup(words_clear)))

// Returns a line that a script would split into the same words. The keyword goes before a
// WORD_REST.
char *words_join(const struct words *words, const char *keyword);

// Splits a program's command line, in which only blanks, quotes and backslashes are special.
struct error *words_split_program(const char *line, struct strings *ret);

// How far a command of several lines has been scanned, so that each line is scanned only once.
struct continuation {
	size_t scanned;
	char quote; // the quote that is open at that point, or 0
};

// Whether the command goes on in the next line. If so, its closing backslash is removed; append
// that line and ask again. The state is zero at the command's first line.
bool words_continued(struct buffer *command, struct continuation *state);
