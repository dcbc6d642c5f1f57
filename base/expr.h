// The expression language: C's operators and casts over 64-bit integers and named variables.
// Whoever uses it says which variables exist, and supplies their values.
#pragma once

#include "base/error.h"

enum {
	EXPR_MAX_DEPTH = 64,
	EXPR_MAX_TERMS = 1024,
};

struct expr;

// Gives the value of the variable with this index among the names passed to expr_parse.
typedef int64_t expr_lookup(void *context, size_t variable);

// The names end with NULL. An error carries its column.
struct error *expr_parse(const char *text, const char *const *names, struct expr **ret);
// Arithmetic wraps. The one failure is a division by zero.
bool expr_evaluate(const struct expr *expr, expr_lookup *lookup, void *context, int64_t *ret);
void expr_free(struct expr *expr);

DEFINE_CLEANUP(struct expr *, expr_free)
#define cleanup_expr CLEANUP(expr_free)
