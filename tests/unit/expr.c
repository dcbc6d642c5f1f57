// The expression language, against the C compiler.
#include "base/expr.h"
#include "tests/unit/unit.h"

static const char *const names[] = { "a", "b", "c", NULL };

static int64_t look_up(void *values, size_t index)
{
	return ((const int64_t *)values)[index];
}

static int64_t value_of(const char *text, int64_t a, int64_t b, int64_t c)
{
	cleanup_expr struct expr *expr = NULL;
	int64_t value;
	assert_fine(expr_parse(text, names, &expr));
	assert_true(expr_evaluate(expr, look_up, (int64_t[]){ a, b, c }, &value));
	return value;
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
			accepted += expr_evaluate(expr, look_up, (int64_t[]){ INT64_MIN },
						  &(int64_t){ 0 });
	}
	assert_true(accepted > 100);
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
      cmocka_unit_test(nonsense_gets_a_column), cmocka_unit_test(limits))
