// System calls from the tracer, which stops the followed threads at each one.
#include "hostd/sources/syscalls/syscalls.h"
#include "hostd/stacks/python/interpreter.h"

// Returns what the collectors of all experiments together want the tracer to report of a thread.
static Wire__Follow combined_request(const struct source *source, pid_t tid)
{
	pid_t pid = source->process->pid;
	Wire__Follow request = *BODY(Follow, follow, .pid = pid, .tid = tid);
	source_each_peer(peer, source) {
		if (peer->process->pid != pid)
			continue;
		struct thread *thread = process_find_thread(peer->process, tid);
		if (!thread)
			continue;
		const struct syscalls_thread *state = source_thread(peer, thread);
		if (!state->is_followed)
			continue;
		request.on = true;
		request.all |= peer->wants->syscalls;
		request.with_stacks |= peer->wants->stacks;
		request.with_metadata |= peer->wants->metadata;
	}
	return request;
}

static void send_request(const struct source *source, Wire__Follow *request)
{
	if (request->with_stacks)
		request->python = python_layout_bytes(&source->process->space);
	channel_send(source->process->facilities->tracer, MESSAGE(FOLLOW, follow, request));
}

static void review_thread(struct source *source, struct thread *thread)
{
	struct syscalls_thread *own = source_thread(source, thread);
	bool is_covered = source->is_traced && source_covers(source, thread);
	if (is_covered == own->is_followed)
		return;
	Wire__Follow before = combined_request(source, thread->tid);
	own->is_followed = is_covered;
	Wire__Follow after = combined_request(source, thread->tid);
	if (is_covered || !message_equal(&before, &after))
		send_request(source, &after);
}

void syscalls_ptrace_switch(struct source *source, bool on)
{
	source->is_traced = on;
	source->needs_births |= on;
	hash_each(thread, source->process->threads)
		review_thread(source, thread);
}

// The agent may have found a thread in /proc before the tracer knew of its birth or its exec, when
// the tracer could not yet take the request to follow it.
static void repeat_request(struct source *source, const struct thread *thread)
{
	Wire__Follow request = combined_request(source, thread->tid);
	if (request.on)
		send_request(source, &request);
}

void syscalls_ptrace_notify(struct source *source, const struct notice *notice)
{
	if (notice->kind == NOTICE_THREAD_REVIEWED || notice->kind == NOTICE_THREAD_GONE)
		review_thread(source, notice->thread);
	else if (notice->kind == NOTICE_THREAD_BORN || notice->kind == NOTICE_EXEC)
		repeat_request(source, notice->thread);
}
