// What the unit tests share: cmocka, and seeded random input.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/buffer.h"
#include "base/error.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)
#define GROUP(name, ...)                                                                           \
	int name(void)                                                                             \
	{                                                                                          \
		const struct CMUnitTest tests[] = { __VA_ARGS__ };                                 \
		srandom(1);                                                                        \
		return cmocka_run_group_tests_name(#name, tests, NULL, NULL);                      \
	}

enum {
	ROUNDS = 5000
};

int base_tests(void), expr_tests(void), shell_tests(void), agent_tests(void), probe_tests(void),
	metrics_tests(void), corpus_tests(void), seccomp_tests(void), hooks_tests(void),
	names_tests(void), spool_tests(void), transport_tests(void), journal_tests(void),
	rollups_tests(void), processor_tests(void);

// Compares the decoder with a line of objdump's. Returns false for a line without an instruction.
bool check_listing_line(char *line);
// Returns the value of a marker's argument in this process, with these registers by DWARF number.
int64_t evaluate_operand(const char *text, const uint64_t *registers);

static inline size_t below(size_t limit)
{
	return (size_t)random() % limit;
}

// Up to `most` of the pieces, in any order.
#define JUMBLE(most, ...)                                                                          \
	jumble(most, (const char *[]){ __VA_ARGS__ },                                              \
	       sizeof((const char *[]){ __VA_ARGS__ }) / sizeof(char *))

static inline char *jumble(size_t most, const char *const *pieces, size_t count)
{
	struct buffer text = { 0 };
	for (size_t left = below(most + 1); left; left--)
		buffer_printf(&text, "%s", pieces[below(count)]);
	return buffer_take(&text);
}

static inline void assert_fine(struct error *err)
{
	if (err)
		fail_msg("%s", err->message);
}

static inline void assert_refused(struct error *taken, const char *words)
{
	cleanup_error struct error *err = taken;
	if (!err || !strstr(err->message, words))
		fail_msg("expected '%s', got '%s'", words, err ? err->message : "success");
}
