// Names that come as lines of text.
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

// "ADDRESS KIND NAME [MODULE]", or "ADDRESS SIZE NAME".
bool listed_parse_line(char *line, bool is_kernel, struct symbol *ret)
{
	char *next;
	*ret = (struct symbol){ .address = strtoull(line, &next, 16),
				.size = LARGEST_KERNEL_FUNCTION };
	if (*next != ' ' || (is_kernel && (!next[1] || !strchr("tTwW", next[1]))))
		return false;
	if (is_kernel)
		next += 2;
	else
		ret->size = strtoull(next, &next, 16);
	ret->name = next += strspn(next, " ");
	next[strcspn(next, is_kernel ? "\t\n" : "\r\n")] = '\0';
	return ret->address && ret->size && *ret->name && !starts_with(ret->name, "__pfx_");
}

// A map in /tmp could be anybody's.
static const char *find_news(struct listed_names *listed)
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
	const char *path = find_news(listed);
	if (!path)
		return;
	struct buffer text = { 0 };
	error_free(file_read(AT_FDCWD, path, LARGEST_LIST, &text));
	free(listed->text);
	listed->text = buffer_take(&text);
	table->count = 0;
	struct symbol symbol;
	for (char *rest = listed->text, *line; (line = strsep(&rest, "\n"));) {
		if (!listed_parse_line(line, listed->is_kernel, &symbol))
			continue;
		symbol.rank = -(int)table->count; // of two at one address, the later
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
