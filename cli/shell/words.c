// Splits a line into words.
#include "cli/shell/words.h"

#include <ctype.h>
#include <strings.h>

#include "base/idset.h"

#define BLANKS " \t\r\n"

struct lexer {
	const char *line, *next;
	const struct syntax *syntax;
	struct buffer text, quoted;
	bool any_quoted;
};

static void lexer_clear(struct lexer *lexer)
{
	buffer_clear(&lexer->text);
	buffer_clear(&lexer->quoted);
}

static void put(struct lexer *lexer, char byte, bool quoted)
{
	buffer_append(&lexer->text, &byte, 1);
	buffer_append(&lexer->quoted, &(char){ (char)quoted }, 1);
}

static void finish_word(struct lexer *lexer, enum word_kind kind, const char *start,
			struct words *words)
{
	buffer_append(&lexer->quoted, &(char){ (char)lexer->any_quoted }, 1);
	array_push(words->items, words->count,
		   { kind, buffer_take(&lexer->text), buffer_take(&lexer->quoted),
		     start - lexer->line });
	lexer->any_quoted = false;
}

static size_t name_length(const char *text)
{
	size_t length = 0;
	while (isalnum((unsigned char)text[length]) || text[length] == '_')
		length++;
	return length;
}

// A value never becomes several words, a comment or a redirection. It may hold a list.
static struct error *expand(struct lexer *lexer, bool quoted)
{
	const char *dollar = lexer->next++, *start = lexer->next + (*lexer->next == '{');
	size_t length = isdigit((unsigned char)*lexer->next) ? 1 : name_length(start);
	if (!lexer->syntax->arguments || !length ||
	    (start != lexer->next && start[length] != '}')) {
		put(lexer, '$', quoted);
		return NULL;
	}
	lexer->next = start + length + (start != lexer->next);
	cleanup_free char *name = xstrndup(start, length);
	const struct strings *arguments = lexer->syntax->arguments;
	uint32_t index;
	bool is_argument = id_parse(name, &index);
	const char *value = !is_argument	       ? getenv(name)
			    : index < arguments->count ? arguments->items[index]
						       : NULL;
	if (!value)
		return error_at(error_new(is_argument ? "the script was given no argument $%s"
						      : "$%s is not set",
					  name),
				dollar - lexer->line);
	for (const char *byte = value; *byte; byte++)
		put(lexer, *byte, quoted || *byte != ',');
	if (lexer->text.size > LINE_LIMIT)
		return error_new("the line is longer than the limit of %d bytes", LINE_LIMIT);
	return NULL;
}

static struct error *take_quoted(struct lexer *lexer)
{
	const char *open = lexer->next++;
	lexer->any_quoted = true;
	while (*lexer->next != *open) {
		if (!*lexer->next)
			return error_at(error_new("this quote is never closed"),
					open - lexer->line);
		if (*open == '"' && *lexer->next == '$') {
			TRY(expand(lexer, true));
			continue;
		}
		if (*open == '"' && *lexer->next == '\\' && lexer->next[1] &&
		    strchr("\"\\$`", lexer->next[1]))
			lexer->next++;
		put(lexer, *lexer->next++, true);
	}
	lexer->next++;
	return NULL;
}

static bool ends_word(const struct lexer *lexer, int angles, bool is_first)
{
	char byte = *lexer->next;
	if (!byte || strchr(BLANKS, byte))
		return true;
	// The > of a C++ template's arguments is part of its name.
	return !lexer->syntax->plain &&
	       (byte == ';' || (byte == '>' && !angles) || (byte == '&' && is_first));
}

static struct error *take_word(struct lexer *lexer, bool is_first)
{
	for (int angles = 0; !ends_word(lexer, angles, is_first);) {
		char byte = *lexer->next;
		if (byte == '\'' || byte == '"') {
			TRY(take_quoted(lexer));
		} else if (byte == '$') {
			TRY(expand(lexer, false));
		} else {
			bool escaped = byte == '\\' && lexer->next[1];
			angles += (byte == '<') - (byte == '>');
			put(lexer, lexer->next[escaped], escaped);
			lexer->next += 1 + escaped;
		}
	}
	return NULL;
}

// Quotes stay, as they may be the expression's own. A pair around all of it is the user's habit.
static struct error *take_rest(struct lexer *lexer, struct words *words)
{
	const char *start = lexer->next += strspn(lexer->next, BLANKS);
	for (char quote = 0; *lexer->next && (quote || *lexer->next != '#');) {
		char byte = *lexer->next;
		if (byte == '$' && quote != '\'') {
			TRY(expand(lexer, true));
			continue;
		}
		if (byte == quote || (!quote && (byte == '\'' || byte == '"')))
			quote = (char)(quote ? 0 : byte);
		put(lexer, *lexer->next++, true);
	}
	finish_word(lexer, WORD_REST, start, words);
	char *text = words->items[words->count - 1].text;
	size_t length = strlen(text);
	while (length && strchr(BLANKS, text[length - 1]))
		text[--length] = '\0';
	if (length > 3 && strchr("'\"", *text) && strchr(text + 1, *text) == text + length - 1) {
		text[length - 1] = '\0';
		memmove(text, text + 1, length - 1);
		words->items[words->count - 1].offset++;
	}
	return NULL;
}

static enum word_kind take_mark(struct lexer *lexer)
{
	const char *next = lexer->next;
	bool is_alone = *next && (!next[1] || strchr(BLANKS, next[1]));
	enum word_kind kind = starts_with(next, ">>")	 ? WORD_APPEND
			      : *next == '>'		 ? WORD_WRITE
			      : *next == ';'		 ? WORD_SEMICOLON
			      : *next == '&' && is_alone ? WORD_BACKGROUND
							 : WORD_PLAIN;
	for (int i = 0; i < (kind != WORD_PLAIN) + (kind == WORD_APPEND); i++)
		put(lexer, *lexer->next++, false);
	return kind;
}

struct error *words_split(const char *line, const struct syntax *syntax, struct words *ret)
{
	__attribute__((cleanup(lexer_clear))) struct lexer lexer = { .line = line,
								     .next = line,
								     .syntax = syntax };
	const char *keyword = NULL;
	for (;;) {
		const char *start = lexer.next += strspn(lexer.next, BLANKS);
		if (!*start || (*start == '#' && !syntax->plain))
			return NULL;
		if (keyword && !strncasecmp(start, keyword, strlen(keyword)) &&
		    strchr(BLANKS "(", start[strlen(keyword)])) {
			lexer.next += strlen(keyword);
			return take_rest(&lexer, ret);
		}
		enum word_kind kind = syntax->plain ? WORD_PLAIN : take_mark(&lexer);
		if (kind == WORD_PLAIN)
			TRY(take_word(&lexer, !ret->count && *start != '&'));
		finish_word(&lexer, kind, start, ret);
		if (ret->count == 1 && syntax->rest_keyword)
			keyword = syntax->rest_keyword(ret->items->text);
	}
}

void words_add(struct words *words, const char *text, bool quoted)
{
	size_t size = strlen(text) + 1;
	array_push(words->items, words->count,
		   { WORD_PLAIN, xstrdup(text), memset(xcalloc(size, 1), quoted, size), 0 });
}

void words_clear(struct words *words)
{
	array_each(word, words->items, words->count) {
		free(word->text);
		free(word->quoted);
	}
	free(words->items);
	*words = (struct words){ 0 };
}

struct error *words_split_program(const char *line, struct strings *ret)
{
	cleanup_words struct words words = { 0 };
	struct error *err = words_split(line, &(struct syntax){ .plain = true }, &words);
	if (err)
		err->column = 0;
	array_each(word, words.items, words.count)
		strings_add(ret, word->text);
	return err;
}

bool words_continued(struct buffer *command, struct continuation *state)
{
	const char *line = buffer_text(command);
	for (const char *next = line + state->scanned; *next; next++) {
		if (*next == '\\' && !next[1 + strspn(next + 1, BLANKS)]) {
			state->scanned = next - line;
			command->size = state->scanned;
			buffer_commit(command, 0);
			return true;
		}
		if (*next == '\\' && state->quote != '\'')
			next++;
		else if (*next == state->quote)
			state->quote = 0;
		else if (!state->quote && (*next == '\'' || *next == '"'))
			state->quote = *next;
		else if (*next == '#' && !state->quote &&
			 (next == line || strchr(BLANKS, next[-1])))
			break;
	}
	return false;
}

static void join_word(const struct word *word, struct buffer *line)
{
	bool is_open = false;
	for (size_t i = 0; word->text[i]; i++) {
		char byte = word->text[i];
		bool quotes = byte != '\'' && (word->quoted[i] || byte == '$');
		buffer_printf(line, "%s%s%c", quotes != is_open ? "'" : "",
			      byte == '\'' ? "\\" : "", byte);
		is_open = quotes;
	}
	buffer_printf(line, "%s", is_open ? "'" : *word->text ? "" : "''");
}

char *words_join(const struct words *words, const char *keyword)
{
	struct buffer line = { 0 };
	array_each(word, words->items, words->count) {
		buffer_printf(&line, "%s", word > words->items ? " " : "");
		if (word->kind == WORD_REST)
			buffer_printf(&line, "%s %s", keyword, word->text);
		else
			join_word(word, &line);
	}
	return buffer_take(&line);
}

char *words_quote(const char *text)
{
	bool is_plain = isalnum((unsigned char)*text);
	for (const char *next = text; *next; next++)
		is_plain &= isalnum((unsigned char)*next) || strchr("_-.@:/*", *next);
	cleanup_words struct words words = { 0 };
	words_add(&words, text, !is_plain);
	return words_join(&words, NULL);
}
