// Finds a process's threads, and keeps other modules' state with each.
#include "hostd/process/process.h"

#include <utlist.h>

struct thread_state {
	const void *owner;
	struct thread_state *next;
	max_align_t data[];
};

struct thread *process_find_thread(const struct process *process, pid_t tid)
{
	struct thread *thread;
	HASH_FIND_INT(process->threads, &tid, thread);
	return thread;
}

void *thread_get_state(struct thread *thread, const void *owner, size_t size)
{
	struct thread_state *state;
	LL_SEARCH_SCALAR(thread->states, state, owner, owner);
	if (!state) {
		state = xcalloc(1, sizeof(*state) + size);
		state->owner = owner;
		LL_PREPEND(thread->states, state);
	}
	return state->data;
}

void thread_free_states(struct thread *thread)
{
	while (thread->states)
		thread_free_state(thread, thread->states->owner);
}

void thread_free_state(struct thread *thread, const void *owner)
{
	struct thread_state *state;
	LL_SEARCH_SCALAR(thread->states, state, owner, owner);
	if (!state)
		return;
	LL_DELETE(thread->states, state);
	free(state);
}
