// The shared memory of one program or library with trace points.
#include "hostd/trace/rings.h"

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
#include "hostd/kernel/task.h"

#define FILE_NAME "/memfd:" EXPSH_TRACE_NAME " "
#define LEASE (60 * SECOND)
enum {
	LARGEST_MAPS = 64 << 20
};

size_t rings_list(pid_t pid, uint64_t **inodes)
{
	cleanup_free char *path = xasprintf("/proc/%d/maps", task_find_alive(pid));
	cleanup_buffer struct buffer maps = { 0 };
	error_free(file_read(AT_FDCWD, path, LARGEST_MAPS, &maps));
	size_t count = 0;
	for (const char *all = buffer_text(&maps), *name = all; (name = strstr(name, FILE_NAME));
	     name++) {
		const char *number = name;
		while (number > all && number[-1] == ' ')
			number--;
		while (number > all && isdigit((unsigned char)number[-1]))
			number--;
		array_push(*inodes, count, strtoull(number, NULL, 10));
	}
	return count;
}

static int open_file(pid_t tid, uint64_t inode)
{
	cleanup_free char *path = xasprintf("/proc/%d/fd", tid);
	cleanup_closedir DIR *folder = opendir(path);
	for (struct dirent *entry; folder && (entry = readdir(folder));) {
		char link[64] = "";
		struct stat status;
		if (readlinkat(dirfd(folder), entry->d_name, link, sizeof(link) - 1) < 0 ||
		    !starts_with(link, FILE_NAME))
			continue;
		cleanup_close int fd = openat(dirfd(folder), entry->d_name, O_RDWR | O_CLOEXEC);
		if (!fstat(fd, &status) && status.st_ino == inode &&
		    status.st_size >= (off_t)sizeof(struct expsh_trace_header) &&
		    fcntl(fd, F_GET_SEALS) & F_SEAL_SHRINK)
			return take_fd(&fd);
	}
	return -1;
}

// A lane for each CPU, as far as there is room: any one of them can hold all that is wanted.
static void lay_out(struct rings *rings, uint64_t capacity)
{
	for (rings->slots = 2; rings->slots < capacity;)
		rings->slots *= 2;
	uint64_t room = (EXPSH_TRACE_SIZE - sizeof(*rings->header)) /
			sizeof(struct expsh_trace_event) / rings->slots;
	for (rings->lane_count = 1;
	     rings->lane_count < (uint64_t)MIN(sysconf(_SC_NPROCESSORS_CONF), EXPSH_TRACE_LANES) &&
	     2 * rings->lane_count <= room;)
		rings->lane_count *= 2;
}

static void switch_on(struct rings *rings, const struct ring_settings *settings)
{
	struct expsh_trace_header *header = rings->header;
	rings_switch_off(rings);
	header->lane_mask = rings->lane_count - 1;
	header->slot_mask = rings->slots - 1;
	for (size_t i = 0; i < rings->lane_count; i++) {
		rings->counted += rings->tails[i] = header->lanes[i].head;
		header->lanes[i].limit = settings->mode == MODE_FIXED
						 ? rings->tails[i] + settings->capacity
						 : UINT64_MAX;
	}
	atomic_thread_fence(memory_order_release);
	array_each(name, settings->classes.items, settings->classes.count) {
		int slot = strcmp(*name, "*") ? expsh_trace_find(header, *name) : -1;
		if (slot >= 0)
			header->classes[slot].on = true;
		header->all_on |= !strcmp(*name, "*");
		rings->filter |=
			strcmp(*name, "*") ? EXPSH_TRACE_BIT(*name, strlen(*name)) : UINT64_MAX;
	}
}

struct error *rings_open(pid_t pid, uint64_t inode, const struct ring_settings *settings,
			 struct rings *ret)
{
	pid_t tid = task_find_alive(pid);
	cleanup_close int fd = open_file(tid, inode);
	if (fd < 0)
		return error_new("the program has closed the descriptor of its trace points");
	if (flock(fd, LOCK_EX | LOCK_NB))
		return error_new("another experiment or collector has the program's trace points");
	// Whatever layout a thread still has in hand, it must find the file long enough.
	struct expsh_trace_header *header =
		ftruncate(fd, EXPSH_TRACE_SIZE)
			? MAP_FAILED
			: mmap(NULL, EXPSH_TRACE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (header == MAP_FAILED)
		return error_os(errno, "cannot map the program's trace points");
	if (header->magic != EXPSH_TRACE_MAGIC) {
		munmap(header, EXPSH_TRACE_SIZE);
		return error_new("the program's trace points are of a newer version");
	}
	*ret = (struct rings){ inode, take_fd(&fd), header,
			       .clock_offset = task_clock_offset(tid) - task_clock_offset(0) };
	lay_out(ret, settings->capacity);
	switch_on(ret, settings);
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
	uint64_t before = rings->counted;
	rings->counted = 0;
	for (size_t i = 0; i < rings->lane_count; i++)
		rings->counted += head_of(rings, i);
	return rings->counted - before;
}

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
		struct expsh_trace_event *slot = &slots[*tail % rings->slots];
		uint32_t wanted = (uint32_t)*tail + 1,
			 before = __atomic_load_n(&slot->sequence, __ATOMIC_ACQUIRE);
		struct expsh_trace_event event = *slot;
		atomic_thread_fence(memory_order_acquire);
		// A thread that is halfway through writing it may be kept from its CPU, or be
		// paused.
		if (before != wanted && !is_last && head_of(rings, lane) - *tail <= rings->slots)
			return;
		event.time = (int64_t)((uint64_t)event.time - rings->clock_offset);
		if (before == wanted &&
		    __atomic_load_n(&slot->sequence, __ATOMIC_RELAXED) == wanted)
			array_push(ret->items, ret->count, event);
		else
			ret->lost++;
	}
}

void rings_read(struct rings *rings, bool is_last, struct trace_events *ret)
{
	for (size_t i = 0; i < rings->lane_count; i++) {
		uint64_t head = head_of(rings, i),
			 end = MAX(MIN(head, rings->header->lanes[i].limit), rings->tails[i]);
		read_lane(rings, i, end, is_last, ret);
		if (rings->tails[i] == end && head > end) {
			ret->lost += head - end;
			rings->tails[i] = head;
		}
	}
	ret->lost += __atomic_exchange_n(&rings->header->unclassed, 0, __ATOMIC_RELAXED);
}

const char *rings_class(const struct rings *rings, unsigned kind, char name[32])
{
	memcpy(name, rings->header->classes[kind % EXPSH_TRACE_CLASSES].name, 31);
	name[31] = '\0';
	return name;
}

void rings_switch_off(struct rings *rings)
{
	struct expsh_trace_header *header = rings->header;
	header->filter = rings->filter = header->all_on = 0;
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
