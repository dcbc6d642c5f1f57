// The expression language: a precedence-climbing parser and a tree walker.
#include "base/expr.h"

#include <ctype.h>

#include "base/strings.h"

enum operation {
	NUMBER,
	VARIABLE,
	CAST,
	NEGATE,
	NOT,
	INVERT,
	CHOOSE,
	OR,
	AND,
	BIT_OR,
	BIT_XOR,
	BIT_AND,
	EQUAL,
	UNEQUAL,
	LESS,
	AT_MOST,
	GREATER,
	AT_LEAST,
	LEFT,
	RIGHT,
	ADD,
	SUBTRACT,
	MULTIPLY,
	DIVIDE,
	REMAINDER,
};

struct expr {
	enum operation operation;
	int64_t value; // the number, the variable's index, or the cast's index
	struct expr *operands[3];
};

// Longer spellings come before their prefixes.
static const struct binary {
	const char *spelling;
	int precedence;
	enum operation operation;
} binaries[] = {
	{ "||", 1, OR },     { "&&", 2, AND },	     { "==", 6, EQUAL },   { "!=", 6, UNEQUAL },
	{ "<<", 8, LEFT },   { ">>", 8, RIGHT },     { "<=", 7, AT_MOST }, { ">=", 7, AT_LEAST },
	{ "<", 7, LESS },    { ">", 7, GREATER },    { "|", 3, BIT_OR },   { "^", 4, BIT_XOR },
	{ "&", 5, BIT_AND }, { "+", 9, ADD },	     { "-", 9, SUBTRACT }, { "*", 10, MULTIPLY },
	{ "/", 10, DIVIDE }, { "%", 10, REMAINDER },
};

static const struct cast {
	const char *spelling;
	int bits;
	bool is_signed;
} casts[] = {
	{ "(char)", 8, true },		 { "(short)", 16, true },
	{ "(int)", 32, true },		 { "(long)", 64, true },
	{ "(unsigned char)", 8, false }, { "(unsigned short)", 16, false },
	{ "(unsigned)", 32, false },	 { "(unsigned int)", 32, false },
};

struct parser {
	const char *text, *next;
	const char *const *names;
	int depth, terms;
};

static struct error *fault(const struct parser *parser, struct error *err)
{
	return error_at(err, parser->next - parser->text);
}

static bool skip(struct parser *parser, const char *spelling)
{
	parser->next += strspn(parser->next, " \t");
	if (!starts_with(parser->next, spelling))
		return false;
	parser->next += strlen(spelling);
	return true;
}

static struct error *expected(const struct parser *parser, const char *what)
{
	if (*parser->next == '=')
		return fault(parser, error_new("'=' is no operator (did you mean '=='?)"));
	if (!*parser->next)
		return fault(parser, error_new("the expression ends where %s should follow", what));
	return fault(parser, error_new("expected %s at '%.20s'", what, parser->next));
}

// Makes *slot the first operand of a new node, which takes its place.
static struct expr *wrap(struct expr **slot, enum operation operation, int64_t value)
{
	*slot = NEW(struct expr, operation, value, { *slot });
	return *slot;
}

static struct error *parse_name(struct parser *parser, struct expr **slot)
{
	size_t length = 0;
	while (isalnum((unsigned char)parser->next[length]) || parser->next[length] == '_')
		length++;
	cleanup_free char *name = xstrndup(parser->next, length);
	cleanup_strings struct strings known = { 0 };
	for (int64_t i = 0; parser->names[i]; i++) {
		if (!strcmp(name, parser->names[i])) {
			parser->next += length;
			wrap(slot, VARIABLE, i);
			return NULL;
		}
		strings_add(&known, parser->names[i]);
	}
	cleanup_free char *hint = strings_suggest(&known, name);
	cleanup_free char *all = strings_join(&known, ", ");
	return fault(parser,
		     error_new("unknown variable '%s'%s\n  There are: %s.", name, hint, all));
}

static struct error *parse_number(struct parser *parser, struct expr **slot)
{
	char *end;
	errno = 0;
	uint64_t value = strtoull(parser->next, &end, 0);
	if (errno)
		return fault(parser, error_new("the number does not fit in 64 bits"));
	if (isalnum((unsigned char)*end) || *end == '.')
		return expected(parser, "a whole number");
	parser->next = end;
	wrap(slot, NUMBER, (int64_t)value);
	return NULL;
}

static struct error *parse_choice(struct parser *parser, struct expr **slot);
static struct error *parse_term(struct parser *parser, struct expr **slot);

static struct error *parse_nested(struct parser *parser, struct expr **slot,
				  struct error *(*parse)(struct parser *, struct expr **))
{
	if (++parser->depth > EXPR_MAX_DEPTH)
		return fault(parser, error_new("the expression nests deeper than the limit of %d",
					       EXPR_MAX_DEPTH));
	TRY(parse(parser, slot));
	parser->depth--;
	return NULL;
}

static struct error *parse_term(struct parser *parser, struct expr **slot)
{
	if (++parser->terms > EXPR_MAX_TERMS)
		return fault(parser, error_new("the expression has more than the limit of %d terms",
					       EXPR_MAX_TERMS));
	for (int64_t i = 0; i < (int64_t)LENGTH(casts); i++)
		if (skip(parser, casts[i].spelling))
			return parse_nested(parser, wrap(slot, CAST, i)->operands, parse_term);
	if (skip(parser, "+"))
		return parse_nested(parser, slot, parse_term);
	if (skip(parser, "-"))
		return parse_nested(parser, wrap(slot, NEGATE, 0)->operands, parse_term);
	if (skip(parser, "!"))
		return parse_nested(parser, wrap(slot, NOT, 0)->operands, parse_term);
	if (skip(parser, "~"))
		return parse_nested(parser, wrap(slot, INVERT, 0)->operands, parse_term);
	if (skip(parser, "(")) {
		TRY(parse_nested(parser, slot, parse_choice));
		return skip(parser, ")") ? NULL : expected(parser, "')'");
	}
	const unsigned char *next = (const unsigned char *)parser->next;
	if (next[0] == '\'' && next[1] && next[2] == '\'') {
		parser->next += 3;
		wrap(slot, NUMBER, next[1]);
		return NULL;
	}
	if (isdigit(*next))
		return parse_number(parser, slot);
	if (isalpha(*next) || *next == '_')
		return parse_name(parser, slot);
	return expected(parser, "a value");
}

static const struct binary *peek_binary(struct parser *parser)
{
	skip(parser, "");
	array_each(binary, binaries, LENGTH(binaries))
		if (starts_with(parser->next, binary->spelling))
			return binary;
	return NULL;
}

static struct error *parse_binary(struct parser *parser, int precedence, struct expr **slot)
{
	TRY(parse_term(parser, slot));
	const struct binary *binary;
	while ((binary = peek_binary(parser)) && binary->precedence >= precedence) {
		skip(parser, binary->spelling);
		struct expr *node = wrap(slot, binary->operation, 0);
		TRY(parse_binary(parser, binary->precedence + 1, &node->operands[1]));
	}
	return NULL;
}

static struct error *parse_choice(struct parser *parser, struct expr **slot)
{
	TRY(parse_binary(parser, 1, slot));
	if (!skip(parser, "?"))
		return NULL;
	struct expr *node = wrap(slot, CHOOSE, 0);
	TRY(parse_nested(parser, &node->operands[1], parse_choice));
	if (!skip(parser, ":"))
		return expected(parser, "':'");
	return parse_nested(parser, &node->operands[2], parse_choice);
}

struct error *expr_parse(const char *text, const char *const *names, struct expr **ret)
{
	struct parser parser = { .text = text, .next = text, .names = names };
	cleanup_expr struct expr *expr = NULL;
	TRY(parse_choice(&parser, &expr));
	if (*parser.next)
		return expected(&parser, "an operator");
	*ret = take_ptr(expr);
	return NULL;
}

struct evaluation {
	expr_lookup *lookup;
	void *context;
	bool failed;
};

static int64_t apply_cast(const struct cast *cast, int64_t value)
{
	int unused = 64 - cast->bits;
	uint64_t top = (uint64_t)value << unused;
	return cast->is_signed ? (int64_t)top >> unused : (int64_t)(top >> unused);
}

static int64_t apply_binary(enum operation operation, int64_t a, int64_t b, bool *failed)
{
	uint64_t x = a, y = b;
	switch (operation) {
	case BIT_OR:
		return a | b;
	case BIT_XOR:
		return a ^ b;
	case BIT_AND:
		return a & b;
	case EQUAL:
		return a == b;
	case UNEQUAL:
		return a != b;
	case LESS:
		return a < b;
	case AT_MOST:
		return a <= b;
	case GREATER:
		return a > b;
	case AT_LEAST:
		return a >= b;
	case LEFT:
		return y > 63 ? 0 : (int64_t)(x << y);
	case RIGHT:
		return a >> MIN(y, 63);
	case ADD:
		return (int64_t)(x + y);
	case SUBTRACT:
		return (int64_t)(x - y);
	case MULTIPLY:
		return (int64_t)(x * y);
	default:
		break;
	}
	*failed |= !b;
	if (!b || b == -1) // INT64_MIN / -1 traps
		return operation == DIVIDE ? (int64_t)(x * y) : 0;
	return operation == DIVIDE ? a / b : a % b;
}

static int64_t evaluate(const struct expr *expr, struct evaluation *run)
{
	if (expr->operation == NUMBER)
		return expr->value;
	if (expr->operation == VARIABLE)
		return run->lookup(run->context, expr->value);
	int64_t first = evaluate(expr->operands[0], run);
	switch (expr->operation) {
	case CAST:
		return apply_cast(&casts[expr->value], first);
	case NEGATE:
		return (int64_t)(0 - (uint64_t)first);
	case NOT:
		return !first;
	case INVERT:
		return ~first;
	case CHOOSE:
		return evaluate(expr->operands[first ? 1 : 2], run);
	case OR:
		return first || evaluate(expr->operands[1], run);
	case AND:
		return first && evaluate(expr->operands[1], run);
	default:
		return apply_binary(expr->operation, first, evaluate(expr->operands[1], run),
				    &run->failed);
	}
}

bool expr_evaluate(const struct expr *expr, expr_lookup *lookup, void *context, int64_t *ret)
{
	struct evaluation run = { lookup, context, false };
	*ret = evaluate(expr, &run);
	return !run.failed;
}

void expr_free(struct expr *expr)
{
	if (!expr)
		return;
	array_each(operand, expr->operands, LENGTH(expr->operands))
		expr_free(*operand);
	free(expr);
}
