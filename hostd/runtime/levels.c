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
static bool is_within_level(struct hit *hit, unsigned level, uint64_t caller)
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

void runtime_open_level(struct hit *hit, uint64_t caller)
{
	unsigned level = hit->action->detail % EXPSH_LEVELS;
	if (is_within_level(hit, level, caller))
		return;
	int64_t *values = hit->thread->values;
	runtime_load_arguments(hit, caller);
	for (size_t i = 0; !caller && i < ARCH_ARGUMENTS; i++)
		values[VALUE_ARG0 + i] = runtime_call_argument(hit->frame, i);
	values[VALUE_IS_NESTED] = is_within_lower_level(hit, level);
	if (hit->action->program)
		runtime_interpret(hit);

	struct level_call *call = &levels_of(hit)[level];
	call->caller = caller;
	call->closing = hit->action->closing;
	call->serial = hit->action->serial;
#pragma GCC unroll 6
	for (size_t i = 0; i < ARCH_ARGUMENTS; i++)
		call->args[i] = values[VALUE_ARG0 + i];
	const struct hook_settings *settings = runtime_settings(hit);
	for (size_t i = 0; settings->is_timed && settings->with_stack && i < ARCH_DWARF_REGISTERS;
	     i++)
		STORE(call->entry.registers[i], hit->frame->registers[i]);
	call->began = settings->is_timed ? runtime_now(hit) : 0;
	call->time = call->began;
	STORE(call->sp, hit->frame->registers[ARCH_DWARF_SP]);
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

static void close_level(struct hit *hit, unsigned level)
{
	struct level_call *call = &levels_of(hit)[level];
	int64_t *values = hit->thread->values;
	values[VALUE_DURATION] = take_duration(hit, call);
	STORE(call->sp, 0);
#pragma GCC unroll 6
	for (size_t i = 0; i < ARCH_ARGUMENTS; i++)
		values[VALUE_ARG0 + i] = call->args[i];
	values[VALUE_RESULT] = runtime_result(hit->frame);
	values[VALUE_CALLER] = (int64_t)call->caller;
	values[VALUE_IS_NESTED] = is_within_lower_level(hit, level);
	hit->action = segment_heap(hit->segment, call->closing);
	hit->function = hit->action->function;
	hit->is_return = true;
	hit->is_counted = false;
	runtime_interpret(hit);
}

void runtime_close_levels(struct hit *hit, uint64_t caller)
{
	const struct level_call *calls = levels_of(hit);
	uint64_t sp = hit->frame->registers[ARCH_DWARF_SP];
	for (unsigned level = EXPSH_LEVELS; level-- > 0;) {
		const struct level_call *call = &calls[level];
		if (call->sp == sp && call->caller == caller && is_open(hit, call))
			close_level(hit, level);
	}
}
