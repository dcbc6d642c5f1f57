// The executable mappings of a process.
#include "hostd/kernel/maps.h"

#include <sys/sysmacros.h>

#include <fcntl.h>

#include "hostd/kernel/exec_lock.h"
#include "hostd/kernel/task.h"

// Reads a number and the character that must follow it.
static bool take_number(char **next, int base, char separator, uint64_t *ret)
{
	char *end;
	*ret = strtoull(*next, &end, base);
	if (end == *next || *end != separator)
		return false;
	*next = end + 1;
	return true;
}

bool maps_parse_line(char *line, struct mapping *ret)
{
	char *next = line;
	if (!take_number(&next, 16, '-', &ret->begin) || !take_number(&next, 16, ' ', &ret->end))
		return false;
	size_t permissions = strlen("r-xp ");
	if (strnlen(next, permissions) < permissions)
		return false;
	ret->is_writable = next[1] == 'w';
	ret->is_executable = next[2] == 'x';
	next += permissions;
	uint64_t major, minor;
	if (!take_number(&next, 16, ' ', &ret->offset) || !take_number(&next, 16, ':', &major) ||
	    !take_number(&next, 16, ' ', &minor) || !take_number(&next, 10, ' ', &ret->inode))
		return false;
	ret->device = makedev(major, minor);
	ret->path = next + strspn(next, " ");
	*strchrnul(ret->path, '\n') = '\0';
	return ret->begin < ret->end;
}

static struct error *read_some(pid_t pid, bool only_executable, struct maps *ret)
{
	cleanup_free char *path = xasprintf("/proc/%d/task/%d/maps", pid, task_find_alive(pid));
	int fd = exec_lock_open(pid, path, O_RDONLY | O_CLOEXEC);
	cleanup_fclose FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
	if (!file)
		return error_os(errno, "cannot read the mappings of pid %d", pid);
	cleanup_free char *line = NULL;
	struct mapping mapping;
	size_t capacity = 0;
	while (getline(&line, &capacity, file) > 0) {
		if (!maps_parse_line(line, &mapping) || (only_executable && !mapping.is_executable))
			continue;
		mapping.path = xstrdup(mapping.path);
		array_push(ret->items, ret->count, mapping);
	}
	return NULL;
}

struct error *maps_read(pid_t pid, struct maps *ret)
{
	return read_some(pid, true, ret);
}

struct error *maps_read_all(pid_t pid, struct maps *ret)
{
	return read_some(pid, false, ret);
}

bool maps_is_segment(const struct mapping *mapping)
{
	return !strcmp(mapping->path, "/SYSV00000000 (deleted)");
}

const struct mapping *maps_find(const struct maps *maps, uint64_t address)
{
	array_each(mapping, maps->items, maps->count)
		if (mapping->begin <= address && address < mapping->end)
			return mapping;
	return NULL;
}

bool maps_has_code(const struct maps *maps, uint64_t address, uint64_t inode, uint64_t offset)
{
	const struct mapping *mapping = maps_find(maps, address);
	return mapping && mapping->inode == inode &&
	       mapping->offset + (address - mapping->begin) == offset;
}

void maps_clear(struct maps *maps)
{
	array_each(mapping, maps->items, maps->count)
		free(mapping->path);
	free(maps->items);
	*maps = (struct maps){ 0 };
}
