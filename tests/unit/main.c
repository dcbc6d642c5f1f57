// Runs the unit tests: properties of the parsers, on seeded random input.
#include "tests/unit/unit.h"

int main(void)
{
	return base_tests() + spool_tests() + expr_tests() + shell_tests() + agent_tests() +
		       probe_tests() + metrics_tests() + corpus_tests() + seccomp_tests() +
		       hooks_tests() + names_tests() + transport_tests() + journal_tests() +
		       rollups_tests() !=
	       0;
}
