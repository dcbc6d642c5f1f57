// Splits a line into words.
#include "cli/shell/words.h"

#include <ctype.h>
#include <strings.h>

#include "base/idset.h"
#include "cli/shell/command.h"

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
		   { .kind = kind,
		     .text = buffer_take(&lexer->text),
		     .quoted = buffer_take(&lexer->quoted),
		     .offset = start - lexer->line });
	lexer->any_quoted = false;
}

static size_t name_length(const char *text)
{
	size_t length = 0;
	while (isalnum((unsigned char)text[length]) || text[length] == '_')
		length++;
	return length;
}

// Finds a script's argument by its number, or an environment variable by its name.
static struct error *look_up(const struct strings *arguments, const char *name, const char **ret)
{
	uint32_t index;
	if (id_parse(name, &index)) {
		if (index >= arguments->count)
			return error_new("the script was given no argument $%s", name);
		*ret = arguments->items[index];
		return NULL;
	}
	*ret = getenv(name);
	if (!*ret)
		return error_new("$%s is not set", name);
	return NULL;
}

// Expands $1, $NAME or ${NAME}. A value never becomes several words, a comment or a redirection,
// but outside quotes its commas make a list.
static struct error *expand(struct lexer *lexer, bool quoted)
{
	const char *dollar = lexer->next++;
	bool has_braces = *lexer->next == '{';
	const char *start = has_braces ? lexer->next + 1 : lexer->next;
	size_t length = isdigit((unsigned char)*lexer->next) ? 1 : name_length(start);
	if (!lexer->syntax->arguments || !length || (has_braces && start[length] != '}')) {
		put(lexer, '$', quoted);
		return NULL;
	}
	lexer->next = start + length;
	if (has_braces)
		lexer->next++;

	cleanup_free char *name = xstrndup(start, length);
	const char *value = "";
	TRY(error_at(look_up(lexer->syntax->arguments, name, &value), dollar - lexer->line));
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
		} else if (byte == '\\' && lexer->next[1]) {
			put(lexer, lexer->next[1], true);
			lexer->next += 2;
		} else {
			if (byte == '<')
				angles++;
			else if (byte == '>')
				angles--;
			put(lexer, *lexer->next++, false);
		}
	}
	return NULL;
}

bool words_unquote(char *text)
{
	size_t length = strlen(text);
	while (length && strchr(BLANKS, text[length - 1]))
		text[--length] = '\0';
	if (length <= 3 || !strchr("'\"", *text) || strchr(text + 1, *text) != text + length - 1)
		return false;
	text[length - 1] = '\0';
	memmove(text, text + 1, length - 1);
	return true;
}

// Follows the quotes and brackets of an expression.
struct nesting {
	char quote;
	int depth;
};

static void nesting_take(struct nesting *nesting, char byte)
{
	if (byte == nesting->quote)
		nesting->quote = 0;
	else if (nesting->quote)
		return;
	else if (byte == '\'' || byte == '"')
		nesting->quote = byte;
	else if (byte == '(' || byte == '[')
		nesting->depth++;
	else if (byte == ')' || byte == ']')
		nesting->depth--;
}

static bool nesting_is_open(const struct nesting *nesting)
{
	return nesting->quote || nesting->depth > 0;
}

size_t words_expression_length(const char *text)
{
	struct nesting nesting = { 0 };
	size_t length = 0;
	while (text[length] && (text[length] != ',' || nesting_is_open(&nesting)))
		nesting_take(&nesting, text[length++]);
	return length;
}

static bool is_keyword_at(const char *text, const char *keyword)
{
	return keyword && !strncasecmp(text, keyword, strlen(keyword)) &&
	       strchr(BLANKS "(", text[strlen(keyword)]);
}

// Whether an option that takes a value, such as "-r 3", begins there. In "a -b" it is a minus.
static bool is_option_at(const char *text)
{
	size_t length = starts_with(text, "--tid") ? strlen("--tid") : strlen("-r");
	if (*text != '-' || !text[1] || !strchr("xhpntrjfv-", text[1]) || !text[length] ||
	    !strchr(BLANKS, text[length]))
		return false;
	char value = text[length + strspn(text + length, BLANKS)];
	return isalnum((unsigned char)value) || (value && strchr("_'\"$@", value));
}

static bool ends_expressions(const char *text, const char *keyword)
{
	bool is_redirection = *text == '>' && text[1] != '=';
	return is_redirection || is_option_at(text) || is_keyword_at(text, keyword);
}

// Only what follows a blank, outside brackets, can end the expressions.
static struct error *take_expressions(struct lexer *lexer, const char *keyword, struct words *words)
{
	const char *start = lexer->next;
	struct nesting nesting = { 0 };
	while (*lexer->next && (nesting.quote || *lexer->next != '#')) {
		bool follows_blank = lexer->next > start && strchr(BLANKS, lexer->next[-1]);
		if (follows_blank && !nesting_is_open(&nesting) &&
		    ends_expressions(lexer->next, keyword))
			break;
		if (*lexer->next == '$' && nesting.quote != '\'') {
			TRY(expand(lexer, true));
			continue;
		}
		nesting_take(&nesting, *lexer->next);
		put(lexer, *lexer->next++, true);
	}
	finish_word(lexer, WORD_EXPRESSIONS, start, words);
	return NULL;
}

static bool has_modifier(const struct words *words, const char *modifier)
{
	for (size_t i = 1; modifier && i < words->count; i++) {
		const char *text = words->items[i].text;
		bool is_glued = starts_with(text, "-v");
		if ((is_glued || !strcmp(words->items[i - 1].text, "-v")) &&
		    !strcasecmp(is_glued ? text + strlen("-v") : text, modifier))
			return true;
	}
	return false;
}

bool words_expect_expression(const struct command *command, const struct words *words)
{
	if (!command || !(command->takes & TAKES_EXPRESSIONS ||
			  has_modifier(words, command->expression_modifier)))
		return false;
	const struct word *last = &words->items[words->count - 1];
	if (last->kind != WORD_PLAIN)
		return last->kind == WORD_SEMICOLON;
	bool awaits_value = !strcmp(last->text, "--tid") ||
			    (last->text[0] == '-' && strlen(last->text) == strlen("-r"));
	return !awaits_value && !ends_with(last->text, ",");
}

// An option, or the rest of an option's list, may still come before the expressions.
static bool begins_expression(const char *text)
{
	bool is_option =
		*text == '-' && (isalpha((unsigned char)text[1]) || starts_with(text, "--tid"));
	return !is_option && !strchr(",;>", *text);
}

// Takes the rest of the line as one word, for an expression. Its quotes stay, as they may be the
// expression's own, except for one pair around all of it.
static struct error *take_rest(struct lexer *lexer, struct words *words)
{
	lexer->next += strspn(lexer->next, BLANKS);
	const char *start = lexer->next;
	for (char quote = 0; *lexer->next && (quote || *lexer->next != '#');) {
		char byte = *lexer->next;
		if (byte == '$' && quote != '\'') {
			TRY(expand(lexer, true));
			continue;
		}
		if (byte == quote)
			quote = 0;
		else if (!quote && (byte == '\'' || byte == '"'))
			quote = byte;
		put(lexer, *lexer->next++, true);
	}
	finish_word(lexer, WORD_REST, start, words);
	struct word *rest = &words->items[words->count - 1];
	if (words_unquote(rest->text))
		rest->offset++;
	return NULL;
}

// Takes a >>, >, ; or lone & if one comes next, and returns its kind. Otherwise returns WORD_PLAIN.
static enum word_kind take_mark(struct lexer *lexer)
{
	const char *next = lexer->next;
	enum word_kind kind;
	if (starts_with(next, ">>"))
		kind = WORD_APPEND;
	else if (*next == '>')
		kind = WORD_WRITE;
	else if (*next == ';')
		kind = WORD_SEMICOLON;
	else if (*next == '&' && (!next[1] || strchr(BLANKS, next[1])))
		kind = WORD_BACKGROUND;
	else
		return WORD_PLAIN;
	put(lexer, *lexer->next++, false);
	if (kind == WORD_APPEND)
		put(lexer, *lexer->next++, false);
	return kind;
}

struct error *words_split(const char *line, const struct syntax *syntax, struct words *ret)
{
	__attribute__((cleanup(lexer_clear))) struct lexer lexer = { .line = line,
								     .next = line,
								     .syntax = syntax };
	const struct command *command = NULL;
	const char *keyword = NULL;
	for (;;) {
		lexer.next += strspn(lexer.next, BLANKS);
		const char *start = lexer.next;
		if (!*start || (*start == '#' && !syntax->plain))
			return NULL;
		if (is_keyword_at(start, keyword)) {
			lexer.next += strlen(keyword);
			return take_rest(&lexer, ret);
		}
		if (words_expect_expression(command, ret) && begins_expression(start)) {
			TRY(take_expressions(&lexer, keyword, ret));
			continue;
		}
		enum word_kind kind = syntax->plain ? WORD_PLAIN : take_mark(&lexer);
		if (kind == WORD_PLAIN)
			TRY(take_word(&lexer, !ret->count && *start != '&'));
		finish_word(&lexer, kind, start, ret);
		if (ret->count == 1 && syntax->commands) {
			command = command_find(syntax->commands, ret->items->text, NULL);
			keyword = command ? command->keyword : NULL;
		}
	}
}

void words_add(struct words *words, const char *text, bool quoted)
{
	size_t size = strlen(text) + 1;
	struct word word = { .kind = WORD_PLAIN,
			     .text = xstrdup(text),
			     .quoted = xcalloc(size, 1) };
	memset(word.quoted, quoted, size);
	array_push(words->items, words->count, word);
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
		if (quotes != is_open)
			buffer_printf(line, "'");
		if (byte == '\'')
			buffer_printf(line, "\\");
		buffer_append(line, &byte, 1);
		is_open = quotes;
	}
	if (is_open)
		buffer_printf(line, "'");
	else if (!*word->text)
		buffer_printf(line, "''");
}

char *words_join(const struct words *words, const char *keyword)
{
	struct buffer line = { 0 };
	array_each(word, words->items, words->count) {
		if (word > words->items)
			buffer_printf(&line, " ");
		if (word->kind == WORD_REST)
			buffer_printf(&line, "%s %s", keyword, word->text);
		else if (word->kind == WORD_EXPRESSIONS)
			buffer_printf(&line, "%s", word->text);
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
