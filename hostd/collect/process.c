// One process as one experiment sees it.
#include "hostd/collect/process.h"

#include <utlist.h>

#include "hostd/collect/cputime.h"
#include "hostd/collect/hooks.h"
#include "hostd/collect/sampling.h"
#include "hostd/collect/syscalls.h"
#include "hostd/kernel/perf.h"
#include "hostd/kernel/task.h"
#include "hostd/trace/tracing.h"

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

struct thread *process_find_thread(const struct process *process, pid_t tid)
{
	struct thread *thread;
	HASH_FIND_INT(process->threads, &tid, thread);
	return thread;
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
		run_review_thread(run, thread, time);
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

static void rename_thread(struct process *process, struct thread *thread, const char *name,
			  int64_t time)
{
	thread->named_at = time;
	if (!strcmp(thread->name, name))
		return;
	snprintf(thread->name, sizeof(thread->name), "%s", name);
	process_announce(process, thread);
	apply_rules(process, thread, time);
}

static void take_record(struct process *process, const struct record *record)
{
	int64_t time = record->time + process->perf_offset;
	if (record->kind == RECORD_LOST || record->kind == RECORD_THROTTLED) {
		sampling_on_record(record->owner, NULL, record, time);
		return;
	}
	if (record->pid != process->pid)
		return;
	if (record->kind == RECORD_MAPPING) {
		space_map(&process->space, &record->mapping);
		return;
	}
	struct thread *thread = process_meet_thread(process, record->tid, time);
	if (record->kind == RECORD_NAME)
		rename_thread(process, thread, record->name, time);
	else if (record->kind == RECORD_SWITCH)
		tracing_on_switch(record->owner, thread, record, time);
	else if (record->kind == RECORD_CALL)
		hooks_on_record(record->owner, thread, record, time);
	else
		sampling_on_record(record->owner, thread, record, time);
}

void process_drain(struct process *process)
{
	struct records records = { 0 };
	for (struct run *run = process->runs; run; run = run->next) {
		sampling_drain(run, &records);
		hooks_drain(run, &records);
		tracing_drain(run, &records);
	}
	records_sort(&records);
	array_each(record, records.items, records.count)
		take_record(process, record);
	records_clear(&records);
}

static void remove_thread(struct process *process, struct thread *thread)
{
	for (struct run *run = process->runs; run; run = run->next)
		run_forget_thread(run, thread);
	if (thread->ended)
		process_announce(process, thread);
	HASH_DEL(process->threads, thread);
	free(thread);
}

static int compare_tids(const void *a, const void *b)
{
	return COMPARE(*(const pid_t *)a, *(const pid_t *)b);
}

// Births are taken from the perf events first, which know their order and miss none. A thread is
// removed only after a drain that began when it had already ended.
static void scan_threads(struct process *process)
{
	if (process_is_host(process))
		return;
	cleanup_free pid_t *tids = NULL, *sorted = NULL;
	size_t count = task_list(process->pid, &tids);
	sorted = xmemdup(tids, count * sizeof(*tids));
	array_sort(sorted, count, sizeof(*tids), compare_tids);
	// A first thread that has ended stays listed while others run. A listing can also skip one.
	hash_each(thread, process->threads)
		if (thread->tid == process->pid ||
		    !bsearch(&thread->tid, sorted, count, sizeof(*tids), compare_tids))
			thread->ended = !task_is_alive(process->pid, thread->tid);
	process_drain(process);
	syscalls_drain(process);
	int64_t now = clock_now();
	array_each(tid, tids, count)
		if (!process_find_thread(process, *tid) &&
		    (*tid != process->pid || task_is_alive(*tid, *tid)))
			process_meet_thread(process, *tid, now);
	hash_each(thread, process->threads) {
		if (thread->ended)
			remove_thread(process, thread);
	}
}

static void refresh_names(struct process *process, bool all)
{
	int64_t now = clock_now();
	char name[16];
	hash_each(thread, process->threads) {
		bool has_run = thread->active_at > thread->named_at;
		if ((all || (has_run && (now - thread->seen < YOUTH ||
					 now - thread->named_at > NAME_INTERVAL))) &&
		    task_name(process->pid, thread->tid, name))
			rename_thread(process, thread, name, now);
	}
}

void process_update(struct process *process, bool exact)
{
	if (process_is_host(process)) {
		for (struct run *run = process->runs; run && exact; run = run->next)
			run_work(run, true);
		return;
	}
	scan_threads(process);
	int64_t departed = process->runs ? cputime_update(process, exact) : 0;
	refresh_names(process, exact);
	for (struct run *run = process->runs; run; run = run->next) {
		sampling_cover_newcomers(run);
		sampling_note_scan(run);
		sampling_settle(run, exact);
		if (exact)
			run_work(run, true);
		sampling_name_refused(run);
		int64_t rest = sampling_share_departed(run, departed);

		if (rest)
			run_deliver_unsampled(run, &process->departed, clock_now(), rest);
	}
}

void process_close_thread(struct process *process, struct thread *thread)
{
	if (process->runs)
		cputime_read_thread(process, thread);
	thread->final = true;
}

void process_on_exec(struct process *process)
{
	space_refresh(&process->space);
	process_update(process, true);
}

static void number_threads(struct process *process)
{
	const Wire__Configure *wanted = process->wanted;
	int64_t now = clock_now();
	process->next_number = (int32_t)wanted->next_number;
	array_each(each, wanted->known, wanted->n_known) {
		const Wire__Thread *known = *each;
		struct task_stat stat;
		if (task_stat(process->pid, known->tid, &stat) && stat.start <= known->alive_at &&
		    !process_find_thread(process, known->tid)) {
			add_thread(process, known->tid, known->number, now);
			continue;
		}
		process_announce(process, &(struct thread){ .tid = known->tid,
							    .number = known->number,
							    .seen = now,
							    .ended = true });
	}
	scan_threads(process);
}

struct process *process_new(const Wire__Configure *wanted, struct journal *journal,
			    struct facilities *facilities)
{
	struct process *process = NEW(
		struct process, .id = wanted->process, .pid = wanted->pid, .start = wanted->start,
		.wanted = message_copy(wanted), .journal = journal, .facilities = facilities,
		.space = { .objects = &facilities->objects, .pid = wanted->pid },
		.perf_offset = task_clock_offset(0),
		.departed = { .number = -1, .name = "[ended threads]", .seen = clock_now() },
		.host = { .number = -2, .name = "[host]", .seen = clock_now() }, .exit_status = -1);
	array_push(facilities->processes, facilities->process_count, process);
	if (process_is_host(process)) {
		struct thread *whole = xmemdup(&process->host, sizeof(*whole));
		HASH_ADD_INT(process->threads, tid, whole);
		process_announce(process, whole);
		return process;
	}
	space_refresh(&process->space);
	number_threads(process);
	return process;
}

static const Wire__Collection *find_wanted(const struct process *process, const struct run *run)
{
	array_each(collection, process->wanted->collections, process->wanted->n_collections)
		if (run_can_become(run, *collection))
			return *collection;
	return NULL;
}

static bool has_changed(const struct process *process)
{
	size_t same = 0;
	for (const struct run *run = process->runs; run; run = run->next, same++)
		if (!message_equal(run->wanted, find_wanted(process, run)))
			return true;
	return same != process->wanted->n_collections;
}

struct error *process_apply(struct process *process)
{
	if (!has_changed(process))
		return NULL;
	if (process->runs) {
		process_update(process, true);
	} else if (!process_is_host(process)) {
		scan_threads(process);
		refresh_names(process, !process->wanted->joins);
		cputime_start(process);
	}
	struct run *run, *next;
	LL_FOREACH_SAFE(process->runs, run, next) {
		if (!find_wanted(process, run)) {
			LL_DELETE(process->runs, run);
			run_free(run);
		}
	}
	array_each(collection, process->wanted->collections, process->wanted->n_collections) {
		for (run = process->runs; run && run->wanted->id != (*collection)->id;)
			run = run->next;
		if (!run) {
			TRY(run_new(process, *collection, &run));
			LL_APPEND(process->runs, run);
		}
		TRY(run_set_rules(run, *collection));
	}
	if (process_is_host(process))
		return NULL;
	// From here on the events report new mappings. Threads born meanwhile are found now.
	space_refresh(&process->space);
	process_update(process, false);
	return NULL;
}

void process_free(struct process *process, bool has_ended)
{
	process_update(process, true);
	for (struct run *run = process->runs; run; run = run->next)
		run_stop_engine(run);
	hash_each(thread, process->threads) {
		thread->ended = has_ended;
		remove_thread(process, thread);
	}
	struct run *run, *next;
	LL_FOREACH_SAFE(process->runs, run, next) {
		process->runs = next;
		run_free(run);
	}
	struct facilities *facilities = process->facilities;
	size_t index = 0;
	while (facilities->processes[index] != process)
		index++;
	array_remove(facilities->processes, facilities->process_count, index);
	space_clear(&process->space);
	strings_clear(&process->warnings);
	message_free(process->wanted);
	message_free(process->plan);
	free(process);
}
