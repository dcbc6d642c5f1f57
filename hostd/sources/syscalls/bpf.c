// I/O calls, summed in the kernel by one BPF program for all processes and experiments on the host.
#include "hostd/kernel/iosums.h"
#include "hostd/sources/syscalls/syscalls.h"

static struct iosums *sums_of(const struct source *source)
{
	return ((const struct syscalls *)source)->sums;
}

// Returns the program if any source on the host uses it, and otherwise NULL.
static struct iosums *find_loaded(const struct source *source)
{
	source_each_peer(peer, source) {
		if (sums_of(peer))
			return sums_of(peer);
	}
	return NULL;
}

static bool is_process_watched(const struct source *source)
{
	source_each_peer(peer, source) {
		if (sums_of(peer) && peer->process->pid == source->process->pid)
			return true;
	}
	return false;
}

// Whether any experiment that uses BPF on the process covers the thread, or has yet to meet it.
static bool is_thread_wanted(const struct source *source, pid_t tid)
{
	source_each_peer(peer, source) {
		if (!sums_of(peer) || peer->process->pid != source->process->pid)
			continue;
		const struct thread *thread = process_find_thread(peer->process, tid);
		if (!thread ||
		    ruleset_covers(&peer->subscription->rules, thread->number, tid, thread->name))
			return true;
	}
	return false;
}

static void unload_if_unused(const struct source *source, struct iosums *sums)
{
	if (!find_loaded(source))
		iosums_close(sums);
}

bool syscalls_bpf_open(struct source *source)
{
	struct facilities *facilities = source->process->facilities;
	if (facilities->lacks_bpf)
		return false;
	struct iosums *sums = find_loaded(source) ?: iosums_open();
	if (!sums) {
		facilities->lacks_bpf = true;
		return false;
	}
	if (!iosums_watch(sums, source->process->pid, true)) {
		unload_if_unused(source, sums);
		return false;
	}
	((struct syscalls *)source)->sums = sums;
	source->mechanism = "BPF";
	return true;
}

void syscalls_bpf_close(struct source *source)
{
	struct iosums *sums = take_ptr(((struct syscalls *)source)->sums);
	if (!sums || is_process_watched(source))
		return;
	iosums_watch(sums, source->process->pid, false);
	hash_each(thread, source->process->threads)
		iosums_skip(sums, thread->tid, false);
	unload_if_unused(source, sums);
}

// The program sums a thread's calls until it is told not to, so that none is missed after a birth.
static void review_thread(struct source *source, struct thread *thread)
{
	bool is_left_out = source->subscription->rules.count && !source_covers(source, thread);
	bool skip = is_left_out && !thread->ended && !is_thread_wanted(source, thread->tid);
	iosums_skip(sums_of(source), thread->tid, skip);
}

static void hand_out(void *context, const Wire__Event *event)
{
	const struct source *source = context;
	source_each_peer(peer, source) {
		if (sums_of(peer) && peer->process->pid == event->pid)
			syscalls_take(peer, event);
	}
}

// Takes in what the program has summed, for all processes.
static void drain(struct source *source)
{
	int64_t lost = iosums_drain(sums_of(source), hand_out, source);
	if (!lost)
		return;
	source_each_peer(peer, source) {
		if (sums_of(peer))
			source_note_loss(peer,
					 "calls on this host were not counted, as the kernel had "
					 "no room for them",
					 lost);
	}
}

void syscalls_bpf_notify(struct source *source, const struct notice *notice)
{
	if (!sums_of(source))
		return;
	if (notice->kind == NOTICE_THREAD_REVIEWED || notice->kind == NOTICE_THREAD_GONE)
		review_thread(source, notice->thread);
	else if (notice->kind == NOTICE_THREADS_LISTED)
		drain(source);
}
