// What the two halves of the expression parser share: expr.c has C's operators and literals, and
// expr_names.c has the names of a program's variables.
#pragma once

#include "base/expr_tree.h"

struct parser {
	const char *text, *next;
	const struct expr_variable *variables;
	int depth, terms;
	bool takes_names;
	enum expr_percent percent;
};

// expr.c

// Notes the parser's position in the error.
struct error *parser_fault(const struct parser *parser, struct error *err);
struct error *parser_expected(const struct parser *parser, const char *what);
// Moves past the spelling if it comes next, and returns whether it did.
bool parser_skip(struct parser *parser, const char *spelling);
// Makes *slot the first operand of a new node, which takes its place.
struct expr *parser_wrap(struct expr **slot, enum operation operation, int64_t value);
// Fails past the limit of terms.
struct error *parser_count_term(struct parser *parser);
// Parses what stands within brackets.
struct error *parser_take_inner(struct parser *parser, struct expr **slot);

// expr_names.c

// Returns the length of the program's name that comes next, with its scopes; or 0.
size_t parser_name_length(const struct parser *parser);
void parser_take_name(struct parser *parser, struct expr **slot);
// Takes a cast such as (struct grid *) or (double) if one comes next, and returns whether it did.
bool parser_take_type(struct parser *parser, struct expr **slot);
// Takes all members and subscripts that follow the operand in *slot.
struct error *parser_take_suffixes(struct parser *parser, struct expr **slot);
