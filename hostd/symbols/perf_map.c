// The names of generated code.
#include "hostd/symbols/perf_map.h"

#include <fcntl.h>
#include <search.h>
#include <sys/stat.h>

#include "hostd/kernel/task.h"

// How often the file is looked at, and how often looked for.
#define READ_INTERVAL (10 * MILLISECOND)
#define SEARCH_INTERVAL (100 * MILLISECOND)

enum {
	LARGEST_MAP = 512 << 20,
	LONGEST_LINE = 4096,
	CLOCK_SLACK_SECONDS = 2,
};

struct named_range {
	uint64_t begin, end;
	char name[];
};

struct perf_map {
	char *paths[2]; // through the process's root, and in our /tmp for after the process ends
	uid_t owner;
	time_t started; // the process
	int64_t checked_at;
	struct stat status; // of the file when it was last read
	off_t read_to;
	char last_line[LONGEST_LINE]; // which ends at read_to, unless the file has been rewritten
	void *ranges;		      // a search tree, in which none overlap
};

struct perf_map *perf_map_new(pid_t pid)
{
	struct task_status status = { .inner_pid = pid };
	task_status(pid, pid, &status);
	struct task_stat stat = { 0 };
	task_stat(pid, pid, &stat);
	time_t age = (time_t)(task_ticks_now() - stat.start) / sysconf(_SC_CLK_TCK);
	return NEW(struct perf_map, .owner = status.uid, .started = time(NULL) - age,
		   .paths = { xasprintf("/proc/%d/root/tmp/perf-%d.map", task_find_alive(pid),
					status.inner_pid),
			      xasprintf("/tmp/perf-%d.map", pid) });
}

// Ranges that overlap count as equal.
static int compare_ranges(const void *first, const void *second)
{
	const struct named_range *a = first, *b = second;
	if (a->end <= b->begin)
		return -1;
	return a->begin < b->end ? 0 : 1;
}

static struct named_range *find_overlap(const struct perf_map *map, uint64_t begin, uint64_t end)
{
	struct named_range **found =
		tfind(&(struct named_range){ begin, end }, &map->ranges, compare_ranges);
	return found ? *found : NULL;
}

static void add_range(struct perf_map *map, uint64_t begin, uint64_t end, const char *name)
{
	if (begin >= end)
		return;
	struct named_range *range = xcalloc(1, sizeof(*range) + strlen(name) + 1);
	range->begin = begin;
	range->end = end;
	memcpy(range->name, name, strlen(name) + 1);
	tsearch(range, &map->ranges, compare_ranges);
}

void perf_map_add_line(struct perf_map *map, char *line)
{
	char *next;
	uint64_t begin = strtoull(line, &next, 16);
	uint64_t end = begin + strtoull(next, &next, 16);
	char *name = next + strspn(next, " \t");
	name[strcspn(name, "\r\n")] = '\0';
	if (name == next || !*name || begin >= end)
		return;
	// Earlier lines keep the parts that this one does not cover.
	for (struct named_range *old = find_overlap(map, begin, end); old;
	     old = find_overlap(map, begin, end)) {
		tdelete(old, &map->ranges, compare_ranges);
		add_range(map, old->begin, begin, old->name);
		add_range(map, end, old->end, old->name);
		free(old);
	}
	add_range(map, begin, end, name);
}

static bool has_only_grown(const struct perf_map *map, int fd)
{
	char there[LONGEST_LINE];
	ssize_t length = (ssize_t)strlen(map->last_line);
	return pread(fd, there, length, map->read_to - length) == length &&
	       !memcmp(there, map->last_line, length);
}

static void read_new_lines(struct perf_map *map, FILE *file)
{
	if (!has_only_grown(map, fileno(file))) {
		tdestroy(take_ptr(map->ranges), free);
		map->read_to = 0;
		map->last_line[0] = '\0';
	}
	fseeko(file, map->read_to, SEEK_SET);
	cleanup_free char *line = NULL;
	size_t capacity = 0;
	for (;;) {
		ssize_t length = getline(&line, &capacity, file);
		// The compiler may be in the middle of the last line.
		if (length <= 0 || line[length - 1] != '\n')
			return;
		map->read_to += length;
		snprintf(map->last_line, LONGEST_LINE, "%s",
			 line + MAX(length - LONGEST_LINE + 1, 0));
		perf_map_add_line(map, line);
	}
}

// Anybody can write to /tmp, and an earlier process with the same pid may have left its map there.
static bool is_the_processes(const struct perf_map *map, const struct stat *status)
{
	return S_ISREG(status->st_mode) && (!status->st_uid || status->st_uid == map->owner) &&
	       status->st_mtime + CLOCK_SLACK_SECONDS >= map->started &&
	       status->st_size <= LARGEST_MAP;
}

static void update(struct perf_map *map)
{
	array_each(path, map->paths, LENGTH(map->paths)) {
		struct stat status;
		if (lstat(*path, &status) || !is_the_processes(map, &status))
			continue;
		if (status.st_size == map->status.st_size &&
		    !memcmp(&status.st_mtim, &map->status.st_mtim, sizeof(status.st_mtim)))
			return;
		map->status = status;
		cleanup_fclose FILE *file = fopen(*path, "re");
		if (file)
			read_new_lines(map, file);
		return;
	}
}

const char *perf_map_find(struct perf_map *map, uint64_t address)
{
	int64_t now = clock_now();
	if (now - map->checked_at > (map->read_to ? READ_INTERVAL : SEARCH_INTERVAL)) {
		map->checked_at = now;
		update(map);
	}
	const struct named_range *range = find_overlap(map, address, address + 1);
	return range ? range->name : NULL;
}

void perf_map_free(struct perf_map *map)
{
	if (!map)
		return;
	array_each(path, map->paths, LENGTH(map->paths))
		free(*path);
	tdestroy(map->ranges, free);
	free(map);
}
