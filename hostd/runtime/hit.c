// From a hit to the actions that belong to its point.
#include "hostd/runtime/runtime.h"

enum {
	HITS_A_TIMING = 251, // a prime, so that each hook of a loop gets its turn
	FIRST_TIMED_HITS = 16,
	PAGE_BYTES = 4096,
	LONGEST_SEARCH = 1 << POINT_BITS,
	// What saving and restoring the registers adds, which no clock within the hook can see.
	ENTRY_CODE_NANOSECONDS = 3,
};

size_t runtime_find_point(const struct point *points, uint64_t address)
{
	size_t index = spread(address, POINT_BITS);
	for (size_t tries = 0; tries < LONGEST_SEARCH; tries++) {
		uint64_t there = LOAD(points[index].address);
		if (there == address || !there)
			break;
		index = (index + 1) % (1 << POINT_BITS);
	}
	return index;
}

// Only the page of the stack pointer is sure to be there.
OUT_OF_LINE bool runtime_read(const struct hit *hit, uint64_t address, size_t size, int64_t *ret)
{
	uint64_t value = 0;
	uint64_t page = hit->frame->registers[ARCH_DWARF_SP] / PAGE_BYTES * PAGE_BYTES;
	bool is_read = size && size <= sizeof(value);
	if (is_read && hit->is_inside && address - page <= PAGE_BYTES - sizeof(value))
		__builtin_memcpy(&value, (const void *)address, sizeof(value));
	else if (is_read)
		is_read = hit->read_memory &&
			  hit->read_memory(hit->tid, address, &value, size) == size;
	*ret = is_read ? (int64_t)(value & UINT64_MAX >> (64 - 8 * size)) : 0;
	return is_read;
}

static uint64_t read_caller(const struct hit *hit)
{
	if (ARCH_HAS_LINK_REGISTER)
		return arch_code_address(hit->frame->registers[ARCH_DWARF_LINK]);
	uint64_t address = hit->frame->registers[ARCH_DWARF_SP];
	if (hit->is_inside)
		return *(const uint64_t *)address;
	uint64_t caller = 0;
	hit->read_memory(hit->tid, address, &caller, sizeof(caller));
	return caller;
}

void runtime_run(struct hit *hit)
{
	hit->is_counted = false;
	runtime_interpret(hit);
	if (hit->is_counted || !runtime_settings(hit)->counts_hits)
		return;
	struct totals *totals =
		runtime_totals(hit, hit->is_return ? STEP_OF_RETURNS : STEP_OF_HITS, NULL, 0);
	if (totals)
		STORE(totals->hits, totals->hits + 1);
}

// Prepares the thread's values for a program at an entry.
static void load_arguments(struct hit *hit, uint64_t caller)
{
	int64_t *values = hit->thread->values;
#pragma GCC unroll 6
	for (size_t i = 0; i < ARCH_ARGUMENTS; i++)
		values[VALUE_ARG0 + i] = runtime_argument(hit->frame, i);
	values[VALUE_RESULT] = 0;
	values[VALUE_DURATION] = 0;
	values[VALUE_CALLER] = (int64_t)caller;
	hit->function = hit->action->function;
	hit->is_return = false;
}

// Whether the thread has come to a function's first instruction by a loop, and not by a call.
static bool is_looping(const struct hit *hit)
{
	return hit->thread->loop_function == hit->frame->registers[ARCH_DWARF_PC] &&
	       hit->thread->loop_sp == hit->frame->registers[ARCH_DWARF_SP];
}

static OUT_OF_LINE void act_at_entry(struct hit *hit)
{
	uint64_t caller = read_caller(hit);
	load_arguments(hit, caller);
	runtime_run(hit);
	if (runtime_settings(hit)->has_returns)
		runtime_open_call(hit, caller)->time = runtime_time(hit);
}

static bool is_filtered_out(const struct hit *hit)
{
	const struct bytecode *filter = runtime_find_filter(hit);
	return filter &&
	       runtime_filter_out(hit, filter, runtime_argument(hit->frame, filter->left));
}

static OUT_OF_LINE void act_at_exit(struct hit *hit)
{
	uint64_t caller = read_caller(hit);
	hit->function = hit->action->function;
	const struct pending_call *call = runtime_close_call(hit, caller);
	if (!call)
		return;
	int64_t *values = hit->thread->values;
	for (size_t i = 0; i < ARCH_ARGUMENTS; i++)
		values[VALUE_ARG0 + i] = call->args[i];
	values[VALUE_RESULT] = runtime_result(hit->frame);
	values[VALUE_DURATION] = runtime_time(hit) - call->time;
	values[VALUE_CALLER] = (int64_t)caller;
	hit->is_return = true;
	runtime_run(hit);
}

static OUT_OF_LINE void act_at_loop(struct hit *hit)
{
	unsigned condition = hit->action->detail;
	if (condition != LOOP_ALWAYS && !runtime_branch_is_taken(hit->frame, condition))
		return;
	hit->thread->loop_function = hit->action->function;
	hit->thread->loop_sp = hit->frame->registers[ARCH_DWARF_SP];
}

static void take_action(struct hit *hit)
{
	switch (hit->action->kind) {
	case ACTION_ENTRY:
		if (!is_looping(hit) && !is_filtered_out(hit))
			act_at_entry(hit);
		break;
	case ACTION_EXIT:
		act_at_exit(hit);
		break;
	case ACTION_LOOP:
		act_at_loop(hit);
		break;
	case ACTION_RUN:
		load_arguments(hit, 0);
		runtime_run(hit);
		break;
	case ACTION_OPEN_CALL:
		if (!is_looping(hit))
			runtime_open_level(hit, read_caller(hit));
		break;
	case ACTION_CLOSE_CALL:
		runtime_close_levels(hit, read_caller(hit));
		break;
	case ACTION_OPEN_SYSTEM_CALL:
		if (runtime_call_number(hit->frame) == hit->action->wrapper.number)
			runtime_open_level(hit, 0);
		break;
	case ACTION_CLOSE_SYSTEM_CALL:
		runtime_close_levels(hit, 0);
		break;
	case ACTION_IO_ENTRY:
		if (hit->is_inside)
			runtime_io_entry(hit, read_caller(hit));
		break;
	case ACTION_IO_EXIT:
		if (hit->is_inside)
			runtime_io_exit(hit, read_caller(hit));
		break;
	default:
		break;
	}
}

// Keeps a moving mean. A hit during which the thread lost its CPU may raise it only so far.
static void take_timed_action(struct hit *hit)
{
	int64_t before = runtime_now(hit);
	int64_t began = runtime_now(hit);
	take_action(hit);
	int64_t took = runtime_now(hit) - began - (began - before);
	if (took < 0)
		return;
	took += ENTRY_CODE_NANOSECONDS;
	int64_t *cost = &runtime_settings(hit)->cost;
	int64_t mean = *cost;
	if (!mean || took < mean / 4)
		*cost = took;
	else
		*cost = (7 * mean + (took > 4 * mean ? 4 * mean : took) + 4) / 8;
}

// Sets hit->action, and returns whether its user is still there and wants this thread.
static bool choose_action(struct hit *hit, uint32_t offset)
{
	struct segment *segment = hit->segment;
	hit->action = segment_heap(segment, offset);
	if (hit->action->serial != segment->serials[runtime_user(hit)])
		return false;
	return hit->action->is_for_all_threads || runtime_is_chosen(hit);
}

void runtime_act(struct hit *hit, uint32_t action)
{
	if (!choose_action(hit, action))
		return;
	if (hit->thread)
		take_action(hit);
	else
		runtime_note_loss(hit, LOSS_NO_THREAD);
}

// Calls `take` for each action of the list that is for this thread.
static void take_actions(struct hit *hit, uint32_t list, void (*take)(struct hit *hit))
{
	const uint32_t *lists = hit->segment->lists;
	for (; list < LIST_WORDS && lists[list]; list++) {
		bool is_chosen = choose_action(hit, lists[list]);
		if (hit->action->kind == ACTION_IO_CLOSE)
			runtime_io_close(hit);
		else if (is_chosen)
			take(hit);
	}
}

static void lose_action(struct hit *hit)
{
	runtime_note_loss(hit, hit->thread ? LOSS_NESTED : LOSS_NO_THREAD);
}

// For a thread that has no area, or that is in a hook already. The calls that a hook itself makes
// are no loss.
static RARE void turn_away(struct hit *hit, uint32_t list)
{
	if (hit->thread && hit->thread->is_calling)
		return;
	if (hit->thread)
		hit->thread->turned_away++;
	take_actions(hit, list, lose_action);
}

// The first hits bring pages in, so several are timed, of which the mean soon follows the quickest.
static OUT_OF_LINE __attribute__((flatten)) void take_timed_actions(struct hit *hit, uint32_t list)
{
	struct thread_area *thread = hit->thread;
	if (thread->hits >= FIRST_TIMED_HITS)
		thread->next_timed_hit = thread->hits + HITS_A_TIMING;
	take_actions(hit, list, take_timed_action);
}

// A signal handler may hit a hook while its thread is in one. If the handler left by longjmp
// instead, the next hook with its frame at the same address knows that the earlier one is gone.
static void enter_thread(struct hit *hit, uint32_t list)
{
	struct thread_area *thread = hit->thread;
	if (!thread || thread->is_calling ||
	    (thread->busy && thread->busy != (uintptr_t)hit->frame)) {
		turn_away(hit, list);
		return;
	}
	thread->busy = (uintptr_t)hit->frame;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	bool was_looping = is_looping(hit);
	thread->hits++;
	if (thread->hits < thread->next_timed_hit)
		take_actions(hit, list, take_action);
	else
		take_timed_actions(hit, list);
	if (was_looping)
		thread->loop_function = 0;
	if (hit->stop)
		runtime_await_tracer(hit);
	STORE(thread->busy, 0);
}

// The kernel checks the addresses, so a bad one is no fault.
static size_t read_own_memory(pid_t tid, uint64_t address, void *bytes, size_t size)
{
	const uint64_t local[] = { (uintptr_t)bytes, size };
	const uint64_t remote[] = { address, size };
	long got =
		runtime_system_call(SYS_process_vm_readv, tid, (long)local, 1, (long)remote, 1, 0);
	return got < 0 ? 0 : got;
}

static void enter_segment(struct segment *segment, const struct runtime_frame *frame)
{
	if (!segment_has_owner(LOAD(segment->owner)) || segment->is_silenced)
		return;
	size_t point = runtime_find_point(segment->points, frame->registers[ARCH_DWARF_PC]);
	uint32_t list = LOAD(segment->points[point].list);
	if (!list)
		return;
	// Each field is set by itself, as an initializer may become a string instruction, which
	// depends on the direction flag.
	struct hit hit;
	hit.segment = segment;
	hit.frame = frame;
	hit.thread_count = segment->identity.thread_count;
	hit.is_inside = true;
	hit.may_wait = true;
	hit.read_memory = read_own_memory;
	hit.vectors = NULL;
	hit.time = 0;
	hit.stop = 0;
	if (runtime_identify(&hit))
		enter_thread(&hit, list);
}

__attribute__((flatten)) void runtime_enter(const struct runtime_frame *frame,
					    const struct control_page *control)
{
	for (size_t i = 0; i < MOST_SEGMENTS && control->segments[i]; i++)
		enter_segment(control->segments[i], frame);
}
