// Parses a line of one of the tables in /proc.
#include "collectors/metrics/proctable.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define SEPARATORS " \t=/"

static struct proc_line split_after_key(char *key, const char *key_ends)
{
	char *rest = key + strcspn(key, key_ends);
	if (*rest) {
		*rest = '\0';
		rest++;
	}
	return (struct proc_line){ key, rest };
}

struct proc_line proctable_split(enum metric_file file, char *line)
{
	switch (file) {
	case FILE_LOAD:
		return (struct proc_line){ "", line };
	case FILE_PROCESS: // the process's name is in parentheses, and may hold any character
		return (struct proc_line){ "", strrchr(line, ')') ?: "" };
	case FILE_DISKS: // the device's major and minor numbers come before its name
		return split_after_key(line + strspn(line, " 0123456789"), " ");
	default:
		return split_after_key(line + strspn(line, " "), " :");
	}
}

static bool is_number(const char *word)
{
	if (*word == '-')
		word++;
	return isdigit((unsigned char)*word);
}

// Nearly all numbers are integers, which are much quicker to parse as such.
static double parse_number(const char *word)
{
	char *end;
	unsigned long long integer = strtoull(word, &end, 10);
	return *end == '.' ? strtod(word, NULL) : (double)integer;
}

int proctable_numbers(const char *rest, double ret[PROCTABLE_COLUMNS])
{
	int count = 0;
	const char *word = rest + strspn(rest, SEPARATORS);
	while (*word && count < PROCTABLE_COLUMNS) {
		if (is_number(word))
			ret[count++] = parse_number(word);
		word += strcspn(word, SEPARATORS);
		word += strspn(word, SEPARATORS);
	}
	return count;
}
