// Keeps the collectors on one process in step with what the shell wants.
#include "hostd/collect/process.h"

#include <utlist.h>

#include "hostd/collect/run.h"
#include "hostd/collect/threads.h"
#include "hostd/kernel/program_name.h"
#include "hostd/kernel/task.h"
#include "hostd/process/cputime.h"
#include "hostd/sources/jumps/jumps.h"

static void update_threads(struct process *process, bool exact)
{
	threads_scan(process);
	struct notice updated = { .kind = NOTICE_UPDATED, .exact = exact };
	if (process->runs)
		updated.departed_cpu = cputime_update(process, exact);
	threads_refresh_names(process, exact);
	process_notify(process, &updated);
}

void process_update(struct process *process, bool exact)
{
	if (!process_is_host(process))
		update_threads(process, exact);
	if (!exact)
		return;
	for (struct run *run = process->runs; run; run = run->next)
		run_work(run, true);
}

static void announce_link(struct process *process)
{
	char *path, *name;
	if (!program_name_of_link(process->pid, &path, &name))
		return;
	Wire__Batch *batch = journal_batch(process->journal);
	array_push(batch->links, batch->n_links,
		   NEW_BODY(Symbol, symbol, .object = path, .name = name));
}

void process_on_exec(struct process *process)
{
	announce_link(process);
	space_refresh(&process->space);
	process_update(process, true);
}

struct process *process_new(const Wire__Configure *wanted, struct journal *journal,
			    struct facilities *facilities)
{
	struct process *process = xcalloc(1, sizeof(*process));
	*process = (struct process){
		.id = wanted->process,
		.pid = wanted->pid,
		.start = wanted->start,
		.wanted = message_copy(wanted),
		.facilities = facilities,
		.space = { .objects = &facilities->objects, .pid = wanted->pid },
		.perf_offset = task_clock_offset(0),
		.departed = { .number = -1, .name = "[ended threads]", .seen = clock_now() },
		.host = { .number = -2, .name = "[host]", .seen = clock_now() },
		.journal = journal,
		.exit_status = -1,
	};
	array_push(facilities->processes, facilities->process_count, process);
	if (process_is_host(process)) {
		struct thread *stand_in = xmemdup(&process->host, sizeof(*stand_in));
		HASH_ADD_INT(process->threads, tid, stand_in);
		process_announce(process, stand_in);
		return process;
	}
	space_refresh(&process->space);
	threads_start(process);
	announce_link(process);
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
	size_t unchanged = 0;
	for (const struct run *run = process->runs; run; run = run->next) {
		if (!message_equal(run->wanted, find_wanted(process, run)))
			return true;
		unchanged++;
	}
	return unchanged != process->wanted->n_collections;
}

static void stop_unwanted_runs(struct process *process)
{
	struct run *run, *next;
	LL_FOREACH_SAFE(process->runs, run, next) {
		if (!find_wanted(process, run)) {
			LL_DELETE(process->runs, run);
			run_free(run);
		}
	}
}

static struct error *start_or_change_run(struct process *process, const Wire__Collection *wanted)
{
	struct run *run;
	LL_SEARCH_SCALAR(process->runs, run, wanted->id, wanted->id);
	if (!run) {
		TRY(run_new(process, wanted, &run));
		LL_APPEND(process->runs, run);
	}
	return run_set_rules(run, wanted);
}

struct error *process_apply(struct process *process)
{
	if (!has_changed(process))
		return NULL;
	if (process->runs) {
		process_update(process, true);
	} else if (!process_is_host(process)) {
		threads_scan(process);
		threads_refresh_names(process, !process->wanted->joins);
		cputime_start(process);
	}
	stop_unwanted_runs(process);
	array_each(collection, process->wanted->collections, process->wanted->n_collections)
		TRY(start_or_change_run(process, *collection));
	if (process_is_host(process))
		return NULL;
	// From here on the perf events report new mappings and threads. These calls find those that
	// came while the events were being opened.
	space_refresh(&process->space);
	process_update(process, false);
	return NULL;
}

void process_free(struct process *process, bool has_ended)
{
	process_update(process, true);
	for (struct run *run = process->runs; run; run = run->next)
		run_announce_closing(run);
	hash_each(thread, process->threads) {
		thread->ended = has_ended;
		threads_remove(process, thread);
	}
	struct run *run, *next;
	LL_FOREACH_SAFE(process->runs, run, next) {
		process->runs = next;
		run_free(run);
	}
	jumps_release(process);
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
