// Symbols that are listed in a text file.
#include "hostd/symbols/listed.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/strings.h"
#include "hostd/kernel/task.h"

#define KERNEL_SYMBOLS "/proc/kallsyms"

enum {
	LARGEST_LIST = 512 << 20,
	LARGEST_KERNEL_FUNCTION = 1 << 20
};

struct listed_names *listed_of_kernel(void)
{
	return NEW(struct listed_names, .paths = { xstrdup(KERNEL_SYMBOLS) }, .is_kernel = true);
}

struct listed_names *listed_of_process(pid_t pid)
{
	struct task_status status = { .inner_pid = pid };
	task_status(pid, pid, &status);
	return NEW(struct listed_names, .owner = status.uid,
		   .paths = { xasprintf("/proc/%d/root/tmp/perf-%d.map", task_find_alive(pid),
					status.inner_pid),
			      xasprintf("/tmp/perf-%d.map", pid) });
}

bool listed_kernel_is_readable(void)
{
	cleanup_fclose FILE *file = fopen(KERNEL_SYMBOLS, "re");
	char line[512];
	struct symbol symbol;
	for (int left = 2000; left && file && fgets(line, sizeof(line), file); left--)
		if (listed_parse_line(line, true, &symbol))
			return true;
	return false;
}

// The kernel's lines are "ADDRESS KIND NAME [MODULE]", and a perf map's "ADDRESS SIZE NAME".
bool listed_parse_line(char *line, bool is_kernel, struct symbol *ret)
{
	char *next;
	*ret = (struct symbol){ .address = strtoull(line, &next, 16) };
	if (*next != ' ')
		return false;
	if (is_kernel) {
		bool is_code = next[1] && strchr("tTwW", next[1]);
		if (!is_code)
			return false;
		next += 2;
		ret->size = LARGEST_KERNEL_FUNCTION;
	} else {
		ret->size = strtoull(next, &next, 16);
	}
	next += strspn(next, " ");
	next[strcspn(next, is_kernel ? "\t\n" : "\r\n")] = '\0';
	ret->name = next;
	// The kernel's __pfx_ symbols name the padding before functions.
	return ret->address && ret->size && *ret->name && !starts_with(ret->name, "__pfx_");
}

// Returns the file's path if it is new or has changed its size, and otherwise NULL. Anybody can
// write to /tmp, so a map counts only if root or the process's owner has made it.
static const char *find_changed_file(struct listed_names *listed)
{
	struct stat status;
	array_each(path, listed->paths, LENGTH(listed->paths)) {
		if (!*path || lstat(*path, &status) || !S_ISREG(status.st_mode) ||
		    (status.st_uid && status.st_uid != listed->owner))
			continue;
		bool is_new = !listed->text || status.st_size != listed->size;
		listed->size = status.st_size;
		return is_new ? *path : NULL;
	}
	return NULL;
}

void listed_update(struct listed_names *listed, struct symtab *table)
{
	const char *path = find_changed_file(listed);
	if (!path)
		return;
	struct buffer text = { 0 };
	error_free(file_read(AT_FDCWD, path, LARGEST_LIST, &text));
	free(listed->text);
	listed->text = buffer_take(&text);
	table->count = 0;
	struct symbol symbol;
	for (char *rest = listed->text; rest;) {
		char *line = strsep(&rest, "\n");
		if (!listed_parse_line(line, listed->is_kernel, &symbol))
			continue;
		symbol.rank = -(int)table->count; // of two symbols at one address, show the later
		array_push(table->items, table->count, symbol);
	}
	symtab_sort(table);
}

void listed_free(struct listed_names *listed)
{
	array_each(path, listed->paths, LENGTH(listed->paths))
		free(*path);
	free(listed->text);
	free(listed);
}
