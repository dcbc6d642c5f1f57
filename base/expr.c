// The expression language: a precedence-climbing parser, which also checks types.
#include "base/expr.h"

#include <ctype.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/expr_parser.h"
#include "base/strings.h"

// Longer spellings come before their prefixes.
static const struct binary {
	const char *spelling;
	int precedence;
	enum operation operation;
} binaries[] = {
	{ "||", 1, OR },     { "&&", 2, AND },	     { "==", 6, EQUAL },    { "!=", 6, UNEQUAL },
	{ "<<", 8, LEFT },   { ">>", 8, RIGHT },     { "<=", 7, AT_MOST },  { ">=", 7, AT_LEAST },
	{ "<", 7, LESS },    { ">", 7, GREATER },    { "|", 3, BIT_OR },    { "^", 4, BIT_XOR },
	{ "&", 5, BIT_AND }, { "+", 9, ADD },	     { "-", 9, SUBTRACT },  { "*", 10, MULTIPLY },
	{ "/", 10, DIVIDE }, { "%", 10, REMAINDER }, { "!~", 6, MISMATCH }, { "~", 6, MATCH },
};

static const struct cast {
	const char *spelling;
	int bits; // negative if signed
} casts[] = {
	{ "(char)", -8 },     { "(short)", -16 },	{ "(int)", -32 },
	{ "(long)", -64 },    { "(unsigned char)", 8 }, { "(unsigned short)", 16 },
	{ "(unsigned)", 32 }, { "(unsigned int)", 32 }, { "(unsigned long)", 64 },
	{ "(size_t)", 64 },   { "(uintptr_t)", 64 },	{ "(int8_t)", -8 },
	{ "(int16_t)", -16 }, { "(int32_t)", -32 },	{ "(int64_t)", -64 },
	{ "(uint8_t)", 8 },   { "(uint16_t)", 16 },	{ "(uint32_t)", 32 },
	{ "(uint64_t)", 64 },
};

const char *operation_spelling(enum operation operation)
{
	array_each(binary, binaries, LENGTH(binaries))
		if (binary->operation == operation)
			return binary->spelling;
	return "?";
}

struct error *parser_fault(const struct parser *parser, struct error *err)
{
	return error_at(err, parser->next - parser->text);
}

static void skip_blanks(struct parser *parser)
{
	parser->next += strspn(parser->next, " \t\r\n");
}

bool parser_skip(struct parser *parser, const char *spelling)
{
	skip_blanks(parser);
	if (!starts_with(parser->next, spelling))
		return false;
	parser->next += strlen(spelling);
	return true;
}

struct error *parser_expected(const struct parser *parser, const char *what)
{
	if (*parser->next == '=')
		return parser_fault(parser, error_new("'=' is no operator (did you mean '=='?)"));
	if (!*parser->next)
		return parser_fault(parser,
				    error_new("the expression ends where %s should follow", what));
	return parser_fault(parser, error_new("expected %s at '%.20s'", what, parser->next));
}

struct expr *parser_wrap(struct expr **slot, enum operation operation, int64_t value)
{
	*slot = NEW(struct expr, .operation = operation, .type = EXPR_INT, .value.integer = value,
		    .operands = { *slot });
	return *slot;
}

struct error *parser_count_term(struct parser *parser)
{
	parser->terms++;
	if (parser->terms > EXPR_MAX_TERMS)
		return parser_fault(parser,
				    error_new("the expression has more than the limit of %d terms",
					      EXPR_MAX_TERMS));
	return NULL;
}

// Whether any variable may have this type. Only then may literals have it.
static bool has_type(const struct parser *parser, enum expr_type type)
{
	if (parser->takes_names)
		return true;
	for (const struct expr_variable *variable = parser->variables; variable->name; variable++)
		if (variable->type == type)
			return true;
	return false;
}

static bool needs_integers(enum operation operation)
{
	switch (operation) {
	case VARIABLE: // a function's argument
	case INVERT:
	case REMAINDER:
	case BIT_OR:
	case BIT_XOR:
	case BIT_AND:
	case LEFT:
	case RIGHT:
		return true;
	default:
		return false;
	}
}

// Whether the result can be something other than an integer, if an operand is.
static bool keeps_type(enum operation operation)
{
	switch (operation) {
	case CHOOSE:
	case NEGATE:
	case ADD:
	case SUBTRACT:
	case MULTIPLY:
	case DIVIDE:
		return true;
	default:
		return false;
	}
}

static enum expr_type common_type(enum expr_type a, enum expr_type b)
{
	if (a == EXPR_OF_PROGRAM || b == EXPR_OF_PROGRAM)
		return EXPR_OF_PROGRAM;
	if (a == EXPR_TEXT || b == EXPR_TEXT)
		return EXPR_TEXT;
	if (a == EXPR_REAL || b == EXPR_REAL)
		return EXPR_REAL;
	return EXPR_INT;
}

// Returns why the operation cannot take operands of these types, or NULL.
static const char *find_type_fault(enum operation operation, enum expr_type a, enum expr_type b)
{
	if (common_type(a, b) == EXPR_OF_PROGRAM)
		return NULL;
	if (operation_compares(operation) || operation == CHOOSE) {
		if ((a == EXPR_TEXT) != (b == EXPR_TEXT))
			return "this has a text on one side and a number on the other";
		if (operation_is_glob(operation) && a != EXPR_TEXT)
			return "~ matches a text against a glob";
		return NULL;
	}
	if (common_type(a, b) == EXPR_TEXT)
		return "this needs a number, not a text";
	if (common_type(a, b) == EXPR_REAL && needs_integers(operation))
		return "this needs a whole number";
	return NULL;
}

// Works out a node's type from those of its operands. An error points at `place`, the operator.
static struct error *check_types(const struct parser *parser, struct expr *node, const char *place)
{
	size_t offset = place - parser->text;
	const struct expr *left = node->operands[0];
	const struct expr *right = node->operands[1] ?: left;
	if (node->operation == CHOOSE) {
		if (node->operands[0]->type == EXPR_TEXT)
			return error_at(error_new("a text is no condition"), offset);
		left = node->operands[1];
		right = node->operands[2];
	}
	const char *wrong = find_type_fault(node->operation, left->type, right->type);
	if (wrong)
		return error_at(error_new("%s", wrong), offset);
	if (keeps_type(node->operation))
		node->type = common_type(left->type, right->type);
	return NULL;
}

static struct error *parse_choice(struct parser *parser, struct expr **slot);
static struct error *parse_term(struct parser *parser, struct expr **slot);

static struct error *parse_nested(struct parser *parser, struct expr **slot,
				  struct error *(*parse)(struct parser *, struct expr **))
{
	parser->depth++;
	if (parser->depth > EXPR_MAX_DEPTH)
		return parser_fault(parser,
				    error_new("the expression nests deeper than the limit of %d",
					      EXPR_MAX_DEPTH));
	TRY(parse(parser, slot));
	parser->depth--;
	return NULL;
}

struct error *parser_take_inner(struct parser *parser, struct expr **slot)
{
	return parse_nested(parser, slot, parse_choice);
}

static struct error *parse_operand(struct parser *parser, struct expr *node)
{
	const char *place = parser->next - 1;
	TRY(parse_nested(parser, &node->operands[0], parse_term));
	return check_types(parser, node, place);
}

// A name may have a -> in it, as self->began has.
static size_t name_length(const char *text)
{
	size_t length = 0;
	while (true) {
		if (starts_with(text + length, "->"))
			length += strlen("->");
		else if (isalnum((unsigned char)text[length]) || text[length] == '_')
			length++;
		else
			return length;
	}
}

static const struct expr_variable *find_variable(const struct parser *parser, size_t length)
{
	for (const struct expr_variable *variable = parser->variables; variable->name; variable++)
		if (!strncmp(variable->name, parser->next, length) && !variable->name[length])
			return variable;
	return NULL;
}

static struct error *unknown_name(const struct parser *parser, size_t length)
{
	cleanup_free char *name = xstrndup(parser->next, length);
	cleanup_strings struct strings known = { 0 };
	for (const struct expr_variable *variable = parser->variables; variable->name; variable++)
		strings_add_once(&known, variable->name);
	cleanup_free char *hint = strings_suggest(&known, name);
	cleanup_free char *all = strings_join(&known, ", ");
	const char *what = parser->next[length] == '(' ? "function" : "variable";
	return parser_fault(
		parser, error_new("unknown %s '%s'%s\n  There are: %s.", what, name, hint, all));
}

// A variable's name wins, unless what follows it fits only a variable of the program.
static bool is_name_of_program(const struct parser *parser)
{
	if (!parser->takes_names || !parser_name_length(parser))
		return false;
	size_t length = name_length(parser->next);
	const char *after = parser->next + length;
	return !find_variable(parser, length) || *after == '.' || *after == '[' ||
	       starts_with(after, "::");
}

static struct error *parse_name(struct parser *parser, struct expr **slot)
{
	size_t length = name_length(parser->next);
	const struct expr_variable *variable = find_variable(parser, length);
	if (!variable)
		return unknown_name(parser, length);
	parser->next += length;
	struct expr *node = parser_wrap(slot, VARIABLE, variable - parser->variables);
	node->type = variable->type;
	if (!variable->is_function)
		return NULL;
	if (*parser->next != '(')
		return parser_expected(parser, "'('");
	return parse_operand(parser, node);
}

// 0.25, 1e6, or a duration such as 10ms, which is in seconds.
static struct error *parse_real(struct parser *parser, struct expr **slot)
{
	char *end;
	double value = strtod(parser->next, &end);
	// The unit's size is the duration of one of it.
	cleanup_free char *one = xasprintf("1%.*s", (int)name_length(end), end);
	int64_t unit;
	TRY(parser_fault(parser, duration_parse(one, SECOND, &unit)));
	parser->next = end + name_length(end);
	struct expr *node = parser_wrap(slot, LITERAL, 0);
	node->type = parser->takes_names ? EXPR_OF_PROGRAM : EXPR_REAL;
	node->value.real = unit == SECOND ? value : value * (double)unit / SECOND;
	return NULL;
}

static struct error *parse_number(struct parser *parser, struct expr **slot)
{
	char *end;
	errno = 0;
	uint64_t value = strtoull(parser->next, &end, 0);
	if (errno)
		return parser_fault(parser, error_new("the number does not fit in 64 bits"));
	if (isalnum((unsigned char)*end) || *end == '.') {
		if (!has_type(parser, EXPR_REAL))
			return parser_expected(parser, "a whole number");
		return parse_real(parser, slot);
	}
	parser->next = end;
	parser_wrap(slot, LITERAL, (int64_t)value);
	return NULL;
}

static void set_text(struct expr **slot, const char *text, size_t length)
{
	struct expr *node = parser_wrap(slot, LITERAL, 0);
	node->type = EXPR_TEXT;
	node->value.text = xstrndup(text, length);
}

// Returns the character that is meant by a backslash and this letter.
static char unescape(char letter)
{
	if (letter == 'n')
		return '\n';
	if (letter == 't')
		return '\t';
	return letter;
}

static struct error *parse_quoted(struct parser *parser, struct expr **slot)
{
	cleanup_buffer struct buffer text = { 0 };
	const char *next = parser->next + 1;
	for (; *next != *parser->next; next++) {
		char character = *next;
		if (!character)
			return parser_fault(parser, error_new("this quote is never closed"));
		if (character == '\\' && next[1] && strchr("\"'\\nt", next[1])) {
			next++;
			character = unescape(*next);
		}
		buffer_append(&text, &character, 1);
	}
	parser->next = next + 1;
	set_text(slot, buffer_text(&text), text.size);
	return NULL;
}

// Parses the operand of a *, of a & or of a cast to one of the program's types.
static struct error *parse_operand_of_program(struct parser *parser, struct expr *node)
{
	node->type = EXPR_OF_PROGRAM;
	return parse_operand(parser, node);
}

static struct error *parse_term(struct parser *parser, struct expr **slot)
{
	TRY(parser_count_term(parser));
	array_each(cast, casts, LENGTH(casts))
		if (parser_skip(parser, cast->spelling))
			return parse_operand(parser, parser_wrap(slot, CAST, cast->bits));
	if (parser_skip(parser, "+"))
		return parse_nested(parser, slot, parse_term);
	if (parser_skip(parser, "-"))
		return parse_operand(parser, parser_wrap(slot, NEGATE, 0));
	if (parser_skip(parser, "!"))
		return parse_operand(parser, parser_wrap(slot, NOT, 0));
	if (parser_skip(parser, "~"))
		return parse_operand(parser, parser_wrap(slot, INVERT, 0));
	if (parser->takes_names && parser_skip(parser, "*"))
		return parse_operand_of_program(parser, parser_wrap(slot, POINTEE, 0));
	if (parser->takes_names && parser_skip(parser, "&"))
		return parse_operand_of_program(parser, parser_wrap(slot, ADDRESS, 0));
	if (parser->takes_names && parser_take_type(parser, slot))
		return parse_operand_of_program(parser, *slot);
	if (parser_skip(parser, "(")) {
		TRY(parser_take_inner(parser, slot));
		if (!parser_skip(parser, ")"))
			return parser_expected(parser, "')'");
		return parser_take_suffixes(parser, slot);
	}
	if (is_name_of_program(parser)) {
		parser_take_name(parser, slot);
		return parser_take_suffixes(parser, slot);
	}
	const unsigned char *next = (const unsigned char *)parser->next;
	if (next[0] == '\'' && next[1] && next[2] == '\'') {
		parser->next += 3;
		parser_wrap(slot, LITERAL, next[1]);
		return NULL;
	}
	if ((*next == '"' || *next == '\'') && has_type(parser, EXPR_TEXT))
		return parse_quoted(parser, slot);
	if (isdigit(*next))
		return parse_number(parser, slot);
	if (isalpha(*next) || *next == '_')
		return parse_name(parser, slot);
	return parser_expected(parser, "a value");
}

static const struct binary *peek_binary(struct parser *parser)
{
	skip_blanks(parser);
	array_each(binary, binaries, LENGTH(binaries))
		if (starts_with(parser->next, binary->spelling))
			return binary;
	return NULL;
}

static struct error *parse_binary(struct parser *parser, int precedence, struct expr **slot);

// What a text is compared with needs no quotes: class == SCHED, host ~ node1*.
static struct error *parse_right(struct parser *parser, const struct binary *binary,
				 struct expr *node)
{
	skip_blanks(parser);
	size_t length = strcspn(parser->next, " \t\r\n()&|\"'");
	const struct expr_variable *variable = find_variable(parser, length);
	bool is_text = node->operands[0]->type == EXPR_TEXT;
	if (is_text && *parser->next == '\'')
		return parse_quoted(parser, &node->operands[1]);
	if (!is_text || !length || (variable && variable->type == EXPR_TEXT))
		return parse_binary(parser, binary->precedence + 1, &node->operands[1]);
	set_text(&node->operands[1], parser->next, length);
	parser->next += length;
	return NULL;
}

static struct error *parse_binary(struct parser *parser, int precedence, struct expr **slot)
{
	TRY(parse_term(parser, slot));
	while (true) {
		const struct binary *binary = peek_binary(parser);
		if (!binary || binary->precedence < precedence)
			return NULL;
		const char *place = parser->next;
		parser_skip(parser, binary->spelling);
		struct expr *node = parser_wrap(slot, binary->operation, 0);
		TRY(parse_right(parser, binary, node));
		TRY(check_types(parser, node, place));
	}
}

static struct error *parse_choice(struct parser *parser, struct expr **slot)
{
	TRY(parse_binary(parser, 1, slot));
	const char *place = parser->next;
	if (!parser_skip(parser, "?"))
		return NULL;
	struct expr *node = parser_wrap(slot, CHOOSE, 0);
	TRY(parse_nested(parser, &node->operands[1], parse_choice));
	if (!parser_skip(parser, ":"))
		return parser_expected(parser, "':'");
	TRY(parse_nested(parser, &node->operands[2], parse_choice));
	return check_types(parser, node, place);
}

static struct error *parse_whole(struct parser *parser, struct expr **ret)
{
	cleanup_expr struct expr *expr = NULL;
	TRY(parse_choice(parser, &expr));
	if (*parser->next)
		return parser_expected(parser, "an operator");
	expr->source = xstrdup(parser->text);
	*ret = take_ptr(expr);
	return NULL;
}

struct error *expr_parse(const char *text, const struct expr_variable *variables, struct expr **ret)
{
	struct parser parser = { .text = text, .next = text, .variables = variables };
	return parse_whole(&parser, ret);
}

struct error *expr_parse_with_names(const char *text, const struct expr_variable *variables,
				    enum expr_percent percent, struct expr **ret)
{
	struct parser parser = { .text = text,
				 .next = text,
				 .variables = variables,
				 .takes_names = true,
				 .percent = percent };
	return parse_whole(&parser, ret);
}

const char *expr_source(const struct expr *expr)
{
	return expr->source;
}

struct error *expr_check_condition(const struct expr *expr)
{
	if (expr->type != EXPR_TEXT)
		return NULL;
	return error_at(error_new("a text is no condition: compare it with =="), 0);
}

struct error *expr_parse_condition(const char *text, const struct expr_variable *variables,
				   struct expr **ret)
{
	TRY(expr_parse(text, variables, ret));
	struct error *err = expr_check_condition(*ret);
	if (err)
		expr_free(take_ptr(*ret));
	return err;
}

bool expr_needs_program(const struct expr *expr)
{
	array_each(operand, expr->operands, LENGTH(expr->operands))
		if (*operand && expr_needs_program(*operand))
			return true;
	return expr->type == EXPR_OF_PROGRAM;
}

enum expr_type expr_type(const struct expr *expr)
{
	return expr->type;
}

bool expr_uses(const struct expr *expr, size_t variable)
{
	array_each(operand, expr->operands, LENGTH(expr->operands))
		if (*operand && expr_uses(*operand, variable))
			return true;
	return expr->operation == VARIABLE && (size_t)expr->value.integer == variable;
}

bool expr_split(const struct expr *expr, const struct expr **left, const struct expr **right)
{
	*left = expr->operands[0];
	*right = expr->operands[1];
	return expr->operation == AND;
}

void expr_free(struct expr *expr)
{
	if (!expr)
		return;
	array_each(operand, expr->operands, LENGTH(expr->operands))
		expr_free(*operand);
	if (expr->operation == LITERAL && expr->type == EXPR_TEXT)
		free((char *)expr->value.text);
	free(expr->text);
	free(expr->source);
	free(expr);
}
