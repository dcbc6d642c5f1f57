// From addresses and snapshots to a journal's frames.
#include "hostd/collect/stacks.h"

#include "base/clock.h"
#include "hostd/kernel/memory.h"
#include "hostd/kernel/resumed.h"
#include "hostd/kernel/task.h"
#include "hostd/stacks/unwind.h"

// Gives whether the mappings were read anew.
static bool look_for(struct space *space, uint64_t address)
{
	if (!address || space_find(space, address) || clock_now() - space->read_at < MILLISECOND)
		return false;
	space_refresh(space);
	return space_find(space, address);
}

static uint32_t add_frame(struct journal *journal, uint32_t caller, struct object *object,
			  uint64_t offset, bool in_stack)
{
	return journal_frame(journal,
			     &(struct new_frame){ object, offset, caller,
						  object ? object->version : 0, in_stack });
}

uint32_t stacks_place(struct space *space, struct journal *journal, uint32_t caller,
		      uint64_t address, bool in_stack)
{
	look_for(space, address);
	const struct region *region = space_find(space, address);
	return add_frame(journal, caller, region ? region->object : NULL,
			 region ? region_offset(region, address) : FRAME_UNKNOWN, in_stack);
}

bool stacks_is_in_runtime(const struct space *space, uint64_t address)
{
	const struct region *region = space_find(space, address);
	const char *name = region ? path_base(region->object->path) : "";
	return starts_with(name, "libc.so") || starts_with(name, "libc-") ||
	       starts_with(name, "libpthread") || starts_with(name, "libstdc++");
}

void stacks_walk(struct space *space, const Wire__Snapshot *snapshot, struct unwound *ret)
{
	unwind(space, snapshot, ret);
	if (!ret->is_whole && space_keep_fresh(space))
		unwind(space, snapshot, ret);
}

uint32_t stacks_record(struct space *space, struct journal *journal, const struct unwound *stack,
		       size_t inner)
{
	uint32_t frame = stack->is_whole ? 0 : add_frame(journal, 0, NULL, FRAME_TRUNCATED, true);
	for (size_t i = stack->count; i > inner; i--)
		frame = stacks_place(space, journal, frame, stack->addresses[i - 1], true);
	return frame;
}

uint32_t stacks_unwind(struct space *space, struct journal *journal, const Wire__Snapshot *snapshot,
		       unsigned flags)
{
	struct unwound stack;
	stacks_walk(space, snapshot, &stack);
	if (!stack.is_whole && flags & STACKS_ONLY_WHOLE)
		return 0;

	size_t inner = 0;
	while (flags & STACKS_CALLER && inner < stack.count &&
	       stacks_is_in_runtime(space, stack.addresses[inner]))
		inner++;
	uint32_t frame = stacks_record(space, journal, &stack, inner < stack.count ? inner : 0);
	for (size_t i = snapshot->n_kernel; i--;)
		frame = add_frame(journal, frame, objects_kernel(space->objects),
				  snapshot->kernel[i] - (i > 0), true);
	return frame;
}

bool stacks_glimpse(pid_t pid, pid_t tid, struct glimpse *ret)
{
	*ret = (struct glimpse){ 0 };
	task_read(pid, tid, "schedstat", ret->schedule, sizeof(ret->schedule));
	return task_read(pid, tid, "syscall", ret->line, sizeof(ret->line));
}

const char *stacks_call_name(long number)
{
	return arch_call_name(number) ?: "";
}

const char *stacks_state_name(char state)
{
	switch (state) {
	case 'R':
		return "running";
	case 'D':
		return "uninterruptible";
	case 'T':
	case 't':
		return "stopped";
	default:
		return "sleeping";
	}
}

// The line of /proc/PID/syscall begins with the call's number and its arguments.
static const char *name_call_in(pid_t tid, const char *line)
{
	char *rest;
	long number = strtol(line, &rest, 10);
	uint64_t arguments[4];
	for (size_t i = 0; i < LENGTH(arguments); i++)
		arguments[i] = strtoull(rest, &rest, 16);
	return stacks_call_name(resumed_call_number(tid, number, arguments));
}

struct sighting stacks_sight(pid_t pid, pid_t tid, const struct glimpse *glimpse)
{
	// The line is the call's number, any arguments, the stack pointer and the program counter.
	const char *pc = strrchr(glimpse->line, ' '),
		   *sp = pc ? memrchr(glimpse->line, ' ', pc - glimpse->line) : NULL;
	uint64_t registers[ARCH_DWARF_REGISTERS] = { [ARCH_DWARF_SP] = strtoull(sp ?: "", NULL, 16),
						     [ARCH_DWARF_PC] =
							     strtoull(pc ?: "", NULL, 16) };
	cleanup_message Wire__Snapshot *snapshot = sp ? memory_snapshot(tid, registers, 0) : NULL;
	struct task_stat stat;
	struct glimpse after;
	if (!sp || !task_stat(pid, tid, &stat) || !stacks_glimpse(pid, tid, &after) ||
	    memcmp(glimpse, &after, sizeof(after)) != 0)
		return (struct sighting){ "running", "", NEW_BODY(Snapshot, snapshot) };
	snapshot->unknown = ~(UINT64_C(1) << ARCH_DWARF_SP | UINT64_C(1) << ARCH_DWARF_PC);
	const char *state = stat.state == 't' ? NULL : stacks_state_name(stat.state);
	return (struct sighting){ state, name_call_in(tid, glimpse->line), take_ptr(snapshot) };
}
