// Follows a process's threads as they come, go and change their names.
#include "hostd/collect/threads.h"

#include "hostd/collect/coverage.h"
#include "hostd/kernel/task.h"
#include "hostd/process/cputime.h"

// Threads name themselves soon after birth, and seldom later.
#define YOUTH SECOND
#define NAME_INTERVAL (2 * SECOND)

void process_announce(struct process *process, struct thread *thread)
{
	struct journal *journal = process->journal;
	Wire__Batch *batch = journal_batch(journal);
	if (!thread->serial)
		thread->serial = ++journal->thread_count;
	array_push(batch->threads, batch->n_threads,
		   NEW_BODY(Thread, thread, .serial = thread->serial, .process = process->id,
			    .number = thread->number, .tid = thread->tid,
			    .name = xstrdup(thread->name),
			    .seen = journal_time(journal, thread->seen),
			    .alive_at = task_ticks_now(),
			    .ended = thread->ended ? journal_time(journal, clock_now()) : 0));
}

static struct thread *add_thread(struct process *process, pid_t tid, int32_t number, int64_t time)
{
	struct thread *thread = NEW(struct thread, .tid = tid, .number = number, .seen = time,
				    .named_at = time, .active_at = time);
	task_name(process->pid, tid, thread->name);
	HASH_ADD_INT(process->threads, tid, thread);
	process_announce(process, thread);
	return thread;
}

static void apply_rules(struct process *process, struct thread *thread, int64_t time)
{
	for (struct run *run = process->runs; run; run = run->next)
		coverage_review(run, thread, time);
}

struct thread *process_meet_thread(struct process *process, pid_t tid, int64_t time)
{
	struct thread *thread = process_find_thread(process, tid);
	if (!thread) {
		thread = add_thread(process, tid, process->next_number++, time);
		apply_rules(process, thread, time);
	}
	return thread;
}

void threads_rename(struct process *process, struct thread *thread, const char *name, int64_t time)
{
	thread->named_at = time;
	if (!strcmp(thread->name, name))
		return;
	snprintf(thread->name, sizeof(thread->name), "%s", name);
	process_announce(process, thread);
	apply_rules(process, thread, time);
}

void threads_remove(struct process *process, struct thread *thread)
{
	for (struct run *run = process->runs; run; run = run->next)
		coverage_forget(run, thread);
	// One run's source may have asked for the state of another's, after that was freed.
	thread_free_states(thread);
	if (thread->ended)
		process_announce(process, thread);
	HASH_DEL(process->threads, thread);
	free(thread);
}

static int compare_tids(const void *a, const void *b)
{
	return COMPARE(*(const pid_t *)a, *(const pid_t *)b);
}

static void mark_ended(struct process *process, const pid_t *listed, size_t count)
{
	cleanup_free pid_t *sorted = xmemdup(listed, count * sizeof(*listed));
	array_sort(sorted, count, sizeof(*sorted), compare_tids);
	// A main thread that has ended stays listed while others run. A listing can also skip a
	// living thread. Both cases need a closer look.
	hash_each(thread, process->threads)
		if (thread->tid == process->pid ||
		    !bsearch(&thread->tid, sorted, count, sizeof(*sorted), compare_tids))
			thread->ended = !task_is_alive(process->pid, thread->tid);
}

// Births are taken from the perf events first, which know their order and miss none. A thread is
// removed only after a drain that began when it had already ended.
void threads_scan(struct process *process)
{
	cleanup_free pid_t *tids = NULL;
	size_t count = task_list(process->pid, &tids);
	mark_ended(process, tids, count);
	process_drain(process);
	process_notify(process, &(struct notice){ .kind = NOTICE_THREADS_LISTED });
	int64_t now = clock_now();
	array_each(tid, tids, count) {
		if (process_find_thread(process, *tid))
			continue;
		bool is_ended_main_thread = *tid == process->pid && !task_is_alive(*tid, *tid);
		if (!is_ended_main_thread)
			process_meet_thread(process, *tid, now);
	}
	hash_each(thread, process->threads) {
		if (thread->ended)
			threads_remove(process, thread);
	}
}

static bool may_have_new_name(const struct thread *thread, int64_t now)
{
	if (thread->active_at <= thread->named_at)
		return false;
	return now - thread->seen < YOUTH || now - thread->named_at > NAME_INTERVAL;
}

void threads_refresh_names(struct process *process, bool all)
{
	int64_t now = clock_now();
	hash_each(thread, process->threads) {
		if (!all && !may_have_new_name(thread, now))
			continue;
		char name[sizeof(thread->name)];
		if (task_name(process->pid, thread->tid, name))
			threads_rename(process, thread, name, now);
	}
}

void process_close_thread(struct process *process, struct thread *thread)
{
	if (process->runs)
		cputime_read_thread(process, thread);
	thread->final = true;
}

// A thread that started after the known one was last seen alive has merely been given its id.
static bool is_still_alive(const struct process *process, const Wire__Thread *known)
{
	struct task_stat stat;
	return task_stat(process->pid, known->tid, &stat) && stat.start <= known->alive_at;
}

void threads_start(struct process *process)
{
	const Wire__Configure *wanted = process->wanted;
	int64_t now = clock_now();
	process->next_number = (int32_t)wanted->next_number;
	array_each(each, wanted->known, wanted->n_known) {
		const Wire__Thread *known = *each;
		if (is_still_alive(process, known) && !process_find_thread(process, known->tid)) {
			add_thread(process, known->tid, known->number, now);
			continue;
		}
		struct thread ended = {
			.tid = known->tid,
			.number = known->number,
			.seen = now,
			.ended = true,
		};
		process_announce(process, &ended);
	}
	threads_scan(process);
}
