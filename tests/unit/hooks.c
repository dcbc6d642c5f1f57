// Hooks inside the process: their programs against the evaluator, and their decoder against
// objdump.
#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <sys/mman.h>
#include <unistd.h>

#include "hostd/arch/instruction.h"
#include "hostd/sources/jumps/compiler.h"
#include "hostd/symbols/operand.h"
#include "tests/unit/unit.h"

enum {
	ANSWER = VALUE_FIRST_VARIABLE
};

static void write_expression(struct buffer *text, int depth)
{
	static const char *const leaves[] = { "a", "b",	 "c",  "0",
					      "1", "63", "64", "0x7fffffffffffffff" };
	static const char *const prefixes[] = {
		"-", "!", "~", "(int)", "(unsigned char)", "(short)"
	};
	static const char *const infixes[] = { "+", "-",  "*",	"/", "%",  "<<", ">>", "&",  "|",
					       "^", "==", "!=", "<", "<=", ">",	 ">=", "&&", "||" };
	size_t shape = depth ? below(8) : 0;
	if (shape == 0) {
		buffer_printf(text, "%s", leaves[below(LENGTH(leaves))]);
		return;
	}
	buffer_printf(text, "%s(", shape == 1 ? prefixes[below(LENGTH(prefixes))] : "");
	write_expression(text, depth - 1);
	if (shape == 2) {
		buffer_printf(text, " ? ");
		write_expression(text, depth - 1);
	}
	if (shape >= 2) {
		buffer_printf(text, " %s ", shape == 2 ? ":" : infixes[below(LENGTH(infixes))]);
		write_expression(text, depth - 1);
	}
	buffer_printf(text, ")");
}

static union expr_value look_up(void *values, size_t index, int64_t argument)
{
	(void)argument;
	return (union expr_value){ ((const int64_t *)values)[VALUE_ARG0 + index] };
}

// The program leaves its value in ANSWER, and a 1 after it unless it has divided by zero.
static void run_compiled(struct shared *shared, const struct expr *expr)
{
	const struct binding bindings[] = { { .place = compiler_value(VALUE_ARG0) },
					    { .place = compiler_value(VALUE_ARG0 + 1) },
					    { .place = compiler_value(VALUE_ARG0 + 2) } };
	cleanup_compiler struct compiler compiler = { .bindings = bindings };
	struct place_of_value value = compiler_expression(&compiler, expr, VALUE_FIRST_TEMPORARY);
	compiler_emit(&compiler, OP_MOVE, ANSWER, value, no_operand, 0);
	compiler_emit(&compiler, OP_MOVE, ANSWER + 1, compiler_constant(1), no_operand, 0);
	compiler_land_faults(&compiler);
	struct action action = { 0 };
	assert_fine(compiler_finish(&compiler, shared, &action.program));
	struct thread_area *thread = shared->segment->threads;
	thread->values[ANSWER + 1] = 0;
	runtime_interpret(
		&(struct hit){ .segment = shared->segment, .thread = thread, .action = &action });
}

TEST(a_compiled_expression_has_the_evaluators_value)
{
	static const struct expr_variable names[] = {
		{ .name = "a" }, { .name = "b" }, { .name = "c" }, { 0 }
	};
	static const int64_t samples[] = { 0, 1, -1, 7, -64, 300, INT32_MAX, INT64_MIN, INT64_MAX };
	struct shared shared = { .segment = mmap(NULL, segment_size(1), PROT_READ | PROT_WRITE,
						 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) };
	int64_t *values = shared.segment->threads->values;
	for (int round = 0; round < ROUNDS; round++) {
		cleanup_buffer struct buffer text = { 0 };
		write_expression(&text, 4);
		cleanup_expr struct expr *expr = NULL;
		assert_fine(expr_parse(buffer_text(&text), names, &expr));
		for (size_t i = 0; i < 3; i++)
			values[VALUE_ARG0 + i] = samples[below(LENGTH(samples))];
		union expr_value expected;
		bool has_value = expr_evaluate(expr, look_up, values, &expected);
		run_compiled(&shared, expr);
		if (has_value != values[ANSWER + 1] ||
		    (has_value && expected.integer != values[ANSWER]))
			fail_msg("%s", buffer_text(&text));
	}
	munmap(shared.segment, segment_size(1));
}

// The C library has hand-written code for many extensions, such as AVX-512 and SVE.
TEST(instructions_are_decoded_as_objdump_does)
{
	Dl_info library;
	assert_true(dladdr(gnu_get_libc_version(), &library));
	cleanup_free char *command =
		xasprintf("objdump -d --insn-width=15 '%s'", library.dli_fname);
	FILE *listing = popen(command, "r"); // NOLINT(cert-env33-c)
	size_t checked = 0;
	for (char line[1024]; fgets(line, sizeof(line), listing);)
		checked += check_listing_line(line);
	assert_int_equal(pclose(listing), 0);
	assert_true(checked > 100000);
}

int64_t evaluate_operand(const char *text, const uint64_t *registers)
{
	Wire__Operand *operand = operand_parse(text, NULL, 0);
	int64_t values[6];
	operand_values(BODY(Site, site, .n_operands = 1, .operands = &operand), registers, getpid(),
		       values);
	free(operand);
	return values[0];
}

TEST(no_bytes_make_the_decoder_read_too_far)
{
	for (int round = 0; round < 20 * ROUNDS; round++) {
		size_t size = 1 + below(15);
		cleanup_free uint8_t *bytes = xcalloc(size, 1);
		for (size_t i = 0; i < size; i++)
			bytes[i] = below(256);
		struct instruction instruction;
		if (arch_decode(bytes, size, 0, &instruction))
			assert_in_range(instruction.length, 1, size);
	}
}

GROUP(hooks_tests, cmocka_unit_test(a_compiled_expression_has_the_evaluators_value),
      cmocka_unit_test(instructions_are_decoded_as_objdump_does),
      cmocka_unit_test(no_bytes_make_the_decoder_read_too_far))
