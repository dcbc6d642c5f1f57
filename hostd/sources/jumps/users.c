// Divides a segment among its users.
#include "hostd/sources/jumps/shared.h"

size_t shared_areas_in_use(const struct shared *shared)
{
	return MIN(LOAD(shared->segment->threads_used), shared->thread_count);
}

static void set_bit(uint64_t *bits, unsigned index, bool on)
{
	if (on)
		__atomic_or_fetch(bits, UINT64_C(1) << index, __ATOMIC_ACQ_REL);
	else
		__atomic_and_fetch(bits, ~(UINT64_C(1) << index), __ATOMIC_ACQ_REL);
}

struct error *shared_add_user(struct shared *shared, struct segment_user *user)
{
	struct segment *segment = shared->segment;
	unsigned index = 0;
	while (index < MOST_USERS && shared->users[index])
		index++;
	if (index == MOST_USERS)
		return error_new(
			"the process has the limit of %d probes, collectors and conditions",
			MOST_USERS);
	for (size_t i = 0; i < shared_areas_in_use(shared); i++) {
		set_bit(&segment->threads[i].exceptions, index, false);
		segment->threads[i].open_counts[index] = 0;
		segment->threads[i].waited[index] = 0;
	}
	set_bit(&segment->chosen, index, false);
	memset(segment->losses[index], 0, sizeof(segment->losses[index]));
	user->shared = shared;
	user->index = index;
	user->serial = ++segment->last_serial;
	user->first_offset = segment->heap_used;
	user->wants_most_threads = false;
	user->uses_addresses = false;
	shared->users[index] = user;
	STORE(segment->serials[index], user->serial);
	return NULL;
}

void shared_remove_user(struct segment_user *user)
{
	struct shared *shared = user->shared;
	if (!shared)
		return;
	STORE(shared->segment->serials[user->index], 0);
	if (user->source)
		shared_drain(shared, false);
	if (user->uses_addresses)
		runtime_forget_addresses(shared->segment, shared->thread_count, user->index);
	for (size_t i = 0; i < VALUES; i++)
		if (shared->variables[i] == user)
			shared->variables[i] = NULL;
	shared->users[user->index] = NULL;
	user->shared = NULL;
}

void shared_reset_user(struct segment_user *user)
{
	struct shared *shared = user->shared;
	runtime_forget_addresses(shared->segment, shared->thread_count, user->index);
	for (size_t i = 0; i < shared_areas_in_use(shared); i++) {
		struct thread_area *area = &shared->segment->threads[i];
		for (size_t value = 0; value < VALUES; value++)
			if (shared->variables[value] == user)
				area->values[value] = 0;
		for (size_t level = 0; level < EXPSH_LEVELS; level++)
			area->open_calls[user->index][level].sp = 0;
	}
}

// The caller goes on to say which threads differ.
void shared_choose_most(struct segment_user *user, bool on)
{
	struct segment *segment = user->shared->segment;
	if (on == user->wants_most_threads)
		return;
	user->wants_most_threads = on;
	set_bit(&segment->chosen, user->index, on);
	for (size_t i = 0; i < shared_areas_in_use(user->shared); i++)
		set_bit(&segment->threads[i].exceptions, user->index, false);
}

void shared_choose_thread(struct segment_user *user, pid_t tid, bool on, int32_t number)
{
	const struct shared *shared = user->shared;
	bool is_exception = on != user->wants_most_threads;
	struct thread_area *area;
	if (is_exception || (on && number >= 0))
		area = runtime_claim_thread(shared->segment, shared->thread_count, tid);
	else
		area = runtime_find_thread(shared->segment, shared->thread_count, tid);
	if (!area && on && is_exception)
		ADD(shared->segment->losses[user->index][LOSS_NO_THREAD], 1);
	if (!area)
		return;
	area->numbers[user->index] = number;
	set_bit(&area->exceptions, user->index, is_exception);
}

struct error *shared_store(struct shared *shared, const void *bytes, size_t size, uint32_t *ret)
{
	struct segment *segment = shared->segment;
	// At offset 0 there are zeros, which are the empty program.
	size_t offset = roundup(MAX(segment->heap_used, 64), sizeof(struct bytecode));
	if (offset + size > HEAP_BYTES)
		return error_new("the memory for hooks' programs is full");
	memcpy(segment->heap + offset, bytes, size);
	segment->heap_used = offset + size;
	*ret = offset;
	return NULL;
}

struct error *shared_store_action(const struct segment_user *user, struct action action,
				  uint32_t *ret)
{
	action.user = user->index;
	action.serial = user->serial;
	return shared_store(user->shared, &action, sizeof(action), ret);
}

struct error *shared_add_variable(const struct segment_user *user, uint8_t *ret)
{
	struct shared *shared = user->shared;
	size_t index = VALUE_FIRST_VARIABLE;
	while (index < VALUES && shared->variables[index])
		index++;
	if (index == VALUES)
		return error_new("the process's hooks have the limit of %d variables",
				 VALUES - VALUE_FIRST_VARIABLE);
	shared->variables[index] = user;
	for (size_t i = 0; i < shared_areas_in_use(shared); i++)
		shared->segment->threads[i].values[index] = 0;
	*ret = index;
	return NULL;
}
