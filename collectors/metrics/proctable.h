// Parses a line of one of the tables in /proc into a key and numbers.
#pragma once

enum metric_file {
	FILE_STAT,
	FILE_LOAD,
	FILE_MEMORY,
	FILE_VM,
	FILE_DISKS,
	FILE_INTERFACES,
	FILE_TCP,
	FILE_CPU_PRESSURE,
	FILE_MEMORY_PRESSURE,
	FILE_IO_PRESSURE,
	FILE_PROCESS,
	FILE_PROCESS_IO,
	METRIC_FILES
};

enum {
	PROCTABLE_COLUMNS = 24
};

struct proc_line {
	const char *key; // "" in a file of one line
	const char *rest;
};

// Writes a NUL into the line, after the key.
struct proc_line proctable_split(enum metric_file file, char *line);
// Parses the numbers in the rest of a line, passing over other words. Returns how many there are.
int proctable_numbers(const char *rest, double ret[PROCTABLE_COLUMNS]);
