// CPU samples from a perf event and a ring for each covered thread. Other threads pay nothing.
#include "hostd/sources/cpu/cpu.h"

static int map_ring(const struct cpu *cpu, struct ring *ring, int fd,
		    const struct sampling *settings)
{
	// Without stacks a ring is one page, so that 700 fit in the locked memory of a user.
	if (!settings->stacks)
		return ring_map(ring, fd, 1);
	// All processes divide a user's locked memory. Root has no such limit.
	const struct process *process = cpu->source.process;
	size_t rings = HASH_COUNT(process->threads);
	if (geteuid() != 0)
		rings *= process->facilities->process_count;
	return ring_map_samples(ring, fd, settings, rings);
}

int thread_ring_open(struct cpu *cpu, struct thread *thread)
{
	struct ring *ring = &cpu_thread(cpu, thread)->ring;
	struct sampling settings = cpu_perf_settings(cpu);
	cleanup_close int fd = perf_open_sampling(thread->tid, -1, &settings);
	int code = fd < 0 ? errno : map_ring(cpu, ring, fd, &settings);
	if (!code)
		cpu_note_fill_time(cpu, ring_lasts(ring, settings.period));
	// A thread that has just ended needs no other mechanism.
	return code == ESRCH ? 0 : code;
}
