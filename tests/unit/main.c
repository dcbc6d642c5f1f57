// Runs the unit tests: properties of the parsers, on seeded random input.
#include "tests/unit/unit.h"

int main(void)
{
	// The tests of seccomp fork, which is slow once the sanitizer has taken much memory.
	int failures = seccomp_tests();
	return failures + base_tests() + spool_tests() + expr_tests() + shell_tests() +
		       agent_tests() + probe_tests() + metrics_tests() + corpus_tests() +
		       hooks_tests() + names_tests() + transport_tests() + journal_tests() +
		       rollups_tests() + processor_tests() !=
	       0;
}
