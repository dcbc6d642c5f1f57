// A line of one of the tables in /proc.
#include "hostd/host/proctable.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

struct proc_line proctable_split(enum metric_file file, char *line)
{
	if (file == FILE_LOAD)
		return (struct proc_line){ "", line };
	if (file == FILE_PROCESS) // its name may hold anything
		return (struct proc_line){ "", strrchr(line, ')') ?: "" };
	line += strspn(line, file == FILE_DISKS ? " 0123456789" : " ");
	char *end = line + strcspn(line, file == FILE_DISKS ? " " : " :");
	const char *rest = end + !!*end;
	*end = '\0';
	return (struct proc_line){ line, rest };
}

int proctable_numbers(const char *rest, double ret[PROCTABLE_COLUMNS])
{
	int count = 0;
	for (; *(rest += strspn(rest, " \t=/")) && count < PROCTABLE_COLUMNS;
	     rest += strcspn(rest, " \t=/")) {
		if (!isdigit((unsigned char)rest[*rest == '-']))
			continue;
		char *end;
		ret[count] = (double)strtoull(rest, &end, 10);
		if (*end == '.')
			ret[count] = strtod(rest, NULL);
		count++;
	}
	return count;
}
