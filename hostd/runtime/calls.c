// Matches returns to entries by the stack pointer. A table, and not a stack, holds the open calls:
// exceptions, longjmp and coroutines then need no special care.
#include "hostd/runtime/runtime.h"

enum {
	CALL_TRIES = 8
};

static struct pending_call *candidate(const struct hit *hit, size_t try)
{
	uint64_t key = hit->frame->registers[ARCH_DWARF_SP] ^ hit->function << 20;
	size_t first = spread(key + hit->action->settings, CALL_BITS);
	return &hit->thread->calls[(first + try) % (1 << CALL_BITS)];
}

static bool is_this_call(const struct hit *hit, const struct pending_call *call)
{
	return call->sp == hit->frame->registers[ARCH_DWARF_SP] &&
	       call->function == hit->function && call->settings == hit->action->settings;
}

// A call at the same stack pointer was left without a return. Without a free entry, the oldest call
// is given up.
static struct pending_call *choose_entry(const struct hit *hit)
{
	struct pending_call *oldest = candidate(hit, 0);
	for (size_t try = 0; try < CALL_TRIES; try++) {
		struct pending_call *call = candidate(hit, try);
		if (!call->sp || is_this_call(hit, call))
			return call;
		if (call->time < oldest->time)
			oldest = call;
	}
	return oldest;
}

struct pending_call *runtime_open_call(struct hit *hit, uint64_t caller)
{
	struct pending_call *call = choose_entry(hit);
	unsigned earlier_user = call->user % MOST_USERS;
	if (call->sp && call->serial == hit->segment->serials[earlier_user]) {
		ADD(hit->segment->losses[earlier_user][LOSS_UNMATCHED], 1);
		hit->thread->open_counts[earlier_user]--;
	}
	hit->thread->open_counts[runtime_user(hit)]++;
	call->sp = hit->frame->registers[ARCH_DWARF_SP];
	call->function = hit->function;
	call->settings = hit->action->settings;
	call->user = hit->action->user;
	call->serial = hit->action->serial;
	call->caller = caller;
#pragma GCC unroll 6
	for (size_t i = 0; i < ARCH_ARGUMENTS; i++)
		call->args[i] = hit->thread->values[VALUE_ARG0 + i];
	return call;
}

struct pending_call *runtime_close_call(struct hit *hit, uint64_t caller)
{
	for (size_t try = 0; try < CALL_TRIES; try++) {
		struct pending_call *call = candidate(hit, try);
		if (is_this_call(hit, call) && call->caller == caller) {
			call->sp = 0;
			hit->thread->open_counts[runtime_user(hit)]--;
			return call;
		}
	}
	return NULL;
}
