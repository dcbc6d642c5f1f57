// The expression language, against the C compiler.
#include "base/expr.h"
#include "tests/unit/unit.h"

static const struct expr_variable names[] = {
	{ .name = "a" }, { .name = "b" }, { .name = "c" }, { 0 }
};
static const struct expr_variable typed[] = { { "n", EXPR_INT, false },
					      { "share", EXPR_REAL, false },
					      { "host", EXPR_TEXT, false },
					      { "twice", EXPR_INT, true },
					      { 0 } };

static union expr_value look_up(void *values, size_t index, int64_t argument)
{
	return index == 3 ? (union expr_value){ (int64_t)(2 * (uint64_t)argument) }
			  : ((const union expr_value *)values)[index];
}

static int64_t value_of(const char *text, int64_t a, int64_t b, int64_t c)
{
	cleanup_expr struct expr *expr = NULL;
	union expr_value value;
	assert_fine(expr_parse(text, names, &expr));
	assert_true(
		expr_evaluate(expr, look_up, (union expr_value[]){ { a }, { b }, { c } }, &value));
	return value.integer;
}

#define AS_IN_C(text) assert_int_equal(value_of(#text, a, b, c), (int64_t)(text))

#pragma GCC diagnostic ignored "-Wparentheses"
TEST(operators_bind_as_in_c)
{
	for (int round = 0; round < ROUNDS / 10; round++) {
		int64_t a = (int64_t)below(9) - 4, b = (int64_t)below(300), c = (int64_t)below(5);
		AS_IN_C(a + b * c - a);
		AS_IN_C(a - b - c);
		AS_IN_C(b / (c + 1) % 7 * -a);
		AS_IN_C(b << c + 1 >> 2);
		AS_IN_C(a | b ^ c & a);
		AS_IN_C(a<b == c> a);
		AS_IN_C(a & b != c);
		AS_IN_C(a <= c || b >= 'd' && !c);
		AS_IN_C(a ? b : c ? ~a : 0x10 + 010);
		AS_IN_C(c && b / c);
		AS_IN_C((unsigned char)a + (short)(b * 999) + (long)(unsigned)a % 5);
	}
	assert_int_equal(value_of("(int)a", 0xffffffff, 0, 0), -1);
	assert_int_equal(value_of("a / b", INT64_MIN, -1, 0), INT64_MIN);
}

TEST(nonsense_gets_a_column)
{
	int accepted = 0;
	for (int round = 0; round < 10 * ROUNDS; round++) {
		cleanup_free char *text = JUMBLE(7, "a", "0", "9", "(", ")", "-", "/", "<<", "?",
						 ":", " ", "'", "(int)", "=", "%");
		cleanup_expr struct expr *expr = NULL;
		cleanup_error struct error *err = expr_parse(text, names, &expr);
		if (err)
			assert_in_range(err->column, 1, strlen(text) + 1);
		else
			accepted +=
				expr_evaluate(expr, look_up, (union expr_value[]){ { INT64_MIN } },
					      &(union expr_value){ 0 });
	}
	assert_true(accepted > 100);
}

static struct error *test_typed(const char *text, bool *ret)
{
	cleanup_expr struct expr *expr = NULL;
	TRY(expr_parse_condition(text, typed, &expr));
	expr_test(expr, look_up,
		  (union expr_value[]){ { 3 }, { .real = 0.25 }, { .text = "db-1" } }, ret);
	return NULL;
}

TEST(fractions_and_texts)
{
	static const char *const truths[] = { "share > 0.2 && share * n == 0.75",
					      "share == 250ms",
					      "n / 2 == 1 && n / 2.0 == 1.5",
					      "host == db-1",
					      "host != 'd'",
					      "host ~ db-* && host !~ \"*2\"",
					      "(n ? host : \"x\") == host",
					      "twice(n + 1) == 8",
					      "!(share / 0 * 0 < 1)",
					      "(int)(share * 10) == 2" };
	bool holds = false;
	array_each(truth, truths, LENGTH(truths)) {
		assert_fine(test_typed(*truth, &holds));
		assert_true(holds);
	}
	assert_refused(test_typed("n == \"3\"", &holds), "a text on one side");
	assert_refused(test_typed("share % 2", &holds), "whole number");
	assert_refused(test_typed("host", &holds), "no condition");
	for (int round = 0; round < 10 * ROUNDS; round++) {
		cleanup_free char *text =
			JUMBLE(7, "n", "share", "host", "twice", "(", ")", "1.5", "\"", "'", "\\",
			       "~", "==", "<", "+", "?", ":", " ", "!", "(int)", "&&", "%");
		cleanup_error struct error *err = test_typed(text, &holds);
		if (err)
			assert_in_range(err->column, 1, strlen(text) + 1);
	}
}

static struct error *parse_with_names(const char *text, struct expr **ret)
{
	return expr_parse_with_names(text, names, EXPR_PERCENT_IS_MEMBER, ret);
}

// An expression that needs no program is one that the plain parser takes too.
TEST(names_of_the_program)
{
	int with_names = 0;
	for (int round = 0; round < 10 * ROUNDS; round++) {
		cleanup_free char *text =
			JUMBLE(7, "a", "grid", "`", "::", "'x.c'", ".", "->", "%", "[", "]", "(",
			       ")", ":", ",", "*", "&", "1", "1.5", " ", "(char *)", "?", "+");
		cleanup_expr struct expr *expr = NULL;
		cleanup_expr struct expr *plain = NULL;
		cleanup_error struct error *err = parse_with_names(text, &expr);
		if (err)
			assert_in_range(err->column, 1, strlen(text) + 1);
		else if (expr_needs_program(expr))
			with_names++;
		else if (!strchr(text,
				 '\'')) // the plain parser has no texts, as its variables have none
			assert_fine(expr_parse(text, names, &plain));
	}
	assert_true(with_names > 100);
}

TEST(limits_of_names)
{
	static const char *const repeated[] = { ".next", "[0]", "[p", "[0,", "%b" };
	array_each(part, repeated, LENGTH(repeated)) {
		cleanup_buffer struct buffer text = { 0 };
		buffer_printf(&text, "p");
		for (int i = 0; i < 100000; i++)
			buffer_printf(&text, "%s", *part);
		cleanup_error struct error *err =
			parse_with_names(buffer_text(&text), &(struct expr *){ NULL });
		assert_non_null(err);
	}
}

TEST(limits)
{
	cleanup_buffer struct buffer deep = { 0 }, wide = { 0 };
	for (int i = 0; i < 100000; i++) {
		buffer_printf(&deep, "(");
		buffer_printf(&wide, "a+");
	}
	assert_refused(expr_parse(buffer_text(&deep), names, &(struct expr *){ NULL }),
		       "nests deeper");
	assert_refused(expr_parse(buffer_text(&wide), names, &(struct expr *){ NULL }), "terms");
}

GROUP(expr_tests, cmocka_unit_test(operators_bind_as_in_c),
      cmocka_unit_test(nonsense_gets_a_column), cmocka_unit_test(fractions_and_texts),
      cmocka_unit_test(names_of_the_program), cmocka_unit_test(limits_of_names),
      cmocka_unit_test(limits))
