// Calls of hooks that have a level, of which only the outermost counts. A thread is in at most one
// such call for each user and level.
//
// A call ends at any hooked return that has its stack pointer and its return address. A function
// may therefore end by a jump to another that is hooked, even where that jump cannot be followed.
#include "hostd/runtime/runtime.h"

static struct level_call *levels_of(const struct hit *hit)
{
	return hit->thread->open_calls[runtime_user(hit)];
}

static bool is_open(const struct hit *hit, const struct level_call *call)
{
	return call->sp && call->serial == hit->action->serial;
}

// A call that an exception or a longjmp has left is still open. Its return address has then mostly
// been overwritten.
static bool is_still_running(const struct hit *hit, const struct level_call *call, uint64_t caller)
{
	uint64_t sp = hit->frame->registers[ARCH_DWARF_SP];
	if (!call->caller || sp > call->sp)
		return false;
	int64_t on_stack;
	if (sp < call->sp || !caller)
		return runtime_read(hit, call->sp, sizeof(on_stack), &on_stack) &&
		       (uint64_t)on_stack == call->caller;
	// With the same stack pointer, this is a jump from that call, or else a new call.
	const struct action *closing = segment_heap(hit->segment, call->closing);
	return caller == call->caller && closing->function != hit->action->function;
}

// Returns whether the thread is within a call of this level or a higher one.
static OUT_OF_LINE bool is_within_level(struct hit *hit, unsigned level, uint64_t caller)
{
	for (; level < EXPSH_LEVELS; level++) {
		struct level_call *call = &levels_of(hit)[level];
		if (!is_open(hit, call))
			continue;
		if (is_still_running(hit, call, caller))
			return true;
		call->sp = 0;
		runtime_note_loss(hit, LOSS_UNMATCHED);
	}
	return false;
}

static bool is_within_lower_level(const struct hit *hit, unsigned level)
{
	for (unsigned lower = 0; lower < level; lower++) {
		const struct level_call *call = &levels_of(hit)[lower];
		if (is_open(hit, call) && call->sp >= hit->frame->registers[ARCH_DWARF_SP])
			return true;
	}
	return false;
}

static bool is_any_open(const struct level_call *calls)
{
	uint64_t stack_pointers = 0;
#pragma GCC unroll 3
	for (unsigned level = 0; level < EXPSH_LEVELS; level++)
		stack_pointers |= calls[level].sp;
	return stack_pointers != 0;
}

// Runs hit->action's program for the call of that level, at its entry or at its return.
static void run_program(struct hit *hit, const struct level_call *call, unsigned level)
{
	int64_t *values = hit->thread->values;
#pragma GCC unroll 6
	for (size_t i = 0; i < ARCH_ARGUMENTS; i++)
		values[VALUE_ARG0 + i] = call->args[i];
	values[VALUE_CALLER] = (int64_t)call->caller;
	values[VALUE_IS_NESTED] = is_within_lower_level(hit, level);
	hit->function = hit->action->function;
	hit->is_counted = false;
	runtime_interpret(hit);
}

static OUT_OF_LINE void run_at_entry(struct hit *hit, const struct level_call *call, unsigned level)
{
	hit->thread->values[VALUE_RESULT] = 0;
	hit->thread->values[VALUE_DURATION] = 0;
	hit->is_return = false;
	run_program(hit, call, level);
}

static void start_timing(const struct hit *hit, struct level_call *call)
{
	const struct hook_settings *settings = runtime_settings(hit);
	if (settings->is_timed && settings->with_stack)
		for (size_t i = 0; i < ARCH_DWARF_REGISTERS; i++)
			STORE(call->entry.registers[i], hit->frame->registers[i]);
	call->began = settings->is_timed ? runtime_now(hit) : 0;
	call->time = call->began;
}

void runtime_open_level(struct hit *hit, uint64_t caller)
{
	const struct action *action = hit->action;
	const struct runtime_frame *frame = hit->frame;
	struct level_call *calls = levels_of(hit);
	unsigned level = action->detail;
	if (level >= EXPSH_LEVELS || (is_any_open(calls) && is_within_level(hit, level, caller)))
		return;

	struct level_call *call = &calls[level];
	call->caller = caller;
	call->closing = action->closing;
#pragma GCC unroll 6
	for (size_t i = 0; i < ARCH_ARGUMENTS; i++)
		call->args[i] =
			caller ? runtime_argument(frame, i) : runtime_call_argument(frame, i);
	if (action->program)
		run_at_entry(hit, call, level);
	start_timing(hit, call);
	// These two come last, as they tell the agent that the call is open.
	STORE(call->serial, action->serial);
	STORE(call->sp, frame->registers[ARCH_DWARF_SP]);
}

// Only a long call can have been seen by the agent, so a short one needs no atomic operation.
static int64_t take_duration(struct hit *hit, struct level_call *call)
{
	if (!call->began)
		return 0;
	int64_t now = runtime_time(hit);
	if (now - call->began < LONG_CALL)
		return now - call->began;
	int64_t counted = EXCHANGE(call->time, 0);
	return now > counted ? now - counted : 0;
}

static OUT_OF_LINE void run_at_return(struct hit *hit, struct level_call *call, unsigned level)
{
	hit->thread->values[VALUE_DURATION] = take_duration(hit, call);
	STORE(call->sp, 0);
	hit->thread->values[VALUE_RESULT] = runtime_result(hit->frame);
	hit->is_return = true;
	run_program(hit, call, level);
}

static void close_level(struct hit *hit, struct level_call *call, unsigned level)
{
	hit->action = segment_heap(hit->segment, call->closing);
	const struct bytecode *filter = runtime_find_filter(hit);
	if (filter && runtime_filter_out(hit, filter, call->args[filter->left]))
		STORE(call->sp, 0);
	else
		run_at_return(hit, call, level);
}

void runtime_close_levels(struct hit *hit, uint64_t caller)
{
	struct level_call *calls = levels_of(hit);
	uint64_t sp = hit->frame->registers[ARCH_DWARF_SP];
#pragma GCC unroll 3
	for (int level = EXPSH_LEVELS - 1; level >= 0; level--) {
		struct level_call *call = &calls[level];
		if (call->sp == sp && call->caller == caller && is_open(hit, call))
			close_level(hit, call, level);
	}
}
