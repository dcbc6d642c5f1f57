// Probes' programs, their histograms' buckets, and markers' operands.
#include "base/probe/program.h"
#include "hostd/symbols/operand.h"
#include "tests/unit/unit.h"

TEST(a_program_is_taken_or_gets_a_column)
{
	int accepted = 0;
	for (int round = 0; round < 10 * ROUNDS; round++) {
		cleanup_free char *head = JUMBLE(3, "f:entry", "pid1", ":", "libc:", "tick-1s", ",",
						 "/arg0/", "/", " ", "/* */", "*", "$target");
		cleanup_free char *body =
			JUMBLE(4, "@=count()", "@a", "[", "]", "[ustack(2)]", "=", "sum(", "arg1",
			       ")", ";", "self->a", "->", "\"", "=lquantize(arg0,0,", "9", ",",
			       "printa(@)", "copyinstr(", "}", "{");
		cleanup_free char *text = xasprintf(round % 9 ? "%s{%s}" : "%s%s", head, body);
		cleanup_program struct program *program = NULL;
		cleanup_error struct error *err = program_parse(text, &program);
		if (err) {
			assert_in_range(err->column, 1, strlen(text) + 1);
			continue;
		}
		accepted++;
		array_each(aggregation, program->aggregations, program->aggregation_count) {
			cleanup_free char *written = aggregation_kind_format(&aggregation->kind);
			struct aggregation_kind read;
			assert_true(aggregation_kind_parse(written, &read));
			assert_string_equal(read.types, aggregation->kind.types);
			assert_int_equal(read.buckets.aggregator,
					 aggregation->kind.buckets.aggregator);
		}
	}
	assert_true(accepted > 100);
}

TEST(a_value_lies_between_its_bucket_and_the_next)
{
	int checked = 0;
	for (int round = 0; round < 10 * ROUNDS; round++) {
		struct buckets buckets = { QUANTIZE + below(3),
					   { (int64_t)below(16) - 4, (int64_t)below(40) >> below(6),
					     (int64_t)below(8), (int64_t)below(33) } };
		cleanup_error struct error *err = buckets_check(&buckets);
		int64_t value = (int64_t)below(1 << below(30));
		if (err)
			continue;
		int64_t bucket = buckets_find(&buckets, value),
			next = buckets_step(&buckets, bucket, true);
		assert_true(bucket <= value && (value < next || next == bucket));
		assert_int_equal(buckets_find(&buckets, next), next);
		assert_true(next == bucket || buckets_step(&buckets, next, false) == bucket);
		checked += buckets.aggregator == LLQUANTIZE;
	}
	assert_true(checked > 50);
}

TEST(operands)
{
	for (int round = 0; round < 10 * ROUNDS; round++) {
		cleanup_free char *text =
			JUMBLE(7, "8@", "-", "4", "@", "$", "%", "%rax", "%rip", "(", ")", ",", "x",
			       "x1", "sp", "[", "]", ", lsl ");
		cleanup_free Wire__Operand *operand = operand_parse(text, NULL, 0);
		assert_in_range(operand->size + 8, 0, 16);
		assert_in_range(operand->origin + 1, 0, ARCH_DWARF_REGISTERS);
		assert_in_range(operand->index + 1, 0, ARCH_DWARF_REGISTERS);
	}
}

GROUP(probe_tests, cmocka_unit_test(a_program_is_taken_or_gets_a_column),
      cmocka_unit_test(a_value_lies_between_its_bucket_and_the_next), cmocka_unit_test(operands))
