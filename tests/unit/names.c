// The parsers of names and lines that are not DWARF's.
#include "hostd/symbols/perf_map.h"
#include "tests/fuzz/targets.h"
#include "tests/unit/unit.h"

enum {
	ADDRESSES = 64
};

TEST(the_latest_line_of_a_perf_map_wins)
{
	for (int round = 0; round < ROUNDS / 50; round++) {
		struct perf_map *map = perf_map_new(getpid());
		int latest[2 * ADDRESSES] = { 0 };
		for (int number = 1; number <= 12; number++) {
			size_t begin = below(ADDRESSES), size = below(ADDRESSES / 3);
			cleanup_free char *line = xasprintf("%zx %#zx %d\r\n", begin, size, number);
			perf_map_add_line(map, line);
			for (size_t i = 0; i < size; i++)
				latest[begin + i] = number;
		}
		for (size_t address = 0; address < LENGTH(latest); address++)
			assert_int_equal(strtol(perf_map_find(map, address) ?: "0", NULL, 10),
					 latest[address]);
		perf_map_free(map);
	}
}

// Small numbers are likely, so that offsets lead somewhere.
TEST(any_table_of_go_or_python_is_read_within_its_bytes)
{
	for (int round = 0; round < ROUNDS; round++) {
		size_t size = 1 + below(160);
		cleanup_free uint8_t *input = xcalloc(size, 1);
		input[0] = round % 2 ? 'g' : 'y';
		for (size_t i = 1; i < size; i += below(2) ? 4 : 1)
			input[i] = below(below(4) ? 48 : 256);
		assert_int_equal(LLVMFuzzerTestOneInput(input, size), 0);
	}
}

GROUP(names_tests, cmocka_unit_test(the_latest_line_of_a_perf_map_wins),
      cmocka_unit_test(any_table_of_go_or_python_is_read_within_its_bytes))
