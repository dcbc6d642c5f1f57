// A line of one of the tables in /proc: a key, and numbers.
#pragma once

#include "collectors/metric_names.h"

enum {
	PROCTABLE_COLUMNS = 24
};

struct proc_line {
	const char *key;
	const char *rest;
};

// Ends the key within the line.
struct proc_line proctable_split(enum metric_file file, char *line);
// Words between the numbers are passed over. Gives how many there are.
int proctable_numbers(const char *rest, double ret[PROCTABLE_COLUMNS]);
