// Hooks by uprobes.
#include "hostd/sources/hooks/uprobe.h"

#include <inttypes.h>

#include "hostd/arch/arch.h"
#include "hostd/symbols/image.h"

enum {
	MOST_UPROBES = 8,  // the kernel takes tens of milliseconds to remove each
	RING_PAGES = 2048, // hits can come a million a second
	COST = 700,	   // in nanoseconds, as the benchmarks have measured it
};

// Whether any experiment has the tracer set breakpoints in the process, for the user or for hooks.
static bool has_breakpoints(const struct source *source)
{
	const struct facilities *facilities = source->process->facilities;
	pid_t pid = source->process->pid;
	array_each(process, facilities->processes, facilities->process_count)
		if ((*process)->pid == pid && (*process)->wanted->n_breakpoints)
			return true;
	source_each_peer(peer, source)
		if (peer->process->pid == pid &&
		    (peer->is_traced || ((const struct hooks *)peer)->uses_jumps))
			return true;
	return false;
}

// The tracer's breakpoints and uprobes are kept apart, as both could want the same byte of code.
bool uprobe_is_allowed(const struct hooks *hooks)
{
	const struct source *source = &hooks->source;
	const Wire__Configure *wanted = source->process->wanted;
	return geteuid() == 0 && !wanted->nopatch && wanted->hooking < WIRE__HOOKING__HARDWARE &&
	       !has_breakpoints(source);
}

// The kernel must be able to emulate the instruction. A uprobe that it has to step over costs as
// much as a hardware event, and would map a page into the application besides.
bool uprobe_suits(const struct hooks *hooks, const Wire__Site *site)
{
	if (site->unaligned || hooks->uprobe_count >= MOST_UPROBES || !uprobe_is_allowed(hooks))
		return false;
	const struct region *region = space_find(&hooks->source.process->space, site->address);
	if (!region)
		return false;
	uint8_t code[ARCH_CODE_BYTES];
	if (!ehframe_read(&region->object->frames, site->address - region->bias, code,
			  sizeof(code)))
		return false;
	return arch_kernel_emulates(code);
}

// Returns where the site's semaphore is in its file, or 0 if it has none that the kernel can count.
static uint32_t semaphore_offset(const struct region *region, const Wire__Site *site)
{
	if (!site->semaphore)
		return 0;
	uint64_t offset;
	pthread_mutex_lock(&region->object->lock);
	bool is_in_file =
		image_data_offset_of(region->object->elf, site->semaphore - region->bias, &offset);
	pthread_mutex_unlock(&region->object->lock);
	if (!is_in_file || offset > UINT32_MAX)
		return 0;
	return offset;
}

// Before Linux 4.20 a uprobe leaves the semaphore alone. The kernel also misses a semaphore whose
// page of the file is mapped writable twice.
bool uprobe_has_raised_semaphore(const struct hooks *hooks, const Wire__Site *site)
{
	const struct process *process = hooks->source.process;
	const struct region *region = space_find(&process->space, site->address);
	return semaphore_offset(region, site) && semaphores_is_up(process, site);
}

static int open_event(const struct hooks *hooks, pid_t tid, const Wire__Site *site)
{
	const struct region *region = space_find(&hooks->source.process->space, site->address);
	cleanup_free char *path = xasprintf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid,
					    region->begin, region->end);
	bool all_registers = site->n_operands > 0;
	return perf_open_uprobe(tid, path, site->offset, semaphore_offset(region, site),
				all_registers);
}

static size_t ring_pages(const struct hooks *hooks)
{
	(void)hooks;
	return RING_PAGES;
}

static int64_t cost(void)
{
	return COST;
}

const struct hook_mechanism uprobe_mechanism = {
	.name = "uprobes",
	.cost = cost,
	.open_event = open_event,
	.ring_pages = ring_pages,
};
