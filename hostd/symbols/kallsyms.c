// The kernel's functions.
#include "hostd/symbols/kallsyms.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/strings.h"

#define KERNEL_SYMBOLS "/proc/kallsyms"

enum {
	LARGEST_LIST = 512 << 20,
	LARGEST_FUNCTION = 1 << 20
};

bool kallsyms_is_readable(void)
{
	cleanup_fclose FILE *file = fopen(KERNEL_SYMBOLS, "re");
	char line[512];
	struct symbol symbol;
	for (int left = 2000; left && file && fgets(line, sizeof(line), file); left--)
		if (kallsyms_parse_line(line, &symbol))
			return true;
	return false;
}

// A line is "ADDRESS KIND NAME [MODULE]".
bool kallsyms_parse_line(char *line, struct symbol *ret)
{
	char *next;
	*ret = (struct symbol){ .address = strtoull(line, &next, 16), .size = LARGEST_FUNCTION };
	bool is_code = next[0] == ' ' && next[1] && strchr("tTwW", next[1]);
	if (!is_code)
		return false;
	next += strlen(" t");
	next += strspn(next, " ");
	next[strcspn(next, "\t\n")] = '\0';
	ret->name = next;
	// The __pfx_ symbols name the padding before functions.
	return ret->address && *ret->name && !starts_with(ret->name, "__pfx_");
}

char *kallsyms_load(struct symtab *table)
{
	struct buffer buffer = { 0 };
	error_free(file_read(AT_FDCWD, KERNEL_SYMBOLS, LARGEST_LIST, &buffer));
	char *text = buffer_take(&buffer);
	for (char *rest = text; rest;) {
		struct symbol symbol;
		if (!kallsyms_parse_line(strsep(&rest, "\n"), &symbol))
			continue;
		symbol.rank = -(int)table->count; // of two symbols at one address, show the later
		array_push(table->items, table->count, symbol);
	}
	symtab_sort(table);
	return text;
}
