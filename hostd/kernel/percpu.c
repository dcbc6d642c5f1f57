// Sampling events on each CPU for each thread.
#include "hostd/kernel/percpu.h"

#include <linux/perf_event.h>
#include <sys/ioctl.h>

#include "hostd/kernel/perf.h"

enum {
	SPARE_DESCRIPTORS = 128,
	MOST_EVENTS = 32768, // opening more takes longer than it is worth
};

struct cpu {
	int number;
	int owner; // the event that owns the ring
	struct ring ring;
};

struct percpu {
	struct sampling how;
	struct cpu *cpus;
	size_t cpu_count;
	int *fds; // kept after a thread's end, since inherited events close with them
	size_t fd_count;
};

// Descriptors are handed out from the lowest, so the last one tells how many are in use.
static bool has_room(int last_fd, size_t more)
{
	return more <= MOST_EVENTS &&
	       last_fd + more + SPARE_DESCRIPTORS <= (size_t)sysconf(_SC_OPEN_MAX);
}

struct percpu *percpu_open(size_t threads, size_t sharers, const struct sampling *how)
{
	struct percpu *events = NEW(struct percpu, .how = *how);
	long cpus = sysconf(_SC_NPROCESSORS_CONF);
	for (int number = 0; number < cpus; number++) {
		int owner = perf_open_ring_owner(number);
		if (owner < 0 && errno == ENODEV) // offline
			continue;
		struct cpu *cpu = array_push(events->cpus, events->cpu_count,
					     { .number = number, .owner = owner });
		if (owner < 0 || !has_room(owner, threads * cpus) ||
		    ring_map_samples(&cpu->ring, owner, how, cpus * sharers)) {
			percpu_close(events);
			return NULL;
		}
	}
	return events;
}

int percpu_add_thread(struct percpu *events, pid_t tid)
{
	if (events->fd_count && !has_room(events->fds[events->fd_count - 1], events->cpu_count))
		return EMFILE;
	array_each(cpu, events->cpus, events->cpu_count) {
		cleanup_close int fd = perf_open_sampling(tid, cpu->number, &events->how);
		if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, cpu->owner))
			return errno == ESRCH ? 0 : errno;
		array_push(events->fds, events->fd_count, take_fd(&fd));
	}
	return 0;
}

void percpu_drain(struct percpu *events, void *owner, struct records *ret)
{
	for (size_t i = 0; i < events->cpu_count; i++)
		ring_drain(&events->cpus[i].ring, owner, (int)i, ret);
}

int64_t percpu_lasts(const struct percpu *events)
{
	int64_t least = INT64_MAX;
	array_each(cpu, events->cpus, events->cpu_count)
		least = MIN(least, ring_lasts(&cpu->ring, events->how.period));
	return least;
}

size_t percpu_ring_count(const struct percpu *events)
{
	return events->cpu_count;
}

int percpu_cpu(const struct percpu *events, size_t ring)
{
	return events->cpus[ring].number;
}

void percpu_close(struct percpu *events)
{
	array_each(fd, events->fds, events->fd_count)
		close(*fd);
	array_each(cpu, events->cpus, events->cpu_count) {
		ring_unmap(&cpu->ring);
		close(cpu->owner);
	}
	free(events->fds);
	free(events->cpus);
	free(events);
}
