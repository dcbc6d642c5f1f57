// The shared memory of one program or library with trace points.
#include "hostd/sources/trace/rings.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/strings.h"
#include "hostd/kernel/task.h"

#define FILE_NAME "/memfd:" EXPSH_TRACE_NAME " "
#define LEASE (60 * SECOND)
enum {
	LARGEST_MAPS = 64 << 20
};

// In a line of /proc/PID/maps, the inode comes just before the file's name.
static uint64_t inode_before(const char *maps, const char *name)
{
	const char *number = name;
	while (number > maps && number[-1] == ' ')
		number--;
	while (number > maps && isdigit((unsigned char)number[-1]))
		number--;
	return strtoull(number, NULL, 10);
}

size_t rings_list(pid_t pid, uint64_t **inodes)
{
	cleanup_free char *path = xasprintf("/proc/%d/maps", task_find_alive(pid));
	cleanup_buffer struct buffer maps = { 0 };
	error_free(file_read(AT_FDCWD, path, LARGEST_MAPS, &maps));
	const char *text = buffer_text(&maps);
	size_t count = 0;
	for (const char *name = strstr(text, FILE_NAME); name; name = strstr(name + 1, FILE_NAME))
		array_push(*inodes, count, inode_before(text, name));
	return count;
}

// The file must be sealed: if the application could shrink it, reading would kill the agent.
static bool is_wanted_file(int fd, uint64_t inode)
{
	struct stat status;
	if (fstat(fd, &status) != 0 || status.st_ino != inode)
		return false;
	return status.st_size >= (off_t)sizeof(struct expsh_trace_header) &&
	       (fcntl(fd, F_GET_SEALS) & F_SEAL_SHRINK);
}

// Opens the memfd through the application's own descriptor of it. Returns -1 if there is none.
static int open_file(pid_t tid, uint64_t inode)
{
	cleanup_free char *path = xasprintf("/proc/%d/fd", tid);
	cleanup_closedir DIR *folder = opendir(path);
	if (!folder)
		return -1;
	for (struct dirent *entry = readdir(folder); entry; entry = readdir(folder)) {
		char link[64] = "";
		if (readlinkat(dirfd(folder), entry->d_name, link, sizeof(link) - 1) < 0 ||
		    !starts_with(link, FILE_NAME))
			continue;
		cleanup_close int fd = openat(dirfd(folder), entry->d_name, O_RDWR | O_CLOEXEC);
		if (is_wanted_file(fd, inode))
			return take_fd(&fd);
	}
	return -1;
}

// Makes each lane large enough for `capacity` events, since all may come from one CPU. Each CPU
// gets a lane of its own, as far as there is room. Both numbers are powers of two.
static void lay_out(struct rings *rings, uint64_t capacity)
{
	rings->slots = 2;
	while (rings->slots < capacity)
		rings->slots *= 2;

	uint64_t lane_size = rings->slots * sizeof(struct expsh_trace_event);
	uint64_t lanes_that_fit = (EXPSH_TRACE_SIZE - sizeof(*rings->header)) / lane_size;
	uint64_t cpus = sysconf(_SC_NPROCESSORS_CONF);
	uint64_t lanes_wanted = MIN(cpus, EXPSH_TRACE_LANES);
	rings->lane_count = 1;
	while (rings->lane_count < lanes_wanted && 2 * rings->lane_count <= lanes_that_fit)
		rings->lane_count *= 2;
}

static void switch_class_on(struct rings *rings, const char *name)
{
	struct expsh_trace_header *header = rings->header;
	if (!strcmp(name, "*")) {
		header->all_on = true;
		rings->filter = UINT64_MAX;
		return;
	}
	int slot = expsh_trace_find(header, name);
	if (slot >= 0)
		header->classes[slot].on = true;
	rings->filter |= EXPSH_TRACE_BIT(name, strlen(name));
}

static void switch_on(struct rings *rings, const Wire__TracePoints *wanted)
{
	struct expsh_trace_header *header = rings->header;
	rings_switch_off(rings);
	header->lane_mask = rings->lane_count - 1;
	header->slot_mask = rings->slots - 1;
	bool is_fixed = wanted->mode == WIRE__TRACE_POINTS__MODE__FIXED;
	for (size_t i = 0; i < rings->lane_count; i++) {
		uint64_t head = header->lanes[i].head;
		rings->tails[i] = head;
		rings->seen += head;
		header->lanes[i].limit = is_fixed ? head + wanted->capacity : UINT64_MAX;
	}
	atomic_thread_fence(memory_order_release);
	array_each(name, wanted->classes, wanted->n_classes)
		switch_class_on(rings, *name);
}

struct error *rings_open(pid_t pid, uint64_t inode, const Wire__TracePoints *wanted,
			 struct rings *ret)
{
	pid_t tid = task_find_alive(pid);
	cleanup_close int fd = open_file(tid, inode);
	if (fd < 0)
		return error_new("the program has closed the descriptor of its trace points");
	if (flock(fd, LOCK_EX | LOCK_NB))
		return error_new("another experiment or collector has the program's trace points");
	// The file gets its full size, since a thread may still write by an earlier collector's
	// layout.
	struct expsh_trace_header *header = MAP_FAILED;
	if (ftruncate(fd, EXPSH_TRACE_SIZE) == 0)
		header = mmap(NULL, EXPSH_TRACE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (header == MAP_FAILED)
		return error_os(errno, "cannot map the program's trace points");
	if (header->magic != EXPSH_TRACE_MAGIC) {
		munmap(header, EXPSH_TRACE_SIZE);
		return error_new("the program's trace points are of a newer version");
	}
	*ret = (struct rings){
		.inode = inode,
		.fd = take_fd(&fd),
		.header = header,
		.clock_offset = task_clock_offset(tid) - task_clock_offset(0),
	};
	lay_out(ret, wanted->capacity);
	switch_on(ret, wanted);
	return NULL;
}

static uint64_t head_of(const struct rings *rings, size_t lane)
{
	return __atomic_load_n(&rings->header->lanes[lane].head, __ATOMIC_ACQUIRE);
}

uint64_t rings_renew(struct rings *rings)
{
	rings->header->deadline = clock_now() + rings->clock_offset + LEASE;
	__atomic_store_n(&rings->header->filter, rings->filter, __ATOMIC_RELEASE);
	uint64_t before = rings->seen;
	rings->seen = 0;
	for (size_t i = 0; i < rings->lane_count; i++)
		rings->seen += head_of(rings, i);
	return rings->seen - before;
}

// Reads a lane up to the event numbered `end`. A slot's sequence is its event's number plus 1 once
// the event is complete. It is read before and after the copy, as a writer may overtake the agent.
static void read_lane(struct rings *rings, size_t lane, uint64_t end, bool is_last,
		      struct trace_events *ret)
{
	struct expsh_trace_event *slots =
		(struct expsh_trace_event *)(rings->header + 1) + lane * rings->slots;
	uint64_t *tail = &rings->tails[lane];
	if (end - *tail > rings->slots) {
		ret->lost += end - rings->slots - *tail;
		*tail = end - rings->slots;
	}
	for (; *tail != end; ++*tail) {
		struct expsh_trace_event *slot = &slots[*tail & (rings->slots - 1)];
		uint32_t expected = (uint32_t)*tail + 1;
		bool was_complete = __atomic_load_n(&slot->sequence, __ATOMIC_ACQUIRE) == expected;
		struct expsh_trace_event event = *slot;
		atomic_thread_fence(memory_order_acquire);

		// A thread that is halfway through writing may be paused, or kept from its CPU.
		if (!was_complete && !is_last && head_of(rings, lane) - *tail <= rings->slots)
			return;
		if (!was_complete ||
		    __atomic_load_n(&slot->sequence, __ATOMIC_RELAXED) != expected) {
			ret->lost++;
			continue;
		}
		event.time = (int64_t)((uint64_t)event.time - rings->clock_offset);
		array_push(ret->items, ret->count, event);
	}
}

void rings_read(struct rings *rings, bool is_last, struct trace_events *ret)
{
	for (size_t i = 0; i < rings->lane_count; i++) {
		// Past a fixed buffer's limit, the head counts events that were never written.
		uint64_t head = head_of(rings, i);
		uint64_t limit = rings->header->lanes[i].limit;
		uint64_t end = MAX(MIN(head, limit), rings->tails[i]);
		read_lane(rings, i, end, is_last, ret);
		if (rings->tails[i] == end && head > end) {
			ret->lost += head - end;
			rings->tails[i] = head;
		}
	}
	ret->lost += __atomic_exchange_n(&rings->header->unclassed, 0, __ATOMIC_RELAXED);
}

void rings_class(const struct rings *rings, const struct expsh_trace_event *event,
		 char ret[CLASS_NAME_SIZE])
{
	const char *name = rings->header->classes[event->kind % EXPSH_TRACE_CLASSES].name;
	memcpy(ret, name, CLASS_NAME_SIZE - 1);
	ret[CLASS_NAME_SIZE - 1] = '\0';
}

void rings_switch_off(struct rings *rings)
{
	struct expsh_trace_header *header = rings->header;
	rings->filter = 0;
	header->filter = 0;
	header->all_on = false;
	array_each(class, header->classes, EXPSH_TRACE_CLASSES)
		class->on = false;
}

void rings_close(struct rings *rings)
{
	fallocate(rings->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, sizeof(*rings->header),
		  EXPSH_TRACE_SIZE);
	munmap(rings->header, EXPSH_TRACE_SIZE);
	close(rings->fd);
}
