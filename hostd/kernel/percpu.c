// Sampling events on each CPU for each thread.
#include "hostd/kernel/percpu.h"

#include <fcntl.h>

enum {
	SPARE_DESCRIPTORS = 128,
	MOST_EVENTS = 32768, // opening more takes longer than it is worth
};

// Descriptors are handed out from the lowest, so the next one tells how many are in use.
static bool has_room(size_t more)
{
	cleanup_close int next = open("/", O_PATH | O_CLOEXEC);
	return next >= 0 && more <= MOST_EVENTS &&
	       next + more + SPARE_DESCRIPTORS <= (size_t)sysconf(_SC_OPEN_MAX);
}

struct percpu *percpu_open(size_t threads, struct cpu_rings **all_rings, const struct sampling *how)
{
	struct ring_reader *rings = cpu_rings_join(all_rings, how);
	if (!rings)
		return NULL;
	if (!has_room(threads * cpu_rings_count(rings))) {
		cpu_rings_leave(rings);
		errno = EMFILE;
		return NULL;
	}
	return NEW(struct percpu, .how = *how, .rings = rings);
}

int percpu_add_thread(struct percpu *events, pid_t tid)
{
	size_t count = cpu_rings_count(events->rings);
	if (events->fd_count && !has_room(count))
		return EMFILE;
	for (size_t i = 0; i < count; i++) {
		int cpu = cpu_rings_cpu(events->rings, i);
		cleanup_close int fd = perf_open_sampling(tid, cpu, &events->how);
		int code = fd < 0 ? errno : cpu_rings_connect(events->rings, i, fd);
		if (code)
			return code == ESRCH ? 0 : code;
		array_push(events->fds, events->fd_count, take_fd(&fd));
	}
	return 0;
}

void percpu_close(struct percpu *events)
{
	array_each(fd, events->fds, events->fd_count)
		close(*fd);
	cpu_rings_leave(events->rings);
	free(events->fds);
	free(events);
}
