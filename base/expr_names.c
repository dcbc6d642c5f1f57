// The expression language: the names of a program's variables, with their members and subscripts.
#include <ctype.h>

#include "base/expr_parser.h"
#include "base/strings.h"

static bool is_in_identifier(char character)
{
	return isalnum((unsigned char)character) || character == '_';
}

static size_t identifier_length(const char *text)
{
	if (isdigit((unsigned char)*text))
		return 0;
	size_t length = 0;
	while (is_in_identifier(text[length]))
		length++;
	return length;
}

// A scope that is no identifier stands in single quotes: 'grid.c'::count.
static size_t quoted_scope_length(const char *text)
{
	const char *close = *text == '\'' ? strchr(text + 1, '\'') : NULL;
	if (!close || !starts_with(close + 1, "::"))
		return 0;
	return close + 1 - text;
}

size_t parser_name_length(const struct parser *parser)
{
	const char *start = parser->next;
	if (*start == '`')
		start++;
	const char *end = start + quoted_scope_length(start);
	if (end == start)
		end += identifier_length(start);
	while (starts_with(end, "::") && identifier_length(end + strlen("::")))
		end += strlen("::") + identifier_length(end + strlen("::"));
	if (end == start || !is_in_identifier(end[-1]))
		return 0;
	return end - parser->next;
}

static struct expr *wrap_with_text(struct expr **slot, enum operation operation, const char *text,
				   size_t length)
{
	struct expr *node = parser_wrap(slot, operation, 0);
	node->type = EXPR_OF_PROGRAM;
	node->text = xstrndup(text, length);
	return node;
}

void parser_take_name(struct parser *parser, struct expr **slot)
{
	size_t length = parser_name_length(parser);
	char *name = wrap_with_text(slot, NAME, parser->next, length)->text;
	parser->next += length;

	char *kept = name;
	for (const char *next = name; *next; next++)
		if (*next != '`' && *next != '\'')
			*kept++ = *next;
	*kept = '\0';
}

bool parser_take_type(struct parser *parser, struct expr **slot)
{
	if (*parser->next != '(')
		return false;
	const char *name = parser->next + 1;
	const char *end = name;
	while (is_in_identifier(*end) || *end == ' ' || *end == ':')
		end++;
	bool is_pointer = *end == '*' && identifier_length(name);
	end += strspn(end, "* ");
	bool is_real = starts_with(name, "double)") || starts_with(name, "float)");
	if (*end != ')' || !(is_pointer || is_real))
		return false;
	wrap_with_text(slot, TYPE_CAST, name, end - name);
	parser->next = end + 1;
	return true;
}

static struct error *take_member(struct parser *parser, struct expr **slot)
{
	size_t length = identifier_length(parser->next);
	if (!length)
		return parser_expected(parser, "a member's name");
	wrap_with_text(slot, MEMBER, parser->next, length);
	parser->next += length;
	return NULL;
}

// Takes 3, 2:9, 2:, :9 or a lone colon.
static struct error *take_subscript(struct parser *parser, struct expr *node)
{
	if (!parser_skip(parser, ":")) {
		TRY(parser_take_inner(parser, &node->operands[0]));
		if (!parser_skip(parser, ":"))
			return NULL;
	}
	node->operation = RANGE;
	char after_colon = parser->next[strspn(parser->next, " \t")];
	if (after_colon == ',' || after_colon == ']' || after_colon == ')')
		return NULL;
	return parser_take_inner(parser, &node->operands[1]);
}

static struct error *take_subscripts(struct parser *parser, char open, struct expr **slot)
{
	struct expr *array = parser_wrap(slot, SUBSCRIPTED, open);
	array->type = EXPR_OF_PROGRAM;
	struct expr **next = &array->operands[1];
	do {
		TRY(parser_count_term(parser));
		struct expr *subscript = parser_wrap(next, SUBSCRIPT, 0);
		TRY(take_subscript(parser, subscript));
		next = &subscript->operands[2];
	} while (parser_skip(parser, ","));

	if (parser_skip(parser, open == '[' ? "]" : ")"))
		return NULL;
	return parser_expected(parser, open == '[' ? "']'" : "')'");
}

// Moves past a '.', '->' or '%' that selects a member, and returns whether there was one.
static bool skip_selector(struct parser *parser)
{
	const char *next = parser->next;
	bool is_percent = *next == '%' && parser->percent == EXPR_PERCENT_IS_MEMBER &&
			  !isspace((unsigned char)next[-1]) && identifier_length(next + 1);
	if (is_percent)
		return parser_skip(parser, "%");
	return parser_skip(parser, ".") || parser_skip(parser, "->");
}

struct error *parser_take_suffixes(struct parser *parser, struct expr **slot)
{
	while ((*slot)->type == EXPR_OF_PROGRAM) {
		if (skip_selector(parser)) {
			TRY(parser_count_term(parser));
			TRY(take_member(parser, slot));
		} else if (parser_skip(parser, "[")) {
			TRY(take_subscripts(parser, '[', slot));
		} else if (parser_skip(parser, "(")) {
			TRY(take_subscripts(parser, '(', slot));
		} else {
			break;
		}
	}
	return NULL;
}
